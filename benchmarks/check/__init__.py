"""Benchmarks of the deletion check."""
