"""What is trained, and how. Every method trains through `Trainer`, whichever the tuning."""
