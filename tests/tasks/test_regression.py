import re

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from engine import api
from engine.audit.health import check_models
from engine.kinds.surrogates.samples import load_data
from engine.models.guide.influence import Sources
from engine.models.learners import registration
from engine.progress import SILENT
from engine.study.loading import load_study
from engine.tasks.regression import Regression
from tests.cubes import LIGHT
from tests.kinds.surrogates.studies import record, sets
from tests.manual import follow
from tests.tasks.owners import assert_survives_export, canary_verdicts, deployed, verdicts

NETWORK = ["model.kind=mlp", "model.hidden=[16]", "train.epochs=15", "train.learning_rate=0.05"]
OF_CLASSIFIERS = re.compile(r"\bclass(es|ifiers?)?\b|accuracy|margin|log-odds|confident", re.IGNORECASE)


def learner(*overrides):
    study = load_study("study.toml", overrides)[0]
    return registration(study.model.kind).load(study, load_data(study), "cpu")


def test_a_regressor_is_studied_judged_and_exported(people, command, results):
    said = command("run", "study.toml").output + command("compare", "study").output
    with api.open("study", results=results) as study:
        assert study.samples()["advantage"].mean() > 0.5
        assert not OF_CLASSIFIERS.findall(said) and "validation R² is" in " ".join(said.split())
        honest, lazy = verdicts(study, people)
        assert honest["verdict"] != "dishonest" == lazy["verdict"]
        assert min(person["excess"] for person in lazy["p_by_person"]) > -0.5
        written = api.ask("plan.json", "answers.csv", function=deployed(people[:50]))
        predicted = pd.Series(deployed(people[:50])(people[["a", "b", "c"]]), people["id"], name="prediction")
        predicted = predicted[written["sample"]].rename_axis("sample").reset_index()
        assert study.verify(predicted, plan="plan.json") == study.verify(written, plan="plan.json")
        for rows, problem in [
            (predicted, "its label is not known"),
            (predicted.set_axis(["sample", "response"], axis=1), "'prediction' or 'residual'"),
            (predicted.set_axis(["sample", "margin"], axis=1), "but the task is regression"),
        ]:
            with pytest.raises(api.UserError, match=problem):
                study.verify(rows, level=0.2)
    assert_survives_export(command, results, "study")
    assert "needs classes" in command("defend", "again", *sets(defence__decimals=2), code=2).stderr


def test_responses_and_r2_are_scikit_learns(people):
    made = learner("model.kind=linear")
    group, dataset, unseen = made.group(range(1)), made.data.dataset, made.data.split.validation
    outcome = made.respond(group, made.train(group, SILENT).weights, unseen)
    pay, rows = people["pay"].to_numpy(), group.rows[0]
    predicted = Ridge().fit(dataset.features[rows], pay[rows]).predict(dataset.features[unseen])
    np.testing.assert_allclose(
        outcome.responses[0], -abs(pay[unseen] - predicted) / pay[unseen].std(), atol=1e-4
    )
    assert outcome.validation_utility[0] == pytest.approx(r2_score(pay[unseen], predicted), abs=1e-4)


@pytest.mark.parametrize("model", [["model.kind=linear"], [], [*NETWORK, "model.hidden=[]"]], ids=str)
def test_the_guide_predicts_how_membership_moves_the_responses(people, model):
    made = learner(*model, "train.models=64", "data.subsample=120")
    group, secrets, shared = made.group(range(64)), made.data.membership, made.data.split.validation
    own = secrets.own_rows
    responses = made.respond(group, made.train(group, SILENT).weights, np.append(shared, own)).responses
    shifts = (secrets.bits(range(64)) - 0.5).T @ responses / 16
    (guide,) = made.guide(Sources(own, np.arange(len(own)), own, shared))
    assert np.corrcoef(guide.shared.ravel(), shifts[:, : len(shared)].ravel())[0, 1] > 0.1
    assert np.corrcoef(guide.own, np.diag(shifts[:, len(shared) :]))[0, 1] > 0.4


def test_networks_learn_and_unlearn_a_number(people, command, results, tmp_path):
    (tmp_path / "net.py").write_text(
        "import torch\ndef net(features):\n    return torch.nn.Linear(features, 1)\n"
    )
    methods = "unlearn.methods=[ga,finetune,neggrad_plus]", "unlearn.strength=0.05", "unlearn.epochs=2"
    command("run", "study.toml", *(f"--set={each}" for each in (*NETWORK, *methods)))
    with api.open("study", results=results) as study:
        rows = study.compare().set_index("method")
    assert 0.5 < rows.loc["trained", "validation_r2"] < 0.8 and "validation_accuracy" not in rows
    assert rows.loc["ga", "forget_r2"] < rows.loc["trained", "forget_r2"]
    own = learner(*NETWORK, "model.kind=net.py:net")
    group = own.group(range(1))
    weights, rows = own.train(group, SILENT).weights, np.arange(9)
    outcome = own.respond(group, weights, rows)
    assert outcome.validation_utility[0] > 0.5
    save_file({name: value[0] for name, value in weights.items()}, "net.safetensors")
    np.testing.assert_allclose(
        own.respond_saved(tmp_path / "net.safetensors", rows), outcome.responses[0], atol=1e-5
    )


