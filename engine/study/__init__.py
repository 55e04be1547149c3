"""Typed settings, study files and presets."""
