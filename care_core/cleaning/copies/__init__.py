"""Finds the copies of each picture, whose labels the methods pool and the audit compares."""
