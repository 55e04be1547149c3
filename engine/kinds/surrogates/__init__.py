"""The stages of a study, their checkpoints and their executors."""
