"""The Triton kernels compile for real cards, from the arguments of a real step. That needs no GPU."""

from dataclasses import replace
from unittest.mock import MagicMock, Mock

import pytest
import torch

from engine.models.training.descent import Rule
from engine.models.training.factory import make_feed, make_stack
from engine.models.training.stack import label_loss
from tests.models.training.toys import toy_group, toy_setup

triton = pytest.importorskip("triton")

SHARED_KIB = {80: 99, 90: 227}
"""The most for one block. An A100 has 163, but GeForce cards and the L4 run the same code with 99."""
WIDTH = 256
"""Of every layer: enough for whole tiles, and one width makes the fewest variants to compile."""


@pytest.mark.parametrize("capability", SHARED_KIB)
def test_the_kernels_compile_to_tensor_core_code_that_fits_the_card(capability, monkeypatch):
    from triton.backends.compiler import GPUTarget

    from engine.models.training import fused_descent, mlp_kernels

    card = Mock(get_current_target=lambda: GPUTarget("cuda", capability, 32))
    monkeypatch.setattr(triton.runtime.driver, "_active", card)
    compiled = {}

    def compiling(kernel):
        def launch(*arguments, **options):
            binary = kernel.warmup(*arguments, grid=None, **options)
            compiled[binary.hash] = binary

        return MagicMock(__getitem__=lambda _, grid: launch)

    for name in ("layer_product", "layer_update"):
        monkeypatch.setattr(fused_descent, name, compiling(getattr(mlp_kernels, name)))

    setup = toy_setup(hidden=(WIDTH,))
    wide = {"features": setup.dataset.features.repeat(2, axis=1), "classes": tuple(map(str, range(WIDTH)))}
    setup = replace(setup, dataset=replace(setup.dataset, **wide))
    models, feed = make_stack(setup, toy_group(setup, [5])), make_feed(setup)
    batch = feed.batch(torch.arange(256)[None], torch.ones(1, 256))
    for mask in (None, {name: value > 0 for name, value in models.parameters.items()}):
        fused_descent.FusedDescent(models, feed, Rule(1, mask=mask), "test").step(batch, label_loss, 0.1)

    assert {binary.name for binary in compiled.values()} == {"layer_product", "layer_update"}
    for binary in compiled.values():
        assert binary.metadata.target.arch == capability
        assert binary.asm["cubin"]
        assert ("wgmma" if capability == 90 else "mma.sync") in binary.asm["ptx"]
        assert 0 < binary.metadata.shared <= SHARED_KIB[capability] * 1024
