"""The paper's closed forms, on plain arrays."""
