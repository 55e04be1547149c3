"""Unlearning methods side by side: utility, forgetting, and what each leaks."""
