"""What a study shows and what to do about it, decided once, as values. `wording/` puts them into words."""
