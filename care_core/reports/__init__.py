"""What a user reads of a job: `report.json`, `report.html` and the model card."""
