"""A new auditor is one class. This one sees a leak that no linear score can."""

import io

import numpy as np
import pandas as pd

from engine.audit.auditors.base import Auditor
from engine.audit.auditors.choice import AUDITORS
from tests.cubes import LIGHT, generated


class Spread(Auditor):
    """Members' responses stray farther from the mean, or less far."""

    name = "spread"
    about = "looks at how far answers stray"

    def scores(self, fold, secrets, known, budgets):
        fit, test = self.folds[fold]
        strays = np.abs(self.responses - self.responses[fit].mean(0))
        strays -= strays[fit].mean(0)
        for order in self.queries.shared_for(fit):
            for asked in (strays[:, order[:budget]] for budget in budgets):
                yield known.T @ asked[fit] @ asked[test].T


def test_a_study_uses_a_new_auditor_where_it_is_the_strongest(command, found, tmp_path, monkeypatch):
    monkeypatch.setitem(AUDITORS, Spread.name, Spread)
    arrays = generated(models=128, secrets=100, validation=100, forget=0)
    arrays["honest"][:, :100] *= 1 + 9 * arrays["member"]
    np.savez(tmp_path / "spread.npz", **arrays)
    command("import", tmp_path / "spread.npz", *LIGHT, "--set", "defence.noise=0.1")
    rows = pd.read_csv(io.StringIO(command("defences", "spread", "--curves", "--format", "csv").stdout))
    widest = rows[rows["budget"] == 100]
    assert set(widest["advantage_auditor"]) == {"spread"} and (widest["advantage_low"] > 0.2).all()
    named = ["import", tmp_path / "spread.npz", *LIGHT, "--name=named", "--set"]
    command(*named, "audit.auditor=spread")
    assert "It looks at how far answers stray." in found("named")
    assert "Did you mean 'spread'?" in command(*named, "audit.auditor=spred", "--replace", code=2).stderr
