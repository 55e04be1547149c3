"""Answers to questions about a results file, for the commands, the pages and the API alike."""
