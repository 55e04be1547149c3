"""Running a user's own Python files."""
