"""Attribute inference, measured against imputation."""
