import json

import numpy as np
import pytest
from scipy.special import expit


def verdict(command, *arguments):
    return json.loads(command("verify", "study", *arguments).stdout)


def test_honest_and_dishonest_owners_are_told_apart(command, study, answers):
    honest = verdict(command, "--responses", answers("honest"), "--train-size", 1090)
    assert (honest["verdict"], honest["rules_out"], honest["calibrated"]) == ("consistent", [0.5], True)
    assert honest["p_dishonest"] == 1 / 41 and honest["eta_low"] <= honest["eta_high"] == 1
    dishonest = verdict(command, "--responses", answers("dishonest"))
    assert (dishonest["verdict"], dishonest["rules_out"], dishonest["calibrated"]) == ("dishonest", [], False)
    assert dishonest["eta"] < 0.65
    assert dishonest["eta_low"] is None, "the study has no lazier owner, so it cannot rule one out"


def test_another_training_size_or_strange_answers_accuse_nobody(command, study, answers):
    larger = verdict(command, "--responses", answers("dishonest"), "--train-size", 2000)
    assert (larger["verdict"], larger["calibrated"], larger["eta"]) == ("inconclusive", False, None)
    apart = verdict(command, "--responses", answers("dishonest"), "--train-size", 1000, "--other-data")
    assert not apart["calibrated"] and "Do not accuse" in apart["warnings"][0]
    strange = verdict(command, "--responses", answers("dishonest", change=lambda margins: margins - 9))
    assert (strange["verdict"], strange["unlike_surrogates"], strange["rules_out"]) == (
        "inconclusive",
        True,
        [],
    )


def test_probabilities_give_the_verdict_that_margins_do(command, study, answers):
    margins = verdict(command, "--responses", answers("honest"))
    for header in ("sample,response", "Sample,Probability"):
        given = verdict(command, "--responses", answers("honest", change=expit, header=header))
        assert (given["verdict"], given["p_honest"]) == (margins["verdict"], margins["p_honest"])
    coarse = answers("honest", change=lambda margins: expit(margins).round(1))
    assert "1.0" in coarse.read_text()
    assert verdict(command, "--responses", coarse)["verdict"] == "consistent"


def test_a_transcript_names_the_sample_that_it_leaks(command, arrays, answers, tmp_path):
    arrays["honest"][:, 20] += 8 * arrays["member"][:, 7]
    np.savez(tmp_path / "leaky.npz", **arrays)
    command("import", tmp_path / "leaky.npz", "--name", "study", "--set", "audit.protocols=[forget]")
    leak = verdict(command, "--responses", answers("honest"))["leak"]
    assert [each["sample"] for each in leak["exposed"]] == ["s7"]
    assert verdict(command, "--responses", answers("honest", range(21, 50)))["leak"]["exposed"] == []


def test_mistakes_in_a_responses_file_name_their_line(command, study, answers, tmp_path):
    good = answers("honest", change=expit).read_text()
    for row, message in {
        "nobody,0.5": "line 32: 'nobody' is not a sample",
        "q20,0.5": "line 32: sample 'q20' is a duplicate of",
        ",0.5": "line 32: 'sample' is empty",
        "q0,": "line 32: 'response' should be a finite number",
        "q0,1.7": "line 32: 1.7 is no probability",
        "q0,-0.1": "line 32: -0.1 is no probability",
    }.items():
        (tmp_path / "bad.csv").write_text(f"{good}\n{row}")
        assert message in command("verify", study, "--responses", tmp_path / "bad.csv", code=2).stderr
    lone = answers("dishonest", [20], lambda _: [0.5])
    assert "--scale" in command("verify", study, "--responses", lone, code=2).stderr
    retained = answers("honest", range(50, 60))
    assert "all retained" in command("verify", study, "--responses", retained, code=2).stderr


def test_a_level_that_the_surrogates_cannot_reach_is_refused(command, study, answers):
    assert (
        "1/41" in command("verify", study, "--responses", answers("honest"), "--level", 0.02, code=2).stderr
    )
    assert verdict(command, "--responses", answers("honest"), "--level", 1 / 41)["verdict"] == "consistent"


def test_a_plan_fixes_the_queries_and_the_test(command, study, answers, arrays, tmp_path):
    path = tmp_path / "plan.json"
    printed = command("plan", study, "--out", path, "--level", 0.1, "--train-size", 1000).stderr
    plan = json.loads(path.read_text())
    assert plan["hash"] in printed and [row["eta"] for row in plan["power"]] == [0.5, 1]
    followed = verdict(command, "--responses", answers("honest"), "--plan", path, "--hash", plan["hash"])
    assert (followed["plan"], followed["level"], followed["calibrated"]) == (plan["hash"], 0.1, True)

    def refused(responses, *more, name=study):
        return command("verify", name, "--responses", responses, "--plan", path, *more, code=2).stderr

    assert "missing 1 of the 30 queries in the plan: q20" in refused(answers("honest", range(21, 50)))
    assert "not in the plan: q19" in refused(answers("honest", range(19, 50)))
    assert "the plan fixes 0.1" in refused(answers("honest"), "--level", 0.05)
    assert "not the plan that was agreed" in refused(answers("honest"), "--hash", "0" * 64)
    command("defend", study, "--set", "defence.noise=0.1")
    assert "other surrogates" in refused(answers("honest"), name="study-defended")
    path.write_text(json.dumps(plan | {"level": 0.2}))
    assert "was changed" in refused(answers("honest"))


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"hash": 1, "format": 2}', "sample,response"])
def test_a_file_that_is_no_plan_is_refused(command, answers, tmp_path, content):
    (tmp_path / "plan.json").write_text(content)
    arguments = "--responses", answers("honest"), "--plan", tmp_path / "plan.json"
    assert "not an audit plan" in command("verify", "study", *arguments, code=2).stderr
