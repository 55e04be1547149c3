"""Plans that earlier releases wrote."""

import json
import lzma
from pathlib import Path

import numpy as np
import pandas as pd

import unlearn_audit as ua
from tests.cubes import LIGHT, generated

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_one_without_controls_is_followed_but_clears_nobody(command, study, answers):
    plan = FIXTURES / "plan-format-1.json"
    said = command("verify", study, "--responses", answers("honest", range(20, 50)), "--plan", plan)
    found = json.loads(said.stdout)
    assert (found["reason"], found["controls"], found["rules_out"]) == ("uncalibrated", 0, [0.5])
    assert found["plan"] == json.loads(plan.read_text())["hash"]


def test_one_with_unscored_people_takes_the_terms_that_it_lacks(command, results, tmp_path):
    arrays = generated(models=64, secrets=4, validation=20, forget=45, shift=1.5)
    np.savez(tmp_path / "many.npz", **arrays, train_size=1000)
    command("import", tmp_path / "many.npz", "--name", "many", *LIGHT)
    responses = pd.DataFrame({"sample": arrays["sample_id"][:65], "margin": arrays["honest"][1, :65]})
    given = {"plan": FIXTURES / "plans-3ff7d35" / "people.json", "train_size": 1000}
    with ua.open("many", results=results) as study:
        strict, lenient = (study.verify(responses, cheats=cheats, **given) for cheats in (None, "work"))
    assert (strict["reason"], strict["p_skipping"], lenient["verdict"]) == ("coverage", None, "consistent")
    assert (lenient["queries"], len(lenient["p_by_person"])) == (30, 45)


def test_one_with_rows_is_asked_and_judged_against_the_releases_study(tmp_path):
    stored = lzma.decompress((FIXTURES / "results-3ff7d35" / "surrogates.duckdb.xz").read_bytes())
    (tmp_path / "loans.duckdb").write_bytes(stored)
    plan, asked = FIXTURES / "plans-3ff7d35" / "rows.json", []

    def model(rows):
        asked.append(rows)
        return [[0.5, 0.5]] * len(rows)

    with ua.open(tmp_path / "loans.duckdb") as study:
        found = study.verify(function=model, plan=plan)
    assert found["plan"] == json.loads(plan.read_text())["hash"] and found["verdict"] != "consistent"
    assert len(asked[0]) == len(json.loads(plan.read_text())["queries"]) and "income" in asked[0]
