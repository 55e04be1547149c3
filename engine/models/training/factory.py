"""Choosing the fastest stack and descent that suit a model, a rule and a device."""

from collections.abc import Callable

import torch

from .architectures import Architecture
from .bfloat16 import AutocastDescent, ReluDescent
from .cnn_descent import CnnDescent
from .descent import Descent, Rule
from .devices import choose_device, device_warnings, fall_back, precision_warnings
from .feed import Feed
from .graph_descent import GraphDescent
from .mlp_stack import MlpStack
from .module_stack import ModuleStack
from .private import PrivateDescent
from .self_check import self_checked
from .setup import Group, Setup, Weights
from .stack import Stack

FUSED_MOMENTUM = 0.95
"""The fused step keeps its velocity in bfloat16, which would round a slower decay away."""


def make_feed(setup: Setup) -> Feed:
    return Feed(setup, torch.device(choose_device(setup.device)))


def make_stack(setup: Setup, group: Group, weights: Weights | None = None) -> Stack:
    """The group's models on the study's device; untrained, if no `weights` are given."""
    kind = MlpStack if setup.model.kind == "mlp" else ModuleStack
    device = torch.device(choose_device(setup.device))
    models = kind(Architecture.of(setup.model, setup.dataset), group.seeds(setup.seed), device, weights)
    models.warnings += device_warnings(setup.device)
    return models


def make_descent(models: Stack, feed: Feed, rule: Rule, purpose: str) -> Descent:
    if rule.private:
        return PrivateDescent(models, feed, rule, purpose)
    if models.device.type == "cpu" and rule.precision == "bfloat16":
        # No falling back here: the study has checked this path, and all its models must take the same one.
        models.warnings += precision_warnings()
        if models.architecture.settings.kind == "cnn":
            return CnnDescent(models, feed, rule, purpose)
        relu = isinstance(models, MlpStack) and models.architecture.settings.activation == "relu"
        return (ReluDescent if relu else AutocastDescent)(models, feed, rule, purpose)
    fast = _fast_descent(models, rule) if models.device.type == "cuda" else None
    if fast:
        with fall_back("Starting the GPU's fast path", "the plain one is used", models.warnings):
            if torch.cuda.get_device_capability(models.device) < (8, 0):
                raise RuntimeError("this GPU has no bfloat16")
            return self_checked(fast(models, feed, rule, purpose))
    return Descent(models, feed, rule, purpose)


def _fast_descent(models: Stack, rule: Rule) -> Callable[..., Descent] | None:
    if isinstance(models, ModuleStack):
        # A graph's random numbers would come from one stream for all models, not from each one's seed.
        return GraphDescent if models.convolutional and not models.random else None
    plain_sgd = rule.optimizer == "sgd" and rule.clip is None and rule.momentum <= FUSED_MOMENTUM
    return _fused_descent if plain_sgd and models.architecture.settings.activation == "relu" else None


def _fused_descent(models: MlpStack, feed: Feed, rule: Rule, purpose: str) -> Descent:
    from .fused_descent import FusedDescent  # Triton comes only with torch's CUDA builds for Linux.

    return FusedDescent(models, feed, rule, purpose)
