"""The commands that clean a dataset and fetch the results."""
