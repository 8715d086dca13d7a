"""The stages of a job on tags."""
