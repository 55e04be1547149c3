"""Query sets that reach an audit error with little leakage, chosen without the retained set."""
