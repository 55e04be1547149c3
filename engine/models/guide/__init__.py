"""The guide: which way each secret moves each response, from the gradients of a few pilot models."""
