"""Language models as surrogates: many LoRA adapters on one frozen base."""
