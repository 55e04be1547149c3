"""The threshold that every kind of study calls significant."""

LEVEL = 0.05
"""A finding is significant below this q-value."""
