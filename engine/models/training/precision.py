"""Whether a study's networks train in bfloat16 on this CPU. Nothing is timed, so the answer is repeatable."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from ...study.training import Precision
from .devices import has_bfloat16
from .factory import make_descent, make_feed, make_stack
from .feed import Feed
from .module_stack import ModuleStack
from .self_check import self_checked
from .setup import Group, Setup
from .stack import Stack
from .trainer import training_rule

LEAST_STACKED, LEAST_IN_TURN = 4_000, 1_000_000
"""The multiply-adds for one sample from which the products win back the cost of rounding to 16 bits."""
MOST_ROUNDING = 0.05
"""Of a feature, in its standard deviations. bfloat16 would round unscaled years to multiples of 8."""
_SAMPLE = 512


def choose_precision(setup: Setup) -> Precision:
    if not has_bfloat16() or setup.train.private:
        return "float32"
    setup = replace(setup, device="cpu")
    models, feed = make_stack(setup, Group([0], [], "precision")), make_feed(setup)
    if not (_pays(models) and _keeps_inputs(feed)):
        return "float32"
    rule = replace(training_rule(setup.train), precision="bfloat16")
    try:
        self_checked(make_descent(models, feed, rule, "precision"))
    except Exception:  # A user's module may fail in any way. A fault of its own comes up again in float32.
        return "float32"
    return "bfloat16"


def _pays(models: Stack) -> bool:
    """A user's convolutions gain least, because they cannot run channels-last."""
    products = []

    def count(layer: nn.Linear, _inputs: object, output: Tensor) -> None:
        products.append(output[0].numel() * layer.weight[0].numel())

    module = models.module(0).eval()
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d):
            layer.register_forward_hook(count)
    with torch.no_grad():
        module(torch.zeros((2, *models.architecture.shape)))
    in_turn = isinstance(models, ModuleStack) and not (models.architecture.built_in or models.vectorises)
    return sum(products) >= (LEAST_IN_TURN if in_turn else LEAST_STACKED)


def _keeps_inputs(feed: Feed) -> bool:
    inputs = feed.inputs(torch.arange(0, len(feed.labels), -(-len(feed.labels) // _SAMPLE)))
    # An image's pixels are judged together: a corner may be nearly constant, and is no loss.
    inputs = inputs.flatten() if inputs.ndim > 2 else inputs
    exact, rounded = inputs - inputs[0], inputs.bfloat16().float() - inputs[0].bfloat16().float()
    return bool(((rounded - exact).std(0) <= MOST_ROUNDING * exact.std(0)).all())
