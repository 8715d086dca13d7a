"""Cleaning arrays in this process, with no images and no service."""
