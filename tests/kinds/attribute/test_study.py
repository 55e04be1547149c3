import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from engine.kinds.attribute import imputers, targets, workspace
from engine.kinds.attribute.population import Knowledge, divide_table
from engine.kinds.attribute.sensitive import with_value
from engine.store.attributes import AttackView, attribute_table
from engine.store.reader import Results
from engine.study.loading import load_study
from engine.wording.findings import findings

PLAIN_ONLY = ("attribute.private=false", "attribute.unlearn=false", "attribute.distributions=same")


@pytest.fixture
def run(command, small):
    def run(table, *more, code=0):
        return command("run", "attribute", *(f"--set={one}" for one in small(table, *more)), code=code)

    return run


def listed(command, name, *options):
    return pd.read_csv(io.StringIO(command("attributes", name, "--format=csv", *options).stdout))


def test_a_planted_attribute_is_found(planted):
    with Results(planted) as results:
        rows = attribute_table(results, "ppv", AttackView(known=400, k=50, private=False))
        guesses = attribute_table(results, "accuracy", AttackView(known=400, private=False))
    assert rows["base_rate"].between(0.17, 0.23).all()
    # Confidence alone says whose label fits t*. A later test plants the value in the label, for that attack.
    rows = rows[rows["attack"] != "blackbox"]
    assert (rows["ppv"] > 3 * rows["base_rate"]).all()
    assert rows.loc[rows["role"] == "imputer", "ppv"].min() > 0.95
    assert (rows["ppv_low"] > rows["base_rate"]).all()
    accuracy = guesses.groupby("attack")["accuracy"].min()
    assert (
        accuracy[["impute_mlp", "impute_logistic", "impute_forest", "wcai"]].min()
        > accuracy["most_common"] + 0.2
    )


def test_a_model_that_knows_more_than_the_known_set_is_said_to_add_precision(run, people):
    # The label and one column give the value away together, and neither does alone.
    rare = np.random.default_rng(2).random(len(people)) < 0.2
    table = people.assign(group=np.where(rare, "rare", "usual"), bought=(people["c"] > 0) ^ rare)
    output = run(table, *PLAIN_ONLY, "attribute.known=40", "attribute.combine=[]").stdout
    assert "Yes. In finding" in output and "the blackbox attack on the model beats" in output


def test_a_single_usable_run_claims_nothing(run, people):
    output = run(people, *PLAIN_ONLY, "attribute.known=2", "train.models=2", "seed=1").stdout
    assert "1 of 2 runs are left out" in output
    assert "Too few runs" in output


def test_a_shuffled_attribute_leaves_everything_at_the_base_rate(run, command, people, results):
    shuffled = people.assign(group=np.random.default_rng(1).permutation(people["group"]))
    output = run(shuffled, *PLAIN_ONLY, "attribute.combine=['mlp', 'forest']").stdout
    rows = listed(command, "attribute", "--k=50")
    assert rows["attack"].nunique() == 14
    # Runs share rows, so their mean is somewhat noisier than 150 separate picks, and much less than 50.
    low, high = binom.interval(0.999, 100, rows["base_rate"])
    assert rows["ppv"].between(low / 100, high / 100).all()
    assert rows["ppv"].mean() == pytest.approx(rows["base_rate"].mean(), abs=0.02)
    assert ((rows["ppv_low"] > rows["base_rate"]) | (rows["ppv_high"] < rows["base_rate"])).mean() <= 0.05
    assert "Not detectably" in output


@pytest.mark.parametrize("spelling", [str, {"rare": "7", "other": "2.5", "usual": ""}.get])
def test_no_part_of_the_sensitive_column_reaches_an_imputer(spelling, people, small, monkeypatch):
    def seen_by_imputers(table):
        study, _ = load_study("attribute", small(table, f"attribute.value={spelling('rare')}"))
        population, seen = divide_table(study), []
        monkeypatch.setattr(
            imputers, "impute", lambda _, known, __, candidates, **___: seen.extend([known, candidates])
        )
        imputers.impute_run(study, population, 0)
        assert len(population.dataset.encoded["group"]) > 1
        return np.vstack(seen)

    table = people.assign(group=people["group"].map(spelling))
    first = seen_by_imputers(table)
    np.testing.assert_array_equal(first, seen_by_imputers(table.assign(group=np.roll(table["group"], 1))))
    assert first.shape[1] == len("abcd") + len("NESWC")


def test_a_query_does_not_hold_the_candidates_own_value(people, small):
    population = divide_table(load_study("attribute", small(people))[0])
    dataset, sensitive, rows = population.dataset, population.sensitive, np.arange(50)
    asked = with_value(dataset, sensitive, rows, sensitive.target)
    assert len(np.unique(asked[:, dataset.encoded["group"]], axis=0)) == 1
    assert ((asked == dataset.inputs(rows)).all(axis=1) == (people["group"][:50] == "rare")).all()


def test_known_sets_are_apart_from_the_training_set_and_the_candidates(people, small):
    population = divide_table(load_study("attribute", small(people))[0])
    for draw in population.draws:
        inside = np.isin(draw.candidates, population.training)
        assert inside[population.side("inside")].all() and not inside[population.side("outside")].any()
        for knowledge, rows in draw.known.items():
            assert len(set(rows) - {*population.training, *draw.candidates}) == knowledge.size
        regions = [
            people["region"][draw.known[Knowledge(kind, 400)]].nunique() for kind in ("same", "skewed")
        ]
        assert regions == [5, 3]
    assert (people["group"][population.split.forget] == "rare").all()
    assert (people["group"][population.split.retained] != "rare").all()


