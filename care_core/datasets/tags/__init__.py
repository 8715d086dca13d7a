"""Datasets in which an image has any number of tags. `reading.py` is the place to start."""
