"""Testing a deployed model."""
