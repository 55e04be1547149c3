"""Choosing a method's learning rate on pilot models, which are not among the surrogates."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from ...seeds import generator
from ...study.paths import short_name
from ...study.unlearning import UnlearnSettings
from ..training.architectures import Architecture
from ..training.devices import footprint, in_parts
from ..training.setup import Group, Setup, Weights, weights_of
from .endpoints import visit_endpoints
from .job import Job, find_method
from .measuring import Meter
from .outcome import RUINOUS_DROP, Outcome, Strength
from .search import threshold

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
    def trial(rate: float) -> Outcome:
        def work(part: slice) -> Outcome:
            job = Job.of(setup, honest, group.part(part), weights_of(weights, part), rate)
            if rate:
                list(visit_endpoints(job, recipe))
            return Meter(setup, job.group, job.feed, forget).read(job.models, forget)

        return Outcome.joined(in_parts(len(group), work))

    found = calibrate(short_name(method), trial, recipe.published_rate)
    return replace(found, notes=recipe.notes + found.notes)


def calibrate(method: str, trial: Callable[[float], Outcome], start: float) -> Strength:
    """The smallest rate that makes D_u look unseen, else the largest that does little harm.

    `trial` gives the pilots after unlearning at a rate, and before it at 0. The target is taken before
    unlearning: measured afterwards, it would run away as the model gets worse.
    """
    before = trial(0.0)
    target, accuracy = before.forgetting_target(), before.validation_accuracy.mean()

    def costs(rate: float, most: float) -> bool:
        after = trial(rate)
        return not np.isfinite(after.margins).all() or accuracy - after.validation_accuracy.mean() > most

    def reaches(rate: float) -> bool:
        return bool(trial(rate).forget_loss.mean() >= target)

    def report(rate: float) -> str:
        after = trial(rate)
        return (
            f"On {len(after.margins)} pilot models, the rate {rate:.3g} took the loss on the forget set from "
            f"{before.forget_loss.mean():.3g} to {after.forget_loss.mean():.3g} (target: "
            f"{target:.3g}), and validation accuracy from {accuracy:.3f} to "
            f"{after.validation_accuracy.mean():.3f}."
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
    if low:
        choice = "the largest rate found that costs at most a point of accuracy"
    else:
        choice = "the smallest rate tried, though even that costs more than a point of accuracy"
    rate = low or high or start
    return Strength(rate, warnings=(f"{method} {reason}. It uses {choice}. {report(rate)}",))
