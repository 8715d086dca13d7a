"""`care_core.clean`: from a dataset in a notebook or a script to its results, in one call."""
