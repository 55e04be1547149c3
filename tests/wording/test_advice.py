"""Each command that the advice prints is run as printed, and must give what was promised."""

import io
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.assessment.advice import CoverEveryone, MoreSurrogates, Protect
from engine.assessment.exposure import assess_exposure
from engine.reading.view import View, completed
from engine.store.catalog import open_study
from engine.wording.advice import in_words
from engine.wording.findings import answers, what_to_do
from tests.cubes import generated
from tests.pages.studies import LOANS

FORETOLD = ("gives the queries' ids only", "may be too few")
"""Warnings that the advice gives in other words."""


@pytest.fixture
def advised(odd, studies, command, results, tmp_path, monkeypatch):
    """Follow a study's advice, or the steps given. Returns each command's outcome, and its step's words."""
    shutil.copytree(odd, tmp_path, dirs_exist_ok=True)
    shutil.copy(studies / "convex.duckdb", results)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")

    def run(line, promise, name, placeholders):
        line, _, out = line.partition(" > ")
        words = [placeholders.get(word, word) for word in shlex.split(line)[1:]]
        if "--responses" in words:
            answer_honestly(name)
        outcome = command(*words)
        if out:
            Path(out).write_text(outcome.stdout)
        for warning in re.findall(r"^Warning: (.*)", outcome.stderr, re.MULTILINE):
            assert any(each in warning and each in promise for each in (warning, *FORETOLD)), (line, warning)
        return words[0] + " exposure" * ("exposure" in words), (outcome, promise)

    def follow(name, placeholders=None, steps=None):
        return dict(
            run(line, " ".join([step.action, *step.reasons]), name, placeholders or {})
            for step in steps or what_to_do(open_study(results, name))
            for line in filter(None, (step.command, *step.then))
        )

    return follow


def answer_honestly(name):
    arrays = np.load(f"results/{name}.npz")
    ids = [query["sample"] for query in json.loads(Path("plan.json").read_text())["queries"]]
    margins = pd.Series(arrays["honest"][0], arrays["sample_id"])[ids] + 0.01
    margins.rename("margin").to_csv("FILE.csv", index_label="sample")


def assert_the_plan_is_as_promised(done):
    (planned, promise), verdict = done["plan"], json.loads(done["verify"][0].stdout)
    assert (
        verdict["calibrated"] and re.search(r"With this plan .*? of the time\.", planned.stderr)[0] in promise
    )
    for leak in (verdict["leak"], verdict["leak"]["reader"]):
        assert f"{leak['advantage']:z.3f} ({leak['advantage_low']:z.3f}" in promise
    assert Path("certificate.html").is_file()


def test_a_leaking_audit_gets_a_calibrated_plan_and_its_lists(advised):
    done = advised("leaking")
    assert list(done) == ["plan", "verify", "samples", "defences", "samples exposure"]
    assert_the_plan_is_as_promised(done)
    named = pd.read_csv("leaking-exposed.csv")
    assert set(named["sample"]) >= {f"s{each}" for each in range(10)}
    assert (
        f"{len(named)} samples" in done["samples"][1]
        and f"{named['advantage'].mean():.3f}" in done["samples"][1]
    )
    listed, promise = done["samples exposure"]
    assert f"lists the {len(listed.stdout.splitlines()) - 1} that" in promise


def test_an_owner_who_retrains_is_sent_to_check_and_judged_by_the_references(advised, results):
    done = advised("forest", {"NEW_TABLE": "kept.csv", "FILE.py:NAME": "owner.py:predict"})
    assert next(iter(done)) == "check" and "canary" not in done
    assert json.loads(done["check"][0].stdout)["verdict"] == "forgotten"
    assert_the_plan_is_as_promised(done)
    told, cheat = (
        answers(open_study(results, "forest"))[0],
        json.loads(Path("plan.json").read_text())["power"][1],
    )
    assert f"who skips 25% of the people is accused {cheat['dishonest']:.0%}" in told.lead
    assert "quarter" not in " ".join([*told.caveats, *told.details])


def test_a_blind_audit_is_sent_to_canaries_and_to_more_surrogates(advised, command):
    np.savez("more.npz", **generated(models=256, shift=0.0))
    done = advised(
        "blind", {"ROWS.csv": LOANS, "LABEL": "repaid", "ID_COLUMN": "customer_id", "FILE": "more.npz"}
    )
    assert list(done) == ["canary", "import"]
    promised = float(re.search(r"falls to about ([\d.]+\d)", done["import"][1])[1])
    rows = pd.read_csv(io.StringIO(command("pareto", "blind", "--protocol=random", "--format=csv").stdout))
    assert rows["decoy_p99"].iloc[-1] == pytest.approx(promised, rel=0.25)


def test_an_attribute_study_points_to_its_figures(advised):
    listed, promise = advised("example-attribute")["attributes"]
    best = float(re.search(r"(\d+)% of an attacker's", promise)[1]) / 100
    assert any(
        abs(float(cell) - best) < 0.006
        for cell in re.findall(r"impute_forest +500 .*? 100 +(0\.\d+)", listed.stdout)
    )


def test_the_exposed_are_left_out_and_everyone_is_tested_as_printed(advised, results):
    study = open_study(results, "one")
    view = completed(study, View(protocol="target"))
    found = assess_exposure(study, view)
    steps = [in_words(study, view, each) for each in (Protect(found, True), CoverEveryone(found))]
    done = advised("one", steps=steps)
    assert f"Leaving out {found.named} samples" in done["exposed"][0].stderr and found.named
    assert open_study(results, "one-everyone").record.facts.reference_train_size


def test_a_trained_study_grows_as_printed_and_its_noise_halves(advised, results):
    def noise():
        with open_study(results, "one") as study:
            decoys = study.table("decoy_leakage", protocol="forget", percentile=99)
        return decoys["advantage"].mean()

    before = noise()
    with open_study(results, "one") as study:
        step = in_words(study, completed(study, View()), MoreSurrogates(before))
    promised = float(re.search(r"falls to about ([\d.]+\d)", advised("one", steps=[step])["run"][1])[1])
    assert noise() == pytest.approx(promised, rel=0.25)


def test_an_exact_study_gets_a_design_at_its_own_error(advised, results):
    study = open_study(results, "convex")
    design, surrogates = what_to_do(study, View(eta=0.1, sigma=0.005))
    done = advised("convex", {"TABLE.csv": "train.csv", "LABEL": "y"}, [design, surrogates])
    assert f"error {float(design.command.split()[-3]):.3f}" in done["design"][0].stderr
    assert surrogates.then[0] in done["init"][0].stdout and "Findings of study" in done["run"][0].stdout
