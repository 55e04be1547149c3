"""Altair charts, for the pages and the report alike."""
