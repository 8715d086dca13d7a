"""Checks of a GPU, and of what feeds it."""
