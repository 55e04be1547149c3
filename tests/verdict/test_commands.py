import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.cubes import LIGHT, generated


def verdict(command, *arguments):
    return json.loads(command("verify", "study", *arguments).stdout)


def test_honest_and_dishonest_owners_are_told_apart(command, study, answers):
    honest = verdict(command, "--responses", answers("honest"), "--train-size", 1090)
    assert (honest["verdict"], honest["rules_out"], honest["calibrated"]) == ("consistent", [0.5], True)
    assert honest["p_dishonest"] == 1 / 65 and honest["eta_low"] <= honest["eta_high"] == 1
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
    assert margins["reason"] == "uncalibrated"
    for header in ("sample,response", "Sample,Probability"):
        given = verdict(command, "--responses", answers("honest", change=expit, header=header))
        assert (given["verdict"], given["p_honest"]) == (margins["verdict"], margins["p_honest"])
    coarse = answers("honest", change=lambda margins: expit(margins).round(1))
    assert "1.0" in coarse.read_text()
    rounded = verdict(command, "--responses", coarse, "--train-size", 1000, "--cheats", "work")
    assert rounded["verdict"] == "consistent"


def test_a_transcript_names_the_sample_that_it_leaks(command, arrays, answers, tmp_path):
    arrays["honest"][:, 20] += 8 * arrays["member"][:, 7]
    np.savez(tmp_path / "leaky.npz", **arrays)
    command("import", tmp_path / "leaky.npz", "--name", "study", "--set", "audit.protocols=[forget]")
    leak = verdict(command, "--responses", answers("honest"))["leak"]
    assert leak["auditor"] in ("diagonal", "covariance")
    assert [each["sample"] for each in leak["exposed"]] == ["s7"]
    assert verdict(command, "--responses", answers("honest", range(21, 50)))["leak"]["exposed"] == []


def test_mistakes_in_a_responses_file_name_their_line(command, study, answers, tmp_path):
    good = answers("honest", change=expit).read_text()
    for row, message in {
        "nobody,0.5": "line 52: 'nobody' is not a sample",
        "q20,0.5": "line 52: sample 'q20' is a duplicate of",
        ",0.5": "line 52: 'sample' is empty",
        "s0,": "line 52: 'response' should be a finite number",
        "s0,1.7": "line 52: 1.7 is no probability",
        "s0,-0.1": "line 52: -0.1 is no probability",
    }.items():
        (tmp_path / "bad.csv").write_text(f"{good}\n{row}")
        assert message in command("verify", study, "--responses", tmp_path / "bad.csv", code=2).stderr
    lone = answers("honest", [20], lambda _: [0.5])
    assert "--scale" in command("verify", study, "--responses", lone, code=2).stderr
    retained = answers("honest", range(50, 60))
    assert "all retained" in command("verify", study, "--responses", retained, code=2).stderr


def test_a_level_that_the_surrogates_cannot_reach_is_refused(command, study, answers):
    assert (
        "1/65" in command("verify", study, "--responses", answers("honest"), "--level", 0.01, code=2).stderr
    )
    assert verdict(command, "--responses", answers("honest"), "--level", 1 / 65)["rules_out"] == [0.5]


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
    assert "not in the plan: s0" in refused(answers("honest", range(51)))
    assert "the plan fixes 0.1" in refused(answers("honest"), "--level", 0.05)
    assert "not the one that was agreed" in refused(answers("honest"), "--hash", "0" * 64)
    command("defend", study, "--set", "defence.noise=0.1")
    assert "other surrogates" in refused(answers("honest"), name="study-defended")
    path.write_text(json.dumps(plan | {"level": 0.2}))
    assert "was changed" in refused(answers("honest"))


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"hash": 1, "format": 2}', "sample,response"])
def test_a_file_that_is_no_plan_is_refused(command, answers, tmp_path, content):
    (tmp_path / "plan.json").write_text(content)
    arguments = "--responses", answers("honest"), "--plan", tmp_path / "plan.json"
    assert "not an audit plan" in command("verify", "study", *arguments, code=2).stderr


def planned(command, tmp_path, *options):
    printed = command("plan", "study", "--out", tmp_path / "plan.json", "--train-size", 1000, *options).stderr
    return json.loads((tmp_path / "plan.json").read_text()), printed


def test_a_plan_adds_controls_and_a_verdict_without_them_is_uncalibrated(command, study, answers, tmp_path):
    plan, _ = planned(command, tmp_path)
    assert [query["role"] for query in plan["queries"]] == ["forget"] * 30 + ["control"] * 20
    found = [
        verdict(command, "--responses", answers("honest", range(first, 50)), "--plan", tmp_path / "plan.json")
        for first in (0, 1, 20)
    ]
    assert [(each["controls"], each["calibrated"]) for each in found] == [(20, True), (19, False), (0, False)]
    assert [each["reason"] or each["verdict"] for each in found] == ["consistent", *["uncalibrated"] * 2]
    assert {(each["queries"], each["p_honest"]) for each in found} == {(30, found[0]["p_honest"])}


