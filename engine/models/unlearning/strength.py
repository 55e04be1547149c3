"""Choosing a method's learning rate on pilot models, which are not among the surrogates."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import takewhile

import numpy as np

from ...seeds import generator
from ...study.paths import short_name
from ...study.training import is_user_code
from ...study.unlearning import UnlearnSettings
from ...tasks.base import ACCURACY, Utility
from ..training.architectures import Architecture
from ..training.devices import footprint, in_parts
from ..training.factory import make_stack
from ..training.setup import Group, Setup, Weights, weights_of
from .endpoints import visit_endpoints
from .measuring import Meter
from .method import Context, Method
from .methods import BUILT_IN, find_method
from .outcome import RUINOUS_DROP, Outcome, Strength

STRIDE = 4.0
MOST_STRIDES = 9
BISECTIONS = 4
"""They narrow one stride to 9%."""
NEAR = 0.75
"""The share of the way to the retrained pilots' loss that will do, if half of the rate gets there."""
HARMLESS_DROP = 0.01
NOTABLE_STEPS = 0.1
"""The share of its steps that retraining may lose without a note."""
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
    """`weights` are those of `pilots`, by default `pilot_group(setup)`. Only `auto` reads them.

    The default pilots are also retrained, for `calibrate`. Those of a caller may be too few for that.
    """
    recipe, strength = find_method(method), unlearn.strength_of(method)
    if recipe is BUILT_IN["retrain"]:
        return Strength(None, notes=_lost_steps(setup))
    if recipe.published_rate is None or strength == "published":
        return Strength(recipe.published_rate, notes=recipe.notes)
    if strength != "auto":
        return Strength(strength, notes=recipe.notes)
    if weights is None:
        raise ValueError('strength = "auto" needs the weights of trained pilots')
    group, forget = pilots or pilot_group(setup), setup.split.forget
    honest = unlearn.model_copy(update={"etas": (1.0,)})

    def measured(applied: Method | None, rate: float | None) -> Outcome:
        def work(part: slice) -> Outcome:
            context = Context.of(setup, honest, group.part(part), weights_of(weights, part), rate)
            if applied:
                list(visit_endpoints(context, applied))
            return Meter(setup, context.group, context.feed, forget).read(context.models, forget)

        return Outcome.joined(in_parts(len(group), work))

    unlearned = cache(lambda rate: measured(recipe if rate else None, rate))
    retrained = None if pilots else measured(BUILT_IN["retrain"], None)
    found = calibrate(
        short_name(method), unlearned, recipe.published_rate, retrained, setup.dataset.task.utility
    )
    return replace(found, notes=recipe.notes + found.notes)


def _lost_steps(setup: Setup) -> tuple[str, ...]:
    """With momentum even a short last batch takes nearly a whole step, so losing it can cost accuracy."""
    size, forget = setup.train.batch_size, len(setup.split.forget)
    kept = max(1, round(setup.train.share * len(setup.split.retained)))
    before, after = math.ceil((kept + forget) / size), math.ceil(kept / size)
    if after > (1 - NOTABLE_STEPS) * before:
        return ()
    return (
        f"Retraining takes {1 - after / before:.0%} fewer steps than training: in batches of {size}, an "
        f"epoch has {after} for {kept:,} samples and {before} for {kept + forget:,}. A model that is still "
        "improving ends up worse for that alone, so raise train.epochs or lower train.batch_size.",
    )


