"""What a study would need and could detect, without running it."""
