"""Stored datasets, from their upload to their deletion."""
