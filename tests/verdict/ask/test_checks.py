"""What `ask` refuses, and the honest noise and weak models that it must not."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from engine import api
from engine.errors import UserError
from engine.tasks.classification.replies import ClassReplies
from engine.tasks.known import DEFAULT
from engine.verdict.ask.ask import Asking, answers
from engine.verdict.ask.function import Function
from engine.verdict.ask.queries import Questionnaire

CLASSES = np.array(["a", "b", "c"])
_RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(_RANDOM.normal(size=(200, 3)).round(3), columns=["x", "y", "z"])
LABELS = CLASSES[(2 * ROWS.to_numpy() + _RANDOM.gumbel(size=(200, 3))).argmax(1)]


def predict(rows):
    return softmax(2 * rows.to_numpy(), axis=1)


def asked(function, labels=LABELS, classes=(), batch=64):
    named = {f"q{row}": str(label) for row, label in enumerate(labels)}
    queries = Questionnaire(list(named), ROWS, DEFAULT, ClassReplies.of(named, (), classes), "", range(100))
    return answers(queries, Asking(Function(function), batch=batch))["probability"]


def test_a_misspelt_option_is_not_passed_over(tmp_path):
    with pytest.raises(UserError, match="'clases' is no argument"):
        api.ask(tmp_path, tmp_path / "out.csv", function=predict, clases=["c", "b", "a"])


def honest_noise(seed):
    random = np.random.default_rng(seed)
    return {
        "rounding by batch size": lambda rows: predict(rows * (1 + 1e-4 * len(rows))).round(3),
        "a noise defence": lambda rows: predict(rows + random.normal(0, 0.3, rows.shape)),
        "nothing but noise": lambda rows: predict(0 * rows + random.normal(0, 1, rows.shape)),
        "noisy labels": lambda rows: CLASSES[predict(rows + random.normal(0, 0.3, rows.shape)).argmax(1)],
        "constant": lambda rows: predict(0 * rows),
        "squeezed": lambda rows: predict(rows).squeeze(),
    }


REORDERING = {
    "reversed": lambda rows: predict(rows)[::-1],
    "sorted": lambda rows: predict(rows.sort_values("x")),
    "shuffled": lambda rows: np.random.default_rng(len(rows)).permutation(predict(rows)),
    "halves swapped in large requests": lambda rows: np.roll(predict(rows), 32 * (len(rows) > 32), 0),
    "labels": lambda rows: CLASSES[predict(rows).argmax(1)][::-1],
    "noisy": lambda rows: honest_noise(rows.size + int(_RANDOM.integers(999)))["a noise defence"](rows)[::-1],
}


@pytest.mark.parametrize("name", REORDERING)
def test_an_endpoint_that_reorders_is_refused(name):
    with pytest.raises(UserError, match="reorder its replies"):
        asked(REORDERING[name])


def test_a_row_at_a_time_mends_that():
    assert asked(REORDERING["sorted"], batch=1).equals(asked(predict))


@pytest.mark.parametrize("name", honest_noise(0))
def test_honest_noise_is_not_refused(name):
    assert all(len(asked(honest_noise(seed)[name])) == 200 for seed in range(5))


def test_classes_in_the_wrong_order_are_refused():
    with pytest.raises(UserError, match="'a' output 2, 'b' output 1\\."):
        asked(lambda rows: predict(rows)[:, [1, 0, 2]])
    assert asked(lambda rows: predict(rows)[:, [1, 0, 2]], classes=("b", "a", "c")).equals(asked(predict))
    with pytest.raises(UserError, match="wrong order"):
        asked(lambda rows: predict(rows)[:, 0], np.where(LABELS == "a", "a", "b"))


def test_weak_and_named_replies_are_not_refused():
    random = np.random.default_rng(0)
    assert all(len(asked(predict, random.permutation(LABELS))) == 200 for _ in range(10))
    rare = np.where(np.arange(200) % 10, "a", "b")
    assert asked(lambda rows: 0.9 + rows["x"] / 100, rare).mean() < 0.2
    assert asked(lambda rows: pd.DataFrame(predict(-rows), columns=CLASSES)).mean() < 0.2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("canaries")
    api.canary_new(ROWS.assign(label=LABELS), out, label="label", pairs=10, seed=0)
    return out


def resumed(folder, out, first, second):
    calls = []

    def served(rows):
        calls.append(len(rows))
        if len(calls) == 2:
            raise UserError("down")
        return (first if len(calls) == 1 else second)(rows)

    with pytest.raises(UserError, match="64 of 140 replies are kept"):
        api.ask(folder, out, function=served)
    return api.ask(folder, out, function=served)


@pytest.mark.parametrize("name", honest_noise(0))
def test_a_noisy_model_finishes_after_a_break(folder, tmp_path, name):
    model = honest_noise(0)[name]
    assert len(resumed(folder, tmp_path / "out.csv", model, model)) == 140


def test_a_change_that_noise_could_hide_is_asked_anew(folder, tmp_path):
    random = np.random.default_rng(0)

    def noisy(decimals):
        return lambda rows: predict(rows + random.normal(0, 0.3, rows.shape)).round(decimals)

    responses = resumed(folder, tmp_path / "out.csv", noisy(2), noisy(9))["probability"]
    assert (responses != responses.round(2)).all()


def test_another_model_is_not_resumed(folder, tmp_path):
    with pytest.raises(UserError, match="has changed"):
        resumed(folder, tmp_path / "out.csv", predict, lambda rows: predict(1.02 * rows))
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv.unfinished"]
