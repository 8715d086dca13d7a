"""The stages of the pipelines, a file for each."""
