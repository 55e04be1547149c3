"""A study's work folder: checkpoints, the lock, the manifest and the status."""
