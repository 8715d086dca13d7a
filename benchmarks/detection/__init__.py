"""Benchmarks of datasets with boxes."""
