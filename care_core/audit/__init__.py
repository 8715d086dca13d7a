"""What is wrong with a dataset besides its labels."""
