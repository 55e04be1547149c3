"""Learners: what turns training sets into responses."""
