"""What a model's response means. Nothing outside this package asks which task it has."""
