"""From a response cube to estimates: protocols, estimators, verdicts and designs."""
