"""Models and the trainers that fit many of them at once."""
