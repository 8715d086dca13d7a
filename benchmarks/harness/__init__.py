"""Real servers and small datasets, for the benchmarks and the tests."""
