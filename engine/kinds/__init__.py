"""Computing each kind of study, from its settings to its results file."""
