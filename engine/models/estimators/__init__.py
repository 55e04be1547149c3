"""The learner for anything with `fit` and `predict_proba`, or `predict` for numbers. It needs no torch."""
