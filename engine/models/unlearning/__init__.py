"""Unlearning methods, one a file, and the calibration of their strength."""
