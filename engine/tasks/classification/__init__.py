"""The task of a model that gives class probabilities."""
