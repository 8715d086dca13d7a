"""Benchmarks. Each takes the folder of benchmark data as its argument."""
