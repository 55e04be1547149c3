"""Sources, encoding, splits and membership."""
