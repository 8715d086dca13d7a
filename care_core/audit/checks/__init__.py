"""A file for each check, with a `CHECK` in it."""
