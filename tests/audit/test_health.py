import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from engine.audit.health import check_losses, check_models
from engine.store.reader import Results
from engine.wording.findings import findings
from tests.kinds.surrogates.studies import SMALL_CONVEX, TINY, record, sets
from tests.models.language import tiny


def binary(seed, samples, positives, signal):
    """Eight calibrated models, on classes that lie `signal` deviations apart."""
    random = np.random.default_rng(seed)
    labels = (random.random(samples) < positives).astype(int)
    feature = random.normal(size=samples) + signal * labels
    slope = signal or 1.0
    scores = logit(positives) + slope * feature - slope**2 / 2 + random.normal(0, 0.2, (8, samples))
    margins = scores * (2 * labels - 1)
    return check_models(margins, labels, (np.mean(margins > 0), labels))


@pytest.mark.parametrize(("samples", "positives"), [(80, 0.5), (400, 0.02), (5_000, 0.3)])
def test_models_that_ignore_the_label_seldom_pass(samples, positives):
    assert sum(not binary(seed, samples, positives, 0).failed for seed in range(100)) <= 6


@pytest.mark.parametrize(("samples", "positives"), [(200, 0.5), (400, 0.3), (5_000, 0.02)])
def test_weak_but_real_models_pass(samples, positives):
    assert not any(binary(seed, samples, positives, 1).failed for seed in range(30))


def test_models_that_rank_a_rare_class_but_never_predict_it_are_warned_of():
    labels = (np.arange(1_000) < 20).astype(int)
    margins = np.where(labels, -1.0, 5.0) + np.random.default_rng(0).normal(0, 0.1, (8, 1_000))
    health = check_models(margins, labels, (0.98, labels))
    assert not health.failed
    assert "always giving the commonest class scores 0.98" in health.warnings[0]


@pytest.mark.parametrize("value", [np.nan, -1e6])
def test_one_diverged_model_fails_the_study(value):
    margins = np.full((8, 50), 3.0) + np.arange(50)
    margins[2] = value
    assert "diverged for 1 of 8 models" in check_models(margins, None).failed[0]


def test_without_labels_only_constant_responses_fail():
    assert not check_models(np.random.default_rng(0).normal(size=(8, 50)), None).failed
    assert "the same response" in check_models(np.ones((8, 50)), None).failed[0]


@pytest.mark.parametrize(
    ("retained", "unseen", "said"),
    [
        (2.0, 2.5, None),
        (1.0, 4.0, None),
        (2.9, 2.99, "learnt nothing"),
        (2.5, 3.0, "learnt nothing"),
        (9.0, 9.0, "diverged"),
    ],
)
def test_models_without_classes_are_judged_on_their_loss(retained, unseen, said):
    failed = check_losses(*(np.full(8, loss) for loss in (3.0, retained, unseen))).failed
    assert said in failed[0] if said else not failed


@pytest.mark.parametrize(("rate", "learnt"), [(0.1, True), (5, False)])
def test_a_study_says_first_that_its_models_learnt_nothing(command, results, rate, learnt):
    command("run", TINY, *sets(train__learning_rate=rate, train__epochs=10, train__batch_size=16))
    with Results(results / "tiny.duckdb") as study:
        assert findings(study)[0].startswith("The models learnt nothing") != learnt
    command("defend", "tiny", "--name=d", "--set=defence.noise=1")
    assert bool(record(results / "d.duckdb").facts.failed_checks) != learnt


@pytest.mark.parametrize(
    "study",
    [
        [*SMALL_CONVEX, *sets(audit__max_targets=3)],
        ["twins", *sets(twins__targets=2, train__epochs=2, unlearn__methods="[ga]", unlearn__strength=0.1)],
        [
            *(
                "attribute",
                *sets(attribute__column="c", attribute__value=1, attribute__known=30, attribute__k=10),
            ),
            *sets(attribute__private="false", attribute__unlearn="false", attribute__distributions="same"),
            *sets(train__models=2, train__epochs=2, model__hidden="[4]", attribute__combine="[]"),
        ],
        [
            TINY,
            *sets(
                model__kind="logistic",
                audit__auditor="diagonal",
                unlearn__methods="[retrain]",
                forget__sizes="[]",
            ),
        ],
    ],
    ids=["convex", "twins", "attribute", "estimator"],
)
def test_every_kind_of_study_is_checked(command, results, tmp_path, study):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, 2, (300, 4)), columns=["a", "b", "c", "label"])
    table.to_csv(tmp_path / "noise.csv", index=False)
    validation = [] if study[0] == "attribute" else sets(data__validation=100)
    command(
        "run",
        *study,
        "--name=s",
        *sets(data__source=tmp_path / "noise.csv", data__label="label"),
        *validation,
    )
    assert "learnt nothing" in record(results / "s.duckdb").facts.failed_checks[0]


def test_inputs_that_are_all_alike_are_named_as_the_cause(command, results, tmp_path):
    np.savez(tmp_path / "flat.npz", features=np.full((160, 4), 7.0), labels=np.arange(160) % 2)
    command("run", TINY, *sets(data__source=tmp_path / "flat.npz"))
    assert "inputs are all alike" in record(results / "tiny.duckdb").facts.failed_checks[0]


def test_a_language_model_that_training_left_as_it_was_fails(command, results, tmp_path):
    pd.DataFrame({"text": tiny.sentences(60)}).to_csv(tmp_path / "texts.csv", index=False)
    data = sets(
        data__source=tmp_path / "texts.csv", data__text="text", data__validation=10, forget__sizes="[]"
    )
    model = sets(model__kind="language", model__base=tiny.saved(tmp_path / "base"), model__rank=2)
    command(
        "run",
        TINY,
        *data,
        *model,
        "--set=audit.auditor=diagonal",
        *sets(train__learning_rate=1e-9, train__epochs=1),
    )
    assert "training took their loss from" in record(results / "tiny.duckdb").facts.failed_checks[0]
