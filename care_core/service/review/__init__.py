"""People's decisions, and a job's results as seen through them."""
