"""The cleaning methods, their experts, and the actions that follow. `methods.py` is the way in."""
