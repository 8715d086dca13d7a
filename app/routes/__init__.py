"""A file for each resource. Routes only translate HTTP."""
