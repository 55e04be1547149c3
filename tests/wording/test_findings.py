"""The three questions and their advice, on generated studies whose answers are known."""

import io
import json
import shlex
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from engine.reading.people import find_sample, own_responses, similar_ids
from engine.reading.view import View, completed
from engine.store.reader import Results
from engine.wording.answers import CAN_IT_TELL, WHOM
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


def test_a_leaking_audit_names_its_people_and_its_commands_give_what_it_promised(study, command):
    arrays = generated(models=128, validation=20, planted=[8] * 10, shift=0.3)
    # Unlearning shows most on queries that leak nothing.
    arrays["dishonest"][..., 12:20] += 1.5
    results = study(arrays)
    told, exposed = answers(results)
    assert (told.question, exposed.question) == (CAN_IT_TELL, WHOM)
    assert told.lead.startswith("Yes.")
    *first, protect = what_to_do(results)
    listed = command(*shlex.split(protect.commands[0].partition(" > ")[0])[1:]).stdout
    named = pd.read_csv(io.StringIO(listed))
    assert set(named["sample"]) >= {f"s{each}" for each in range(10)} and (named["q_value"] < 0.05).all()
    assert f"{len(named)} samples" in protect.action and f"for {len(named)} of the 200" in exposed.lead
    for line in (line for step in first for line in step.commands):
        command(*shlex.split(line)[1:])
    assert all(isinstance(sentence, str) for sentence in findings(results))


def test_better_queries_are_advised_with_the_error_that_they_reach(study, command):
    arrays = generated(models=128, validation=200, secrets=20, shift=0.0)
    arrays["dishonest"][..., :4] += 2.5
    results = study(arrays)
    step, planned = (each for each in what_to_do(results) if each.action.startswith(("Use", "Agree")))
    design, plan = (shlex.split(each.commands[0])[1:] for each in (step, planned))
    error = json.loads(command(*design, "--format=json").stdout)[0]["error"]
    assert f"an error of {error:.2f}" in step.gain
    assert set(pd.read_csv("queries.csv")["sample"]) <= {"q0", "q1", "q2", "q3"}
    honest = json.loads(command(*plan, "--format=json").stdout)[-1]
    assert f"an honest owner is cleared {honest['consistent']:.0%}" in planned.gain


def test_a_plans_cost_is_what_its_verdict_finds_exposed_by_the_controls_too(study, command):
    arrays = generated(models=128, validation=40, secrets=20, planted=[8] * 10, shift=0.0)
    arrays["dishonest"][..., 36:40] += 3
    designed, planned = what_to_do(study(arrays))[:2]
    for step in (designed, planned):
        command(*shlex.split(step.commands[0])[1:])
    ids = [query["sample"] for query in json.loads(Path("plan.json").read_text())["queries"]]
    responses = pd.Series(arrays["honest"][0], arrays["sample_id"])[ids] + 0.01
    responses.rename("margin").to_csv("answers.csv", index_label="sample")
    leak = json.loads(command("verify", "s", "--plan=plan.json", "--responses=answers.csv").stdout)["leak"]
    assert leak["significant"] >= 10
    assert (
        f"of {leak['advantage']:.3f} (" in planned.cost and f"expose {leak['significant']}." in planned.cost
    )


def test_queries_that_the_study_found_better_are_advised_before_canaries(study, command):
    # Too few surrogates for a plan of designed queries.
    arrays = generated(models=32, secrets=8, validation=40, forget=20, shift=0.0)
    arrays["dishonest"][..., 40:60] += 3
    steps = what_to_do(study(arrays, "--set=audit.protocols=[random,forget]"))
    use, planned = (each for each in steps if each.action.startswith(("Use", "Agree")))
    assert use.action.endswith("chosen from the forget set.") and "can fake" in planned.cost
    command(*shlex.split(planned.commands[0])[1:])


def test_a_leak_to_direct_questions_is_said_where_the_audit_shows_none(study):
    results = study(generated(own=2.0))
    assert "may ask about a sample itself learns more" in answers(results)[1].lead
    assert "Answer only the agreed queries." in [step.action for step in what_to_do(results)]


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


def test_a_forgotten_person_is_judged_against_models_that_never_had_them(study):
    arrays = generated(secrets=8, validation=10, forget=3)
    never = generated(seed=1, secrets=8, validation=10, forget=3)["honest"]
    arrays["honest"][:, 10:13] = never[:, 10:13] + [2, -2, 0] + np.tile([[0.5], [-0.5]], (32, 1))
    results = study(arrays | {"retrained": never, "original": never + 4})
    view = completed(results, View())
    said = [how_forgotten(results, own_responses(results, each, view))[-1] for each in ("q10", "q11", "q12")]
    assert "50% of its trace" in said[0] and "over-unlearned" in said[1] and "no trace" in said[2]
