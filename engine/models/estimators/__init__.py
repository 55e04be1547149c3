"""The learner for anything with `fit` and `predict_proba`. It needs no torch."""