def test_the_command_gives_a_row_an_attack_and_setting(command, planted):
    rows = listed(command, planted)
    key = ["attack", "known", "distribution", "candidates", "private", "k"]
    assert list(rows)[:10] == [*key, "ppv", "ppv_sd", "base_rate", "advantage"]
    assert len(rows) == len(rows.drop_duplicates(key)) == 10 * 2**5
    best = rows[rows["attack"].str.startswith("impute")].groupby(key[1:])["ppv"].max()
    np.testing.assert_allclose(
        rows["advantage"],
        rows["ppv"] - best.loc[pd.MultiIndex.from_frame(rows[key[1:]])].to_numpy(),
        atol=1e-12,
    )
    assert "impute_forest" in command("attributes", planted).stdout
    assert "It has: 10, 50" in command("attributes", planted, "--k=20000", code=2).stderr


def test_unlearning_is_shown_from_the_trained_model_to_the_honest_one(command, planted):
    options = ("--attack=blackbox", "--known=400", "--k=50", "--distribution=same", "--candidates=inside")
    rows = listed(command, planted, "--method=retrain", *options)
    assert rows["eta"].tolist() == [0, 0.5, 1]
    assert rows["ppv"][0] == listed(command, planted, "--no-private", *options)["ppv"][0]
    np.testing.assert_allclose(rows["change"][1:], rows["ppv"][1:] - rows["ppv"][0], atol=1e-12)


def test_private_models_differ_from_plain_ones_and_report_their_budget(planted):
    with Results(planted) as results:
        neurons, privacy = attribute_table(results, "neurons"), results.record.facts.privacy
        assert any(f"ε = {privacy['epsilon']:.3g}" in sentence for sentence in findings(results))
    assert neurons.groupby("private")["correlation"].sum().nunique() == 2
    assert (privacy["steps"], privacy["sample_rate"]) == (200, 0.05)
    assert 0.998 <= privacy["epsilon"] <= 1


def test_the_exposed_have_the_value_and_add_up_to_their_count(command, planted):
    exposed, counts = (listed(command, planted, f"--table={table}") for table in ("exposed", "exposure"))
    assert {json.loads(row)["group"] for row in exposed["row"]} == {"rare"}
    assert exposed["runs_exposed"].sum() == pytest.approx((counts["model_only"] * counts["runs"]).sum())
    assert (exposed["runs_exposed"] <= exposed["runs_attacked"]).all()


def test_what_the_table_cannot_supply_is_a_counted_gap(run, command, people):
    settings = ("attribute.known=[3, 40, 5000]", "attribute.k=[10, 2000]", "attribute.candidates=5000")
    output = run(people, *PLAIN_ONLY, *settings, "train.models=6", "store.previews=false").stdout
    rows = listed(command, "attribute", "--attack=neuron", "--candidates=inside").set_index(["known", "k"])
    assert rows["ppv"].notna().tolist() == [True, False, True, False, False, False]
    lost = 6 - rows.loc[(3, 10), "runs"]
    assert f"{lost} of 6 runs are left out: no known row has the sensitive value" in output
    assert "too few spare rows" in rows.loc[(5000, 10), "gap"]
    assert rows.loc[(40, 2000), "gap"] == "there are only 1,000 candidates"
    assert "store.previews = true" in command("attributes", "attribute", "--table=exposed", code=2).stderr


def test_a_second_run_reuses_the_checkpoints_and_can_leave_out_every_row(
    run, command, people, results, monkeypatch
):
    settings = (
        "attribute.known=40",
        "attribute.distributions=same",
        "train.models=2",
        "unlearn.methods=['ga']",
    )
    run(people, *settings)
    first = listed(command, "attribute")
    for module, name in ((targets, "train_group"), (targets, "visit_endpoints"), (workspace, "impute_run")):
        monkeypatch.delattr(module, name)
    run(people, *settings, "store.previews=false")
    pd.testing.assert_frame_equal(first, listed(command, "attribute"))
    with Results(results / "attribute.duckdb") as study:
        assert "usual" not in study.record.model_dump_json()
        assert not {"sample", "row", "label"} & {
            column for columns in study.columns.values() for column in columns
        }


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("attribute.value=rar", "Did you mean 'rare'"),
        ("attribute.column=grop", "Did you mean 'group'"),
        ("attribute.column=bought", "not an input of the model"),
        ("attribute.column=a", "distinct values"),
        ("attribute.k=[501]", "above the 500 candidates"),
        ("attribute.known=9000", "too few spare rows"),
        ("attribute.skew=group", "is the sensitive column"),
        ("data.subsample=30", "fewer than k = 10"),
        ("data.validation=100", "no use for data.validation"),
        ("train.models=1", "at least 2 models"),
        ("model.kind=cnn", "attacks an MLP"),
    ],
)
def test_mistakes_are_explained(run, people, setting, message):
    assert message in run(people, setting, code=2).stderr


def test_reading_needs_no_torch(planted):
    script = (
        "import sys; from pipelines.main import cli; "
        "cli(['attributes', sys.argv[1]], standalone_mode=False); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, planted], check=True, capture_output=True)
