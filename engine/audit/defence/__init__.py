"""What an owner can do to leak less, and what it is worth at equal audit error (§5.2)."""
