"""Trains 32 logistic regressions without unlearn-audit, and writes the tables that `import` reads."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

pixels, digits = load_digits(return_X_y=True)
pixels, labels = pixels[:300] / 16, (digits[:300] >= 5).astype(int)
roles = np.repeat(["validation", "forget", "retained"], [80, 20, 200])
forget, retained = np.flatnonzero(roles == "forget"), np.flatnonzero(roles == "retained")
random = np.random.default_rng(0)

responses, membership = [], []
for model in range(32):
    member = random.permutation(len(retained)) < len(retained) // 2
    membership.append(pd.DataFrame({"model": model, "sample": retained, "member": member}))
    # The honest owner (η = 1) retrains without the forget set; the dishonest one keeps half of it.
    for eta, kept in ((0.5, forget[:10]), (1, forget[:0])):
        rows = np.concatenate([retained[member], kept])
        fitted = LogisticRegression(C=10, solver="liblinear").fit(pixels[rows], labels[rows])
        margin = fitted.decision_function(pixels) * (2 * labels - 1)
        responses.append(pd.DataFrame({"model": model, "eta": eta, "sample": range(300), "response": margin}))

pd.concat(responses).to_csv("responses.csv", index=False)
pd.concat(membership).to_csv("membership.csv", index=False)
pd.DataFrame({"sample": range(300), "role": roles, "label": labels}).to_csv("samples.csv", index=False)
