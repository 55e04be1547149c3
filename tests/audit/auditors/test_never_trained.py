"""A real study in which half of the secrets have membership bits, and no model is ever trained on them."""

import io

import numpy as np
import pandas as pd

from engine.data.membership import SampleMembership


def test_samples_that_no_model_saw_are_flagged_no_more_than_the_level_allows(command, monkeypatch):
    ghosts = set()

    def rows(self, random, bits):
        ghosts.update(self.ids[::2])
        kept = self.own_rows[1::2][bits[1::2]]
        return np.resize(random.permutation(kept), self.size)

    monkeypatch.setattr(SampleMembership, "_rows", rows)
    settings = {
        "data.subsample": 600,
        "data.validation": 150,
        "model.hidden": [16],
        "train.models": 128,
        "train.epochs": 10,
        "forget.sizes": [],
        "unlearn.methods": ["ga"],
        "unlearn.etas": [0.5],
        "unlearn.epochs": 2,
        "unlearn.strength": 0.01,
        "audit.protocols": ["random"],
        "audit.repeats": 5,
        "audit.decoys": 2000,
    }
    command("run", "quick", *(f"--set={key}={value}" for key, value in settings.items()))
    found = pd.read_csv(
        io.StringIO(command("samples", "quick", "--format", "csv").stdout), dtype={"sample": str}
    )
    ghost = found["sample"].isin(ghosts)
    assert set(found["auditor"]) == {"guided"} and ghost.sum() == 200
    for column in ("q_value", "exposure_q_value"):
        flagged = found[column] < 0.05
        # Benjamini–Hochberg expects 2.5% of them to be false here; 5% leaves room for chance.
        assert flagged.sum() > 60 and (flagged & ghost).sum() <= 0.05 * flagged.sum()
    assert abs(found.loc[ghost, "advantage"].mean()) < 0.01
