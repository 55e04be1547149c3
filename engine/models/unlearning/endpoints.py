"""From a group's trained weights to its responses at every η."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from ...arrays import Bools, Ints
from ...errors import UserError
from ...progress import SILENT, Progress
from ...study.unlearning import UnlearnSettings, snapshot_epoch
from ..training.devices import in_parts
from ..training.factory import make_feed, make_stack
from ..training.setup import Group, Setup, Weights, weights_of
from ..training.stack import Stack, Tensors
from .measuring import Meter
from .method import Context, Method
from .methods import find_method
from .outcome import Outcome


def measure_trained(setup: Setup, group: Group, weights: Weights, probes: Ints) -> Outcome:
    """The models as they are, on the data set's rows `probes`."""
    feed = make_feed(setup)

    def measure(part: slice) -> Outcome:
        models = make_stack(setup, group.part(part), weights_of(weights, part))
        return Meter(setup, group.part(part), feed, setup.split.forget).read(models, probes)

    outcome = Outcome.joined(in_parts(len(group), measure))
    if not np.isfinite(outcome.responses).all():
        raise UserError("The trained models give responses that are not finite. Lower train.learning_rate.")
    return outcome


def unlearn_group(
    setup: Setup,
    group: Group,
    weights: Weights,
    unlearn: UnlearnSettings,
    method: str,
    rate: float | None,
    probes: Ints,
    prefix: int,
    forget: Ints | None = None,
    progress: Progress = SILENT,
    covered: Bools | None = None,
) -> dict[float, Outcome]:
    """The honest endpoint (η = 1) on all `probes`, and each other η above 0 on the first `prefix`.

    `forget` is D_u unless a part of it is given, and `covered` says which of it each model unlearns.
    `progress` advances by one for each model.
    """
    recipe = find_method(method)

    def work(part: slice) -> dict[float, Outcome]:
        members = group.part(part)
        context = Context.of(setup, unlearn, members, weights_of(weights, part), rate, forget)
        if covered is not None:
            context = replace(context, covered=covered[part])
        with context.stopwatch.paused():
            meter = Meter(setup, members, context.feed, context.forget_rows)
        outcomes = {}
        for eta in visit_endpoints(context, recipe, lambda share: progress.advance(share * len(members))):
            seconds = context.stopwatch.seconds() if eta == 1 else None
            with context.stopwatch.paused():
                outcome = meter.read(context.models, probes if eta == 1 else probes[:prefix])
            outcomes[eta] = replace(outcome, seconds=seconds)
        for warning in context.models.warnings:
            progress.note(warning)
        return outcomes

    parts = in_parts(len(group), work)
    outcomes = {eta: Outcome.joined([part[eta] for part in parts]) for eta in sorted(parts[0])}
    for eta, outcome in outcomes.items():
        if outcome.diverged:
            remedy = "unlearn.etas" if eta > 1 else "unlearn.strength"
            at_rate = f" and the rate {rate:g}" if rate else ""
            raise UserError(
                f"{method} diverged at η = {eta:g}{at_rate}: some responses are huge or not finite. "
                f"Lower {remedy}."
            )
    return outcomes


def visit_endpoints(
    context: Context, method: Method, advance: Callable[[float], None] = SILENT.advance
) -> Iterator[float]:
    """Yields each η while `context.models` is at its endpoint. `advance` is told shares of the work."""
    etas = [eta for eta in context.settings.etas if eta not in (0, 1)]
    stopped = [eta for eta in etas if eta < 1 and context.settings.dishonesty == "epochs"]
    if method.unlearn:
        due = {snapshot_epoch(eta, context.epochs): eta for eta in stopped}
        for epoch, _ in enumerate(method.unlearn(context), start=1):
            advance(1 / context.epochs)
            if epoch in due:
                yield due[epoch]
    elif method.at_eta:
        for eta in [*stopped, 1.0]:
            context.models.load(context.trained.tensors)
            with context.stopwatch.paused() if eta < 1 else nullcontext():
                method.at_eta(context, eta)
            advance(1 / (len(stopped) + 1))
            if eta < 1:
                yield eta
    yield 1.0
    if scaled := [eta for eta in etas if eta not in stopped]:
        honest = context.models.copy()
        for eta in scaled:
            context.models.load(_interpolated(context.trained, honest, eta))
            yield eta


def _interpolated(trained: Stack, honest: Stack, eta: float) -> Tensors:
    """Eq. 36. Running statistics stop at the honest ones: past them a variance can turn negative."""
    return {
        name: start.lerp(honest.tensors[name], eta if name in trained.trainable else min(eta, 1.0))
        if start.is_floating_point()
        else start
        for name, start in trained.tensors.items()
    }
