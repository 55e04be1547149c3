"""Results in plain words: findings, headlines and captions."""
