"""Corollary 3.5 on a network: twins trained with and without one sample."""
