"""The commands that only read a dataset."""
