"""Asking a deployed model an audit's queries, and writing the responses file."""
