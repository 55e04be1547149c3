"""The results file. All SQL lives here."""
