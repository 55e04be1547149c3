"""The deletion check: the table, a replay, and references."""
