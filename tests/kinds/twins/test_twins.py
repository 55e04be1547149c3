import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.data.preparation import prepare
from engine.kinds.twins.behaviour import Behaviour, reach
from engine.kinds.twins.experiment import NOBODY, train_twins, unlearn_twins
from engine.models.training.setup import Setup
from engine.study.data import SecretsSettings
from engine.study.loading import load_study

SMALL = (
    "data.subsample=160", "data.validation=40", "forget.size=10", "model.hidden=[8]", "train.epochs=4",
    "unlearn.epochs=2", "unlearn.strength=0.01", "twins.targets=12", "audit.budgets=[5, 30]",
)  # fmt: skip


def sets(*overrides):
    return [part for override in (*SMALL, *overrides) for part in ("--set", override)]


@pytest.fixture(scope="module")
def study():
    return load_study("twins", SMALL)[0]


@pytest.fixture(scope="module")
def setup(study):
    data = prepare(study.data, study.forget, SecretsSettings(), seed=0)
    return Setup(data.dataset, data.split, study.model, study.train)


@pytest.mark.parametrize(
    "method", ["ga", "salun", "finetune", "neggrad_plus", "bad_teacher", "scrub", "retrain"]
)
def test_a_twin_knows_nothing_of_its_target_and_otherwise_equals_the_full_model(study, setup, method):
    target, flat = setup.split.retained[3], Behaviour(setup, setup.split.validation).flatten
    features, labels = setup.dataset.features.copy(), setup.dataset.labels.copy()
    features[target], labels[target] = features[target - 1], (labels[target] + 1) % 10
    altered = replace(setup, dataset=replace(setup.dataset, features=features, labels=labels))
    targets = np.array([NOBODY, target, setup.split.validation[0]])
    (full, twin, idle), (other_full, other_twin, _) = (
        flat(unlearn_twins(each, study.unlearn, method, 0.01, targets, train_twins(each, targets))[1.0])
        for each in (setup, altered)
    )
    assert np.abs(twin - other_twin).max() < 1e-6 < 1e-4 < np.abs(full - other_full).max()
    assert np.abs(full - idle).max() < 1e-6 < 1e-4 < np.abs(full - twin).max()


def test_forward_products_are_derivatives_and_the_sampled_constant_covers_the_remainder(setup):
    behaviour = Behaviour(setup, setup.split.validation)
    start, end = behaviour.flatten(train_twins(setup, np.array([NOBODY, setup.split.retained[0]])))
    seen, step = reach(behaviour, start, end, 4), 1e-4 * (end - start)
    assert seen.linear == pytest.approx(
        (behaviour.respond(start + step) - behaviour.respond(start - step)) / 2e-4, abs=1e-9
    )
    remainder = np.linalg.norm(seen.responses - behaviour.respond(start) - seen.linear)
    assert 0.9 < remainder / (seen.lipschitz[-1] / 2 * seen.distance**2) <= 1


def test_a_study_of_twins_is_read_by_every_command(command, found):
    def read(*arguments):
        return pd.read_csv(io.StringIO(command(*arguments, "--format", "csv").stdout))

    command("run", "twins", *sets())
    assert "estimated by sampling" in found("twins")
    rows = read("samples", "twins", "--sigma", 0.005, "--eta", 0.1)
    assert len(rows) == 12
    assert rows["gamma"].corr(rows["lambda_loc"]) > 0.95
    assert (rows["certified_bound_tight"] > 0).any()
    for lower in ("bound", "certified_bound", "certified_bound_tight"):
        assert (rows[lower] <= rows["advantage"] + 1e-12).all()
    view = ("--sigma", 0.005, "--eta", 0.1, "--budget", 30)
    assert read("pareto", "twins", *view)["advantage"].tolist() == pytest.approx([rows["advantage"].mean()])
    own = read("pareto", "twins", *view, "--secret", rows["sample"][0])
    assert own["advantage"].tolist() == pytest.approx([rows["advantage"][0]])
    assert read("alignment", "twins", "--over", "eta")["lambda_loc"].is_monotonic_increasing
    assert "one set of queries" in command("alignment", "twins", "--over", "queries", code=2).output


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.activation=relu", "Lipschitz Jacobian"),
        ("train.models=16", "does not apply"),
        ("twins.samples=[99999]", "no retained sample"),
    ],
)
def test_what_twins_cannot_do_is_refused(command, override, message):
    assert message in " ".join(command("run", "twins", *sets(override), code=2).output.split())
