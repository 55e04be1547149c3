"""Measure how accurate an audit of machine unlearning is, what it leaks, and about whom."""

__version__ = "0.1.0"
