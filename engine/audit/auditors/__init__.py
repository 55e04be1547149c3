"""Auditors: what turns responses into a score for each model and secret."""
