"""The public benchmarks, and their downloads."""
