"""The benchmarks of boxes and of tags."""
