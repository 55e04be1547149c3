"""Responses that were made elsewhere: import files and exports."""
