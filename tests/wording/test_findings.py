"""The findings, on generated studies whose answers are known."""

import json

import duckdb
import numpy as np
import pytest

from engine.assessment.advice import LimitQueries, advise
from engine.assessment.trace import assess_trace
from engine.reading.people import find_sample, similar_ids
from engine.reading.view import completed
from engine.store.reader import Results
from engine.wording.findings import answers, findings, what_to_do
from engine.wording.key_figures import audit_figures
from engine.wording.people import how_forgotten
from engine.wording.terms import guessed_right
from tests.cubes import LIGHT, generated

FAILURE = "The models learnt nothing."


@pytest.fixture
def study(command, results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(arrays, *options, failed=False):
        np.savez("s.npz", **arrays)
        command("import", "s.npz", *LIGHT, *options)
        if failed:
            with duckdb.connect(results / "s.duckdb") as connection:
                patch = json.dumps({"failed_checks": [FAILURE]})
                connection.execute("UPDATE study SET facts = json_merge_patch(facts, ?)", [patch])
        return Results(results / "s.duckdb")

    return make


def test_an_advantage_is_put_as_a_rate_of_right_guesses():
    assert [guessed_right(each) for each in (0, 0.018, 0.4, 1)] == ["50.0%", "50.9%", "70%", "100%"]


def test_a_leak_to_direct_questions_is_said_where_the_audit_shows_none(study):
    results = study(generated(own=2.0))
    exposed = answers(results)[1]
    assert (
        "No leak was detected in these answers" in exposed.lead and "directly exposes" in exposed.caveats[0]
    )
    assert LimitQueries in map(type, advise(results, completed(results)))


def test_a_blind_audit_is_called_useless_and_no_one_is_called_safe(study):
    results = study(generated(shift=0.0))
    told, exposed = answers(results)
    assert told.lead.startswith("No, ") and "does not show that they are safe" in exposed.lead
    assert [step.action.split()[0] for step in what_to_do(results)] == ["Do", "Train"]
    assert "Eq." not in " ".join(findings(results))


def test_a_failed_check_comes_first_and_nothing_reassures(study, command):
    results = study(generated(), failed=True)
    said = findings(results)
    assert said[0] == FAILURE and said[-1].startswith("Do not rely on this study")
    assert [figure.title for figure in audit_figures(results)] == ["Audit error"]
    compared = command("compare", "s")
    assert FAILURE in command("samples", "s").stderr and FAILURE in compared.stdout
    assert "detect" not in " ".join([*said, compared.output])


def test_an_id_is_found_despite_case_and_spaces_but_never_guessed(study):
    arrays = generated(secrets=8)
    ids = ["Ann", "007", "bo", "BO", *arrays["sample_id"][4:]]
    results = study(arrays | {"sample_id": np.array(ids)})
    found = [find_sample(results, typed) for typed in (" ann ", "BO", "Bo", "7")]
    assert found == ["Ann", "BO", None, None]
    assert (similar_ids(results, "7"), similar_ids(results, "Bo")) == (["007"], ["bo", "BO"])


def test_a_forgotten_persons_trace_is_what_exceeds_the_shift_of_the_whole_model(study):
    arrays, random = generated(secrets=8, validation=20, forget=5), np.random.default_rng(1)
    never = random.normal(size=arrays["honest"].shape)
    honest, original = (never + shift + random.normal(0, 0.3, never.shape) for shift in (3, 1))
    original[:, 20:25] += [4, 4, 4, 0, 1]
    honest[:, 20:25] += [2, -2, 0, 0, 3]
    results = study(arrays | {"honest": honest, "retrained": never, "original": original})
    traces = [assess_trace(results, f"q{at}", completed(results)) for at in range(20, 25)]
    assert [each.standing for each in traces] == ["remains", "overshot", "undetected", "no_trace", "remains"]
    assert [each.share for each in traces] == [pytest.approx(0.5, abs=0.03), None, None, None, None]
    assert ["its trace remains" in how_forgotten(results, each)[0] for each in traces] == [True] + [False] * 4
