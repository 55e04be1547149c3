"""Choosing a method's learning rate on pilot models, which are not among the surrogates."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from ...seeds import generator
from ...study.paths import short_name
from ...study.training import is_user_code
from ...study.unlearning import UnlearnSettings
from ..training.architectures import Architecture
from ..training.devices import footprint, in_parts
from ..training.factory import make_stack
from ..training.setup import Group, Setup, Weights, weights_of
from .endpoints import visit_endpoints
from .measuring import Meter
from .method import Context
from .methods import find_method
from .outcome import RUINOUS_DROP, Outcome, Strength

STRIDE = 4.0
MOST_STRIDES = 9
BISECTIONS = 4
"""They narrow one stride to 9%."""
HARMLESS_DROP = 0.01
SMALL_MODEL_BYTES = 2**16
"""Of layer outputs for one sample. Up to here eight pilots cost little; above it two must do."""


def pilot_group(setup: Setup) -> Group:
    """Models trained like the surrogates, on their own random shares of the retained pool."""
    split = setup.split
    count = 8 if footprint(Architecture.of(setup.model, setup.dataset))[1] <= SMALL_MODEL_BYTES else 2
    size = max(1, round(setup.train.share * len(split.retained)))
    shares = [generator(setup.seed, "pilot", index).permutation(split.retained) for index in range(count)]
    return Group(range(count), [np.concatenate([rows[:size], split.forget]) for rows in shares], "pilot")


def choose_strength(
    setup: Setup, unlearn: UnlearnSettings, method: str, weights: Weights | None, pilots: Group | None = None
) -> Strength:
    """`weights` are those of `pilots`, by default `pilot_group(setup)`. Only `auto` reads them."""
    recipe = find_method(method)
    if recipe.published_rate is None or unlearn.strength == "published":
        return Strength(recipe.published_rate, notes=recipe.notes)
    if unlearn.strength != "auto":
        return Strength(unlearn.strength, notes=recipe.notes)
    if weights is None:
        raise ValueError('strength = "auto" needs the weights of trained pilots')
    group, forget = pilots or pilot_group(setup), setup.split.forget
    honest = unlearn.model_copy(update={"etas": (1.0,)})

    @cache
    def unlearned(rate: float) -> Outcome:
        def work(part: slice) -> Outcome:
            context = Context.of(setup, honest, group.part(part), weights_of(weights, part), rate)
            if rate:
                list(visit_endpoints(context, recipe))
            return Meter(setup, context.group, context.feed, forget).read(context.models, forget)

        return Outcome.joined(in_parts(len(group), work))

    found = calibrate(short_name(method), unlearned, recipe.published_rate)
    return replace(found, notes=recipe.notes + found.notes)


def calibrate(method: str, unlearned: Callable[[float], Outcome], start: float) -> Strength:
    """The smallest rate that makes D_u look unseen, else the largest that does little harm.

    `unlearned` gives the pilots after unlearning at a rate, and before it at 0. The target is taken before
    unlearning: measured afterwards, it would run away as the model gets worse.
    """
    before = unlearned(0.0)
    target = before.forgetting_target()

    def costs(rate: float, most: float) -> bool:
        after = unlearned(rate)
        return not np.isfinite(after.margins).all() or after.harm(before) > most

    def reaches(rate: float) -> bool:
        return bool(unlearned(rate).forget_loss.mean() >= target)

    def report(rate: float) -> str:
        after = unlearned(rate)
        return (
            f"On {len(after.margins)} pilot models, the rate {rate:.3g} took the loss on the forget set from "
            f"{before.forget_loss.mean():.3g} to {after.forget_loss.mean():.3g} (target: "
            f"{target:.3g}), and {' '.join(after.utility_change(before))}."
        )

    if reaches(0.0):
        reason = (
            "had nothing to forget: the models did no worse on unseen samples than on their training data"
        )
    else:
        _, rate = threshold(lambda rate: reaches(rate) or costs(rate, RUINOUS_DROP), start)
        if rate and not costs(rate, RUINOUS_DROP):
            return Strength(rate, notes=(f"{method} reached its forgetting target. {report(rate)}",))
        reason = "did not reach its forgetting target" + (" without ruining the model" if rate else "")
    low, high = threshold(lambda rate: costs(rate, HARMLESS_DROP), start)
    little = "a point of accuracy" if before.classifies else "5% in validation loss"
    if low:
        choice = f"the largest rate found that costs at most {little}"
    else:
        choice = f"the smallest rate tried, though even that costs more than {little}"
    rate = low or high or start
    return Strength(rate, warnings=(f"{method} {reason}. It uses {choice}. {report(rate)}",))


def threshold(holds: Callable[[float], bool], start: float) -> tuple[float | None, float | None]:
    """A rate at which `holds` is false, and one just above at which it is true.

    Either is None if there is no such rate within reach of `start`; the other is then the last one tried.
    """
    downward = holds(start)
    near = start
    for _ in range(MOST_STRIDES):
        far = near / STRIDE if downward else near * STRIDE
        if holds(far) != downward:
            break
        near = far
    else:
        return (None, near) if downward else (near, None)
    low, high = sorted((near, far))
    for _ in range(BISECTIONS):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return low, high


def try_user_methods(setup: Setup, unlearn: UnlearnSettings) -> None:
    """Each of the user's methods on one untrained model, so that a slip costs seconds, not the training."""
    honest = unlearn.model_copy(update={"etas": (1.0,)})
    for name in filter(is_user_code, unlearn.methods):
        method, group = find_method(name), pilot_group(setup).part(slice(1))
        rate = method.published_rate if isinstance(unlearn.strength, str) else unlearn.strength
        context = Context.of(setup, honest, group, make_stack(setup, group).weights(), rate)
        list(visit_endpoints(context, method))
