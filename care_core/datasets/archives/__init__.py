"""Folders, zips and tars as streams of files, going in and coming out."""
