"""Verdicts from Python."""

import json

import pandas as pd
import pytest

import unlearn_audit as ua
from tests.manual import DOCS


def test_the_api_gives_the_commands_object(command, study, results, answers, tmp_path):
    file, plan = answers("dishonest"), tmp_path / "plan.json"
    with ua.open(study, results=results) as opened:
        made = opened.plan(plan, train_size=1000)
        assert made["hash"] == json.loads(plan.read_text())["hash"] and made["warnings"]
        printed = json.loads(command("verify", study, "--responses", file, "--plan", plan).stdout)
        rows = pd.read_csv(file)
        for given in (file, rows, rows.set_index("sample")):
            assert opened.verify(given, plan=plan, hash=made["hash"]) == printed
        assert (printed["verdict"], printed["calibrated"]) == ("dishonest", True)
        with pytest.raises(ua.UserError, match="is no scale"):
            opened.verify(rows, scale="logit")
        design = opened.design(0.2)
        designed = opened.plan(plan, queries=design.queries)
        assert (
            designed["designed_on"] == 32 and designed["queries"][0]["sample"] == design.queries["sample"][0]
        )


def test_a_canary_audit_runs_from_python_to_its_report(tmp_path):
    rows = pd.read_csv(DOCS / "examples" / "loans.csv").drop(columns=["customer_id", "household"])
    folder = tmp_path / "canaries"
    made = ua.canary_new(rows, folder, label="repaid", pairs=30, marked=True, seed=0)
    enrolled = pd.read_csv(folder / "enrol.csv")
    classes, features = sorted(set(rows["repaid"])), rows.columns.drop("repaid")

    def lookup(asked):
        """A model that knows the enrolled records by heart, and nothing else."""
        known = asked[features].astype(str).merge(enrolled.astype(str), how="left")["repaid"]
        return [[0.5 if pd.isna(label) else float(label == str(each)) for each in classes] for label in known]

    responses = ua.ask(folder, tmp_path / "after.csv", function=lookup)
    options = {"hash": made["hash"], "report": tmp_path / "verdict.html", "results": tmp_path}
    found = ua.canary_verdict(folder, responses, **options)
    page = (tmp_path / "verdict.html").read_text()
    assert "are not wholly gone from the model" in page and "<tr>" not in page and "p = " not in page
    ua.canary_verdict(folder, responses, details=True, **options)
    page = (tmp_path / "verdict.html").read_text()
    assert found["verdict"] == "remembered" and "Remembered:" in page and made["hash"] in page
    assert page.count("<tr>") == 1 + 30