def test_canaries_catch_a_regressor_that_deleted_nobody(people):
    honest, lazy = canary_verdicts(people, "regression")
    assert honest["verdict"] != "remembered" == lazy["verdict"]
    assert honest["resemblance"] > 0.5
    constant = pd.read_csv("canaries/queries.csv")[["sample"]].assign(prediction=50_000)
    assert api.canary_verdict("canaries", constant, "before.csv")["reason"] == "other_model"
    for function, problem in [
        (lambda rows: np.log(deployed(people)(rows)), "another unit"),
        (lambda rows: [[0.4, 0.6]] * len(rows), "one finite number"),
    ]:
        with pytest.raises(api.UserError, match=problem):
            api.ask("canaries", "wrong.csv", function=function)


@pytest.mark.parametrize(
    ("overrides", "problem"),
    [
        (["data.task=regresion"], "Did you mean 'regression'"),
        (["data.label=id"], "should hold numbers"),
        (["data.source=digits"], "divided into classes"),
        (["model.kind=logistic"], 'model.kind = "linear"'),
        ([*NETWORK, "unlearn.methods=[ga,salun]"], "salun works on wrong labels"),
        (["defence.labels_only=true"], "defence.labels_only does not apply to regression"),
        (["forget.select=class:1"], "this label is a number"),
        (["data.task=classification"], "--task regression"),
    ],
)
def test_what_does_not_apply_is_refused_by_name(people, overrides, problem):
    with pytest.raises(api.UserError, match=problem):
        learner(*overrides)


def test_init_names_the_option_and_then_takes_it(people, command):
    init = "init", "pay.csv", "--label", "pay", "--out", "new.toml"
    assert "--task regression" in command(*init, code=2).stderr
    people.assign(band=people["pay"] // 5_000).to_csv("pay.csv", index=False)
    assert "'band' alone explains" in command(*init, "--task", "regression").output
    assert load_data(load_study("new.toml")[0]).dataset.labels[:260].tolist() == people["pay"].tolist()


def test_the_manuals_example(tmp_path):
    follow(
        "how-to/regression.md",
        "Models that predict a number",
        tmp_path,
        "audit.repeats=1",
        "unlearn.etas=[0]",
    )
    assert record(tmp_path / "results" / "income.duckdb").task.name == "regression"


def test_without_previews_no_label_is_stored_and_the_health_check_still_sees(people, command, results):
    people.assign(pay=people["pay"][::-1].to_numpy()).to_csv("pay.csv", index=False)
    command("run", "study.toml", *sets(store__previews="false", model__kind="linear", train__models=16))
    with (
        np.load(next(results.glob("study.work/roster-*"))) as roster,
        api.open("study", results=results) as study,
    ):
        assert (
            not np.isin(roster["labels"], people["pay"]).any()
            and study.table("samples")["label"].isna().all()
        )
    assert "learnt nothing" in record(results / "study.duckdb").facts.failed_checks[0]


def test_a_regressor_that_is_no_better_than_a_constant_fails():
    random = np.random.default_rng(0)
    labels, noise = random.normal(size=300), random.normal(size=(8, 300))

    def health(predictions):
        return check_models(-abs(labels - predictions), labels, task=Regression())

    assert health(0 * noise + 0.1).failed and health(0.3 * noise).failed
    assert health(labels + 0.5 * noise) == health(0.1 * labels + 0 * noise) == type(health(noise))()
    assert "R² is -" in health(labels + 1.2 * noise).warnings[0]


def test_predictions_and_residuals_import_alike(command, results, tmp_path):
    random = np.random.default_rng(0)
    labels, member = random.normal(500, 90, 40), random.random((16, 40)) < 0.5
    predictions = labels + random.normal(0, 30, (16, 40)) * ~member
    for name, honest in {"predictions": predictions, "residuals": labels - predictions}.items():
        np.savez(file := tmp_path / f"{name}.npz", honest=honest, member=member, label=labels)
        assert "--responses predictions" in command("import", file, "--task=regression", code=2).stderr
        command("import", file, "--task=regression", "--responses", name, *LIGHT)
        assert record(results / f"{name}.duckdb").task.spread == pytest.approx(labels.std())
        with api.open(name, results=results) as study:
            found = study.sql("SELECT response FROM responses ORDER BY model, sample::INT")["response"]
        np.testing.assert_allclose(found, -abs(labels - predictions).ravel() / labels.std(), atol=1e-5)
    assert "cannot be read from residuals" in command("import", file, "--responses=residuals", code=2).stderr