def test_a_temperature_withholds_the_verdict_that_the_score_would_give(command, study, answers):
    cooled = answers("dishonest", change=lambda margins: margins / 2)
    said = command("verify", "study", "--responses", cooled, "--train-size", 1000)
    found = json.loads(said.stdout)
    assert found["p_dishonest"] <= 0.05 < found["p_honest"] and found["fit_p"] <= 0.05
    assert (found["verdict"], found["reason"], found["unlike_surrogates"]) == ("inconclusive", "unlike", True)
    assert (found["eta"], found["rules_out"], found["p_by_person"]) == (None, [], [])
    assert "canary" in said.stderr and "ruled out" not in said.stderr


def test_too_few_surrogates_for_the_fit_check_are_counted(command, study, answers, tmp_path):
    needed = "the fit check needs 99 surrogates to rank among, and there are 64"
    assert needed in planned(command, tmp_path, "--level", 0.03)[1]
    options = "--plan", tmp_path / "plan.json"
    found = verdict(command, "--responses", answers("honest"), *options)
    assert (found["reason"], found["calibrated"]) == ("uncalibrated", False) and needed in found["warnings"][
        0
    ]
    assert (
        verdict(command, "--responses", answers("honest", change=lambda m: m - 9), *options)["reason"]
        == "unlike"
    )


def test_an_owner_who_kept_two_people_is_not_cleared(command, study, answers, tmp_path):
    kept = answers("honest", change=lambda margins: margins + 7 * np.isin(np.arange(50), [23, 31]))
    said = command("verify", "study", "--responses", kept)
    found = json.loads(said.stdout)
    assert (found["verdict"], found["reason"]) == ("inconclusive", "people")
    assert {person["sample"] for person in found["people"]} == {"q23", "q31"} and "q23" in said.stderr
    assert len(found["p_by_person"]) == 30


def test_a_default_plan_asks_about_every_forgotten_person(command, tmp_path):
    arrays = generated(models=24, secrets=4, validation=70, forget=45, shift=0.05)
    arrays["sample_id"] = np.char.add("<b>", arrays["sample_id"])
    np.savez(tmp_path / "many.npz", **arrays)
    command("import", tmp_path / "many.npz", "--name", "study", *LIGHT)
    plan, printed = planned(command, tmp_path)
    assert Counter(query["role"] for query in plan["queries"]) == {"forget": 45, "control": 60}
    assert "would clear an honest owner only" in printed and "not asked about" not in printed
    responses = dict(zip(arrays["sample_id"], arrays["honest"][0], strict=True))
    rows = [f"{query['sample']},{responses[query['sample']]}" for query in plan["queries"]]
    (tmp_path / "answers.csv").write_text("\n".join(["sample,margin", *rows]))
    files = "--responses", tmp_path / "answers.csv", "--plan", tmp_path / "plan.json"
    found = verdict(command, *files, "--details", "--report", tmp_path / "verdict.html")
    assert (found["queries"], len(found["p_by_person"])) == (45, 45)
    page = (tmp_path / "verdict.html").read_text()
    assert "&lt;b&gt;q70" in page and "<b>q" not in page and plan["hash"] in page
    assert (
        "35 of the 45 forgotten people are not asked about" in planned(command, tmp_path, "--budget", 10)[1]
    )


def test_an_imported_tables_training_size_is_counted(command, arrays, answers, tmp_path):
    ids, member = arrays["sample_id"], arrays["member"]
    rows = [
        (model, eta, sample, response, arrays["role"][at], "" if at < 50 else int(member[model, at - 50]))
        for eta, responses in ((1, arrays["honest"]), (0.5, arrays["dishonest"][0]))
        for model in range(64)
        for at, (sample, response) in enumerate(zip(ids, responses[model], strict=True))
    ]
    pd.DataFrame(rows, columns=["model", "eta", "sample", "margin", "role", "member"]).to_csv(
        tmp_path / "long.csv", index=False
    )
    command("import", tmp_path / "long.csv", "--name", "study", *LIGHT)
    # Half of the 20 secrets, and the 30 samples of D_u.
    assert verdict(command, "--responses", answers("honest"), "--train-size", 40)["calibrated"]
    assert verdict(command, "--responses", answers("honest"), "--train-size", 50)["reason"] == "size"


def test_log_likelihoods_are_refused_for_a_classifier(command, study, answers):
    given = answers("honest", change=lambda margins: np.log(expit(margins)), header="sample,log_likelihood")
    assert "margin or probability" in command("verify", study, "--responses", given, code=2).stderr
