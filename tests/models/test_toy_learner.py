"""A new kind of model is one class and one registration."""

import numpy as np
import pytest

from engine.models.learner import Learner, Outcome, Trained
from engine.models.learners import LEARNERS, Registration
from engine.store.cubes import load_cube
from engine.store.reader import Results
from engine.tasks.text import Text
from tests.kinds.surrogates.studies import TINY, assert_same_results, checkpoints, sets

TOY = [TINY, *sets(model__kind="memory", unlearn__methods="[erase]", audit__protocols="[target]")]


class Memory(Learner):
    """Keeps its training rows. Its response is 0 for those and −1 for any other, with a little noise."""

    task = Text()

    def train(self, group, progress):
        return Trained({"rows": np.array(group.rows)})

    def respond(self, group, weights, probes):
        known = np.array([np.isin(probes, rows) for rows in weights["rows"]])
        noise = [np.random.default_rng(seed).random(len(probes)) for seed in group.seeds(self.study.seed)]
        return Outcome((known - 1 - 0.1 * np.array(noise)).astype("f4"), *np.ones((6, len(group)), "f4"))

    def unlearn(self, group, weights, request, progress):
        def erased(eta):
            gone = np.isin(weights["rows"], request.forget[: int(eta * len(request.forget))])
            probes = request.probes if eta == 1 else request.probes[: request.prefix]
            return self.respond(group, {"rows": np.where(gone, -1, weights["rows"])}, probes)

        return {eta: erased(eta) for eta in {*request.etas, 1.0} if eta}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(LEARNERS, "memory", Registration(Memory, {"erase": 0}))


def test_a_toy_learner_runs_a_study_that_finds_its_leak(command, results):
    assert "16 of 16 left to train" in command("run", *TOY, "--dry-run").stdout
    command("run", *TOY)
    with Results(results / "tiny.duckdb") as study:
        assert study.table("sample_leakage", ["advantage"])["advantage"].mean() > 0.9
        assert load_cube(study).task == Memory.task


def test_without_checkpoints_of_its_models_it_grows_to_the_same_results(command, results, monkeypatch):
    command("run", *TOY, *sets(train__models=24), "--name", "saved")
    monkeypatch.setattr(Memory, "checkpointed", False)
    command("run", *TOY)
    next(results.glob("tiny.work/unlearned-*/00008*")).unlink()
    before = checkpoints(results / "tiny.work")
    command("run", *TOY, *sets(train__models=24))
    assert before.items() < checkpoints(results / "tiny.work").items()
    assert not any(b"weights/" in path.read_bytes() for path in results.glob("tiny.work/*/*.safetensors"))
    assert_same_results(results / "tiny.duckdb", results / "saved.duckdb")


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ("model.kind=memry", "model.kind: there is no model 'memry'. Did you mean 'memory'?"),
        (
            "unlearn.methods=[ga]",
            "unlearn.methods: the model 'memory' has no method 'ga'. Choose from: erase.",
        ),
    ],
)
def test_names_are_checked_against_the_registration(command, wrong, message):
    assert message in command("run", *TOY, "--set", wrong, code=2).stderr
