"""CARE cleans the labels of long-tailed image datasets."""
