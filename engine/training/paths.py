"""Choosing the fastest stack and descent that suit a model, a rule and a device."""

import torch

from .architectures import Architecture
from .descent import Descent
from .devices import choose_device
from .feed import Feed
from .mlp_stack import MlpStack
from .module_stack import ModuleStack
from .setup import Group, Setup, Weights
from .stack import Stack
from .update import Rule


def make_feed(setup: Setup) -> Feed:
    return Feed(setup, torch.device(choose_device(setup.device)))


def make_stack(setup: Setup, group: Group, weights: Weights | None = None) -> Stack:
    """The group's models on the study's device; untrained, if no `weights` are given."""
    kind = MlpStack if setup.model.kind == "mlp" else ModuleStack
    device = torch.device(choose_device(setup.device))
    return kind(Architecture.of(setup.model, setup.dataset), group.seeds(setup.seed), device, weights)


def make_descent(models: Stack, feed: Feed, rule: Rule, purpose: str) -> Descent:
    return Descent(models, feed, rule, purpose)
