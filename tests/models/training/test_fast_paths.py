import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from engine.errors import UserError
from engine.models.training import factory, graph_descent
from engine.models.training.descent import Descent, Rule
from engine.models.training.devices import choose_device
from engine.models.training.factory import make_descent, make_feed, make_stack
from engine.models.training.feed import RowSets
from engine.models.training.graph_descent import GraphDescent
from engine.models.training.self_check import self_checked
from engine.models.training.stack import label_loss
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import measure_trained
from tests.models.training.imitation import imitate_cuda
from tests.models.training.toys import needs_gpu, toy_group, toy_setup


def test_the_triton_kernels_take_the_plain_steps_in_the_interpreter():
    pytest.importorskip("triton")
    finished = subprocess.run(
        [sys.executable, "-m", "tests.models.training.interpreted_kernels"],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"TRITON_INTERPRET": "1", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    report = json.loads(finished.stdout)
    assert report["plain"] < 0.08
    assert report["masked"] < 0.08
    assert report["moved_outside_mask"] == 0


@pytest.mark.parametrize(("capability", "cause"), [((7, 5), "no bfloat16"), ((9, 0), "no C compiler")])
def test_a_fast_path_that_cannot_start_says_so_and_the_plain_one_runs(monkeypatch, capability, cause):
    def broken(*_):
        raise RuntimeError("no C compiler.\nA long story follows.")

    setup = toy_setup()
    models = make_stack(setup, toy_group(setup))
    models.device = torch.device("cuda")
    monkeypatch.setattr(factory, "_fused_descent", broken)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert type(make_descent(models, make_feed(setup), Rule(1), "test")) is Descent
    (warning,) = models.warnings
    assert "the plain one is used" in warning
    assert warning.endswith(f"{cause}.")


def test_asking_for_a_missing_gpu_names_the_remedy(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto") == "cpu"
    with pytest.raises(UserError, match="--device cpu"):
        choose_device("cuda")


def test_a_fast_path_that_takes_another_step_is_refused_and_leaves_the_models_alone():
    class Uphill(Descent):
        def step(self, batch, loss, rate):
            super().step(batch, loss, -rate)

    setup = toy_setup()
    models = make_stack(setup, toy_group(setup))
    before = models.copy()
    with pytest.raises(ArithmeticError, match="differs from the plain one by 200%"):
        self_checked(Uphill(models, make_feed(setup), Rule(1), "test"))
    assert all(torch.equal(value, before.tensors[name]) for name, value in models.tensors.items())


@pytest.mark.parametrize("variant", ["plain", "masked", "clipped", "adam"])
def test_the_graph_path_takes_the_plain_steps_on_imitated_graphs(variant, monkeypatch):
    imitate_cuda(monkeypatch)
    assert_plain_steps(toy_setup("cnn"), variant, lambda *given: self_checked(GraphDescent(*given)))


def test_graphs_run_uncompiled_when_compiling_fails(monkeypatch):
    def broken(*_):
        raise RuntimeError("no C compiler")

    imitate_cuda(monkeypatch)
    monkeypatch.setattr(graph_descent, "_compiled_forward", lambda: broken)
    setup = toy_setup("cnn")
    models = make_stack(setup, toy_group(setup))
    descent = GraphDescent(models, make_feed(setup), Rule(1, 16), "test")
    descent.compiles = True
    self_checked(descent)
    assert models.warnings == [
        "Compiling the model failed, so it runs uncompiled, more slowly: no C compiler."
    ]


@needs_gpu
@pytest.mark.parametrize(
    ("kind", "variant"),
    [("mlp", "plain"), ("mlp", "masked")]
    + [("cnn", variant) for variant in ("plain", "masked", "clipped", "adam", "compiled")],
)
def test_a_gpu_path_takes_the_plain_steps(kind, variant, monkeypatch):
    if variant == "compiled":
        monkeypatch.setattr(graph_descent, "COMPILE_FROM_ROWS", 0)
    assert_plain_steps(toy_setup(kind, device="cuda", hidden=(200, 128)), variant, make_descent)


def assert_plain_steps(setup, variant, make_fast):
    group, feed = toy_group(setup), make_feed(setup)
    start = make_stack(setup, group)
    torch.manual_seed(0)
    mask = {name: torch.rand_like(value) < 0.5 for name, value in start.parameters.items()}
    options = {
        "masked": {"mask": mask},
        "clipped": {"clip": 0.1, "frozen_statistics": True},
        "adam": {"optimizer": "adam"},
    }
    rule, plain, fast = Rule(2, 32, **options.get(variant, {})), start.copy(), start.copy()
    descents = Descent(plain, feed, rule, "test"), make_fast(fast, feed, rule, "test")
    for descent in descents:
        for rate in (1e-3, 3e-4):
            descent.epoch(RowSets.of(group.rows, feed.device), label_loss, rate)

    assert type(descents[1]) is not Descent
    assert not fast.warnings
    for index in range(len(group)):
        for name, wanted in plain.tensors.items():
            error = (fast.tensors[name][index] - wanted[index]).float().norm()
            assert error <= 0.25 * (wanted[index] - start.tensors[name][index]).float().norm(), name
    if variant == "masked":
        assert all((fast.tensors[name] == start.tensors[name])[~mask[name]].all() for name in mask)


@needs_gpu
@pytest.mark.parametrize("kind", ["mlp", "cnn"])
def test_the_gpu_reaches_the_cpus_accuracy_and_gives_its_margins(kind):
    cpu, gpu = (toy_setup(kind, device=device, epochs=8, augment=("shift",)) for device in ("cpu", "cuda"))
    group, probes = toy_group(cpu, [150] * 8), np.arange(400)
    weights = train_group(gpu, group).weights
    there, here = (measure_trained(setup, group, weights, probes) for setup in (gpu, cpu))
    np.testing.assert_allclose(there.margins, here.margins, atol=0.03)
    plain = measure_trained(cpu, group, train_group(cpu, group).weights, probes)
    assert there.validation_accuracy.mean() == pytest.approx(plain.validation_accuracy.mean(), abs=0.03)
