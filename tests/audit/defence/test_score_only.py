"""Handing over the audit's score in place of its responses."""

from dataclasses import replace

import numpy as np
import pytest

import unlearn_audit as ua
from engine.audit import blocks
from engine.audit.advantage import advantages
from engine.audit.auditors.choice import make_auditor
from engine.audit.batches import Memberships
from engine.audit.queries import Queries, score_of
from engine.audit.rule import fit_rule
from tests.cubes import cube_of, with_effects


def test_the_guided_reader_of_a_score_does_what_the_obvious_one_does():
    cube = cube_of(with_effects(size=0.3, secrets=30))
    honest, dishonest, effects = cube.at("imported", 1), cube.at("imported", 0.5), cube.effects("imported")
    orders, budgets = np.array([[3, 1, 7, 9], [8, 3, 0, 2]]), [1, 3, 4]
    queries = replace(Queries.for_all(cube, orders), score=score_of(honest, dishonest))
    auditor = make_auditor("guided", honest, queries, blocks.folds(np.arange(64), 8), effects)
    found = advantages(auditor, Memberships.secrets(cube), budgets)
    for (row, repeat), _ in np.ndenumerate(found[..., 0]):
        probes = orders[repeat, : budgets[row]]
        weights = fit_rule(honest[:, probes], dishonest[:, probes]).direction
        score, moves = honest[:, probes] @ weights, effects(np.arange(30), probes[None]) @ weights
        guess = np.outer(score - score.mean(), moves) > 0
        expected = guess.mean(0, where=cube.member) - guess.mean(0, where=~cube.member)
        assert found[row, repeat] == pytest.approx(expected, abs=1e-5)


def test_a_study_behind_it_keeps_its_error_and_leaks_far_less(command, results, tmp_path):
    np.savez(tmp_path / "arrays.npz", **with_effects(models=128, size=0.05))
    settings = (
        "audit.auditor=guided",
        "audit.repeats=2",
        "audit.decoys=1000",
        "audit.protocols=[random,target]",
    )
    command("import", tmp_path / "arrays.npz", "--name", "plain", *(f"--set={each}" for each in settings))
    said = command("defend", "plain", "--name", "scored", "--set", "defence.score_only=true").stdout
    assert "still sees the responses" in " ".join(said.split())
    with ua.open("plain", results=results) as plain, ua.open("scored", results=results) as scored:
        before, after = (each.pareto(protocol="random", budget=30).iloc[0] for each in (plain, scored))
        assert after["error"] == before["error"] and after["advantage_high"] < before["advantage_low"] / 2
        # Computed afresh from the stored responses.
        assert scored.samples(budget=29)["advantage"].mean() == pytest.approx(
            scored.pareto(budget=29)["advantage"].item(), abs=1e-5
        )
        assert scored.samples()["exposure"].isna().all()
        rows = scored.table("defences").query("budget == 30").set_index("defence")
    assert rows.loc["study", "error"] == rows.loc["none", "error"]
    assert rows.loc["study", "advantage_high"] < rows.loc["none", "advantage_low"] / 2
