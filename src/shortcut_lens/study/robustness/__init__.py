"""Benchmarks of training that resists a shortcut."""
