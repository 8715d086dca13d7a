"""Which reading of a dataset fits: the files that hold its labels, their columns, and each image's label."""
