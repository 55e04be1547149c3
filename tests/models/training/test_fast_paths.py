import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from engine.errors import UserError
from engine.models.torch_flags import flag
from engine.models.training import devices, factory, graph_descent
from engine.models.training.descent import Descent, Rule
from engine.models.training.devices import choose_device
from engine.models.training.factory import make_descent, make_feed, make_stack
from engine.models.training.feed import RowSets
from engine.models.training.graph_descent import GraphDescent
from engine.models.training.module_stack import ModuleStack
from engine.models.training.self_check import self_checked
from engine.models.training.stack import label_loss
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import measure_trained
from tests.models.training.imitation import imitate_cuda
from tests.models.training.pretend_gpu import pretend_gpu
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


def test_auto_passes_over_a_card_that_torch_has_no_kernels_for(monkeypatch):
    def ones(*shape, device=None, real=torch.ones):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore.")
        return real(*shape, device=device)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(devices, "_kernel_problem", devices._kernel_problem.__wrapped__)
    setup = toy_setup(device="auto")
    models = make_stack(setup, toy_group(setup))
    assert models.device.type == "cpu"
    assert "no kernel image" in models.warnings[0]
    with pytest.raises(UserError, match=r"no kernel image.*Install a build.*--device cpu"):
        choose_device("cuda")


@pytest.mark.skipif(torch.__version__ < "2.9", reason="fp32_precision came with torch 2.9")
def test_the_fast_paths_run_after_the_caller_has_set_fp32_precision(monkeypatch):
    imitate_cuda(monkeypatch)
    mlp, cnn = toy_setup(device="cuda", epochs=1), toy_setup("cnn")
    with flag(torch.backends.cuda.matmul, "fp32_precision", "tf32"):
        with pretend_gpu():
            train_group(mlp, toy_group(mlp, [5]))
        assert torch.backends.cuda.matmul.fp32_precision == "tf32"
    with flag(torch.backends.cudnn.conv, "fp32_precision", "ieee"):
        self_checked(GraphDescent(make_stack(cnn, toy_group(cnn, [5])), make_feed(cnn), Rule(1, 16), "test"))


class Bfloat16(Descent):
    def gradients(self, batch, loss):
        with torch.autocast("cpu", torch.bfloat16):
            return super().gradients(batch, loss)


class TooFast(Bfloat16):
    def step(self, batch, loss, rate):
        super().step(batch, loss, 1.6 * rate)


class Uphill(Bfloat16):
    def step(self, batch, loss, rate):
        super().step(batch, loss, -rate)


class NoMomentum(Bfloat16):
    def step(self, batch, loss, rate):
        for velocity in self.state():
            velocity.zero_()
        super().step(batch, loss, rate)


class TwoLostLayers(Bfloat16):
    def gradients(self, batch, loss):
        found = super().gradients(batch, loss)
        return {name: value * (not name.startswith(("1.", "4."))) for name, value in found.items()}


class OneLostModel(Bfloat16):
    def gradients(self, batch, loss):
        found = super().gradients(batch, loss)
        for value in found.values():
            value[-1] = 0
        return found


@pytest.mark.parametrize("fault", [TooFast, Uphill, NoMomentum, TwoLostLayers, OneLostModel])
def test_the_self_check_refuses_a_faulty_path_and_leaves_the_models_alone(fault):
    setup = toy_setup("cnn")
    models = make_stack(setup, toy_group(setup, [5] * 4))
    before = models.copy()
    with pytest.raises(ArithmeticError, match=r"it moves .* the plain path"):
        self_checked(fault(models, make_feed(setup), Rule(1, 32), "test"))
    assert all(torch.equal(value, before.tensors[name]) for name, value in models.tensors.items())


BIAS_UNDER_BATCH_NORM = """
def own(): return nn.Sequential(nn.Conv2d(2, 16, 8), nn.BatchNorm2d(16), nn.Flatten(), nn.Linear(16, 4))
"""


@pytest.mark.parametrize(("kind", "optimizer"), [("cnn", "sgd"), ("resnet18", "sgd"), ("own", "adam")])
def test_the_self_check_accepts_bfloat16s_rounding(code, kind, optimizer):
    setup = toy_setup(code(BIAS_UNDER_BATCH_NORM) if kind == "own" else kind)
    models = make_stack(setup, toy_group(setup, [5]))
    descent = self_checked(Bfloat16(models, make_feed(setup), Rule(1, 16, optimizer), "test"))
    assert not any(value.any() for value in descent.state())


BRANCHING = """
class own(nn.Conv2d):
    def __init__(self): super().__init__(2, 4, 8)
    def forward(self, x): return super().forward(x if x.isfinite().all() else 0 * x).flatten(1)
"""


@pytest.mark.filterwarnings("ignore:CUDA is not available")
def test_a_spoilt_capture_leaves_nothing_capturing_and_the_plain_path_runs(code, monkeypatch):
    card, setup = imitate_cuda(monkeypatch), toy_setup(code(BRANCHING), device="cuda", epochs=1)
    generators = torch.cuda.default_generators
    with pretend_gpu(capability=(9, 0)), flag(torch.cuda, "default_generators", generators):
        monkeypatch.setattr(ModuleStack, "_generator", torch.default_generator)
        (warning,) = train_group(setup, toy_group(setup, [5])).warnings
    assert "the plain one is used" in warning
    assert not card.capturing_pools
    assert not card.generator_capturing


@needs_gpu
def test_after_a_spoilt_capture_a_real_card_frees_memory_draws_numbers_and_captures_again(code):
    branching, cnn = (toy_setup(kind, device="cuda", epochs=1) for kind in (code(BRANCHING), "cnn"))
    (warning,) = train_group(branching, toy_group(branching)).warnings
    assert "the plain one is used" in warning
    torch.cuda.empty_cache()
    assert torch.rand(9, device="cuda").std() > 0
    assert not train_group(cnn, toy_group(cnn)).warnings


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
    np.testing.assert_allclose(there.responses, here.responses, atol=0.03)
    plain = measure_trained(cpu, group, train_group(cpu, group).weights, probes)
    assert there.validation_utility.mean() == pytest.approx(plain.validation_utility.mean(), abs=0.03)
