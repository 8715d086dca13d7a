"""Detection datasets, in which each box is an item. `reading.py` is the place to start."""
