"""bfloat16 on a CPU. One without the instructions imitates them, so these pass on any."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import unfold

from engine.models.training import bfloat16, cnn_descent, devices, precision
from engine.models.training.descent import Descent, Rule
from engine.models.training.factory import make_descent, make_feed, make_stack
from engine.models.training.precision import choose_precision
from engine.models.training.stack import label_loss
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import measure_trained
from engine.study.privacy import PrivateSettings
from tests.models.training.test_fast_paths import assert_plain_steps
from tests.models.training.toys import toy_group, toy_setup

WIDE = "def own(): return nn.Sequential(nn.Flatten(), nn.Linear(128, 64), nn.ReLU(), {} nn.Linear(64, 4))"
FLOAT32_ONLY = """
class Strict(nn.Module):
    def forward(self, x):
        assert not torch.is_autocast_enabled("cpu")
        return x
"""


@pytest.fixture
def capable(monkeypatch):
    for module in (precision, devices):
        monkeypatch.setattr(module, "has_bfloat16", lambda: True)


@pytest.mark.parametrize(
    ("kind", "variant"),
    [
        ("mlp", "masked"),
        ("mlp", "clipped"),
        ("mlp", "adam"),
        ("cnn", "plain"),
        ("cnn", "masked"),
        ("own", "plain"),
    ],
)
def test_it_takes_the_plain_steps(capable, code, kind, variant):
    def rounding(models, feed, rule, purpose):
        return make_descent(models, feed, replace(rule, precision="bfloat16"), purpose)

    assert_plain_steps(toy_setup(code(WIDE.format("")) if kind == "own" else kind), variant, rounding)


@pytest.mark.parametrize("kind", ["mlp", "own"])
def test_it_rounds_the_products_but_neither_the_weights_nor_the_responses(code, kind):
    plain, fast = (
        toy_setup(code(WIDE.format("")) if kind == "own" else kind, precision=each)
        for each in ("float32", "bfloat16")
    )
    group, probes = toy_group(plain), np.arange(100)
    exact, rounded = (train_group(setup, group).weights for setup in (plain, fast))
    for name, value in rounded.items():
        assert value.dtype == np.float32 and (value.view(np.uint32) % 2**16).any()
        assert not np.array_equal(value, exact[name])
    one, other = (measure_trained(setup, group, rounded, probes) for setup in (plain, fast))
    assert np.array_equal(one.responses, other.responses)
    assert np.abs(one.responses - measure_trained(plain, group, exact, probes).responses).mean() < 0.05


@pytest.mark.parametrize("sides", [(8, 8), (7, 10), (4, 5), (1, 1)])
def test_the_cnns_patches_and_their_gradient_are_torchs(sides):
    torch.manual_seed(0)
    before = torch.randn(3, *sides, 5, requires_grad=True)
    wanted = unfold(before.relu().movedim(-1, 0), 3, padding=1, stride=2).movedim(0, -1)
    images, error = before.detach().relu(), torch.randn(wanted.shape)
    patches = cnn_descent._patches(images)
    assert torch.equal(patches.view(wanted.shape), wanted)
    (gradient,) = torch.autograd.grad(wanted, before, error)
    torch.testing.assert_close(cnn_descent._before_relu(error.view_as(patches), images), gradient)


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("sides", [(16, 16), (9, 14)])
def test_the_cnn_has_the_plain_gradients_and_statistics(sides, frozen):
    setup = toy_setup("cnn")
    images = np.random.default_rng(0).integers(256, size=(400, 2, *sides), dtype=np.uint8)
    setup = replace(setup, dataset=replace(setup.dataset, features=images))
    feed, plain = make_feed(setup), make_stack(setup, toy_group(setup))
    fast, rule = plain.copy(), Rule(1, frozen_statistics=frozen)
    batch = feed.batch(torch.arange(300).view(3, 100), torch.full((3, 100), 0.01))
    wanted = Descent(plain, feed, rule, "test").gradients(batch, label_loss)
    found = cnn_descent.CnnDescent(fast, feed, rule, "test").gradients(batch, label_loss)
    assert list(found) == list(wanted)
    for name, exact in wanted.items():
        assert (found[name] - exact).norm() < 0.2 * exact.norm(), name
    torch.testing.assert_close(fast.tensors, plain.tensors, atol=1e-3, rtol=0)


def test_it_is_chosen_where_it_pays_and_is_safe(capable, code, monkeypatch):
    wide = toy_setup(hidden=(64,))
    assert choose_precision(wide) == choose_precision(toy_setup(code(WIDE.format("")))) == "bfloat16"
    table = replace(wide.dataset, features=wide.dataset.features.reshape(400, -1).astype(np.float32))
    assert choose_precision(replace(wide, dataset=table)) == "bfloat16"
    table.features[:, 0] += 64 * 2019
    refused = {
        "too small": toy_setup(hidden=(8,)),
        "too small to run in turn": toy_setup(code(WIDE.format("nn.Dropout(),"), "dropout.py")),
        "private": toy_setup(hidden=(64,), private=PrivateSettings(epsilon=8)),
        "an unscaled year": replace(wide, dataset=table),
        "the module fails": toy_setup(code(FLOAT32_ONLY + WIDE.format("Strict(),"), "strict.py")),
    }
    assert {why: choose_precision(setup) for why, setup in refused.items()} == dict.fromkeys(
        refused, "float32"
    )
    monkeypatch.setattr(bfloat16, "logit_gradient", lambda logits, *_: 0 * logits)
    assert choose_precision(wide) == "float32"


def test_a_cpu_without_it_chooses_float32_and_warns_if_it_must_imitate(monkeypatch):
    monkeypatch.setattr(devices.torch.cpu, "get_capabilities", lambda: {"avx2": True}, raising=False)
    setup = toy_setup(hidden=(64,), precision="bfloat16", epochs=1)
    assert choose_precision(setup) == "float32"
    (warning,) = train_group(setup, toy_group(setup)).warnings
    assert "train.precision=float32" in warning