def calibrate(
    method: str,
    unlearned: Callable[[float], Outcome],
    start: float,
    retrained: Outcome | None = None,
    utility: Utility = ACCURACY,
) -> Strength:
    """The smallest rate from which D_u looks unseen, else the largest that does little harm.

    `unlearned` gives the pilots after unlearning at a rate, and before it at 0. The target is taken before
    unlearning: measured afterwards, it would run away as the model gets worse.

    One hard sample can carry the mean loss on D_u to the validation samples' at a rate that changes nothing
    else. So the loss must also rise as far as it does in the `retrained` pilots, beyond the rise on unseen
    samples.
    """
    before = unlearned(0.0)
    target = before.forgetting_target()
    if retrained:
        everywhere = float(retrained.unseen_loss.mean() - before.unseen_loss.mean())
        target = max(target, float(retrained.forget_loss.mean()) - everywhere)

    def costs(rate: float, most: float) -> bool:
        return unlearned(rate).diverged or unlearned(rate).harm(before) > most

    def loss(rate: float) -> float:
        return float(unlearned(rate).forget_loss.mean())

    def reaches(rate: float) -> bool:
        return loss(rate) >= target

    def report(rate: float) -> str:
        after = unlearned(rate)
        return (
            f"On {len(after.responses)} pilot models, the rate {rate:.3g} took the loss on the forget set "
            f"from {before.forget_loss.mean():.3g} to {after.forget_loss.mean():.3g} (target: "
            f"{target:.3g}), and {' '.join(after.utility_change(before, utility))}."
        )

    if reaches(0.0):
        reason = (
            "had nothing to forget: the models did no worse on unseen samples than on their training data"
        )
    else:
        # A loss has no ceiling, and a few surrogates' can rise far more than the pilots' did.
        most = RUINOUS_DROP if before.has_utility else RUINOUS_DROP / 2
        rate = _lasting_threshold(reaches, lambda rate: costs(rate, most), start)
        if rate and not costs(rate, most):
            # Where the loss levels off just under the target, the last of the way takes many times the rate.
            start_loss = float(before.forget_loss.mean())
            near = max(before.forgetting_target(), start_loss + NEAR * (target - start_loss))
            least = rate / STRIDE**2
            while near < target and rate > least and loss(rate / 2) >= near:
                rate /= 2
            did = "reached" if reaches(rate) else "levels off near"
            return Strength(rate, notes=(f"{method} {did} its forgetting target. {report(rate)}",))
        reason = "did not reach its forgetting target" + (" without ruining the model" if rate else "")
    low, high = threshold(lambda rate: costs(rate, HARMLESS_DROP), start)
    little = f"a point of {utility.title}" if before.has_utility else "5% in validation loss"
    if low and unlearned(2 * low).diverged:
        # A rate that a few pilots just survive would ruin some of hundreds of surrogates.
        least, low = low / STRIDE**3, low / 2
        while low > least and loss(low / 2) > max(loss(low), loss(0.0)):
            low /= 2
        if reaches(low) and not reaches(0.0):
            return Strength(low, notes=(f"{method} reached its forgetting target. {report(low)}",))
        choice = "the rate that forgot most among those well short of diverging"
    elif low:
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


def _lasting_threshold(
    reaches: Callable[[float], bool], ruins: Callable[[float], bool], start: float
) -> float | None:
    """The smallest rate that reaches or ruins, as do the next two strides above it.

    Under a method that also repairs, the loss on D_u can rise, fall and rise again with the rate.
    """
    rate = None
    for _ in range(MOST_STRIDES):
        _, rate = threshold(lambda rate: reaches(rate) or ruins(rate), start)
        above = takewhile(
            lambda rate: not ruins(rate), (rate, rate * STRIDE, rate * STRIDE**2) if rate else ()
        )
        if not (start := next((higher for higher in above if not reaches(higher)), 0.0)):
            break
    return rate


def try_user_methods(setup: Setup, unlearn: UnlearnSettings) -> None:
    """Each of the user's methods on one untrained model, so that a slip costs seconds, not the training."""
    honest = unlearn.model_copy(update={"etas": (1.0,)})
    for name in filter(is_user_code, unlearn.methods):
        method, group = find_method(name), pilot_group(setup).part(slice(1))
        strength = unlearn.strength_of(name)
        rate = method.published_rate if isinstance(strength, str) else strength
        context = Context.of(setup, honest, group, make_stack(setup, group).weights(), rate)
        list(visit_endpoints(context, method))
