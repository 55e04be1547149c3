"""The pieces of work that an executor runs: all of the runner that needs torch."""

import time

from ...arrays import Ints
from ...models.training import devices
from ...models.training.setup import Group, Setup, Weights
from ...models.training.trainer import train_group
from ...models.unlearning.endpoints import measure_trained, unlearn_group
from ...models.unlearning.outcome import Strength
from ...models.unlearning.strength import choose_strength, pilot_group, try_user_methods
from ...progress import Progress
from ...study.paths import short_name
from ...workfolder.checkpoints import Arrays, Checkpoint, Facts
from .contents import pack_outcomes, pack_trained
from .executor import Context
from .probes import ProbeOrder


def check(context: Context, _progress: Progress) -> int:
    """Fail if the device, the model or a method is unusable; else say how many models fit at once."""
    try_user_methods(setup_of(context), context.study.unlearn)
    return devices.group_size(setup_of(context))


def train(context: Context, progress: Progress, models: range) -> Checkpoint:
    started = time.perf_counter()
    trained = train_group(setup_of(context), _group(context, models), progress)
    arrays = pack_trained(trained.weights, context.data.membership.bits(models))
    return _checkpoint(context, arrays, started, trained.warnings)


def train_pilots(context: Context, _progress: Progress) -> Weights:
    setup = setup_of(context)
    return train_group(setup, pilot_group(setup)).weights


def calibrate(context: Context, _progress: Progress, method: str, pilots: Weights | None) -> Strength:
    return choose_strength(setup_of(context), context.study.unlearn, _located(context, method), pilots)


def answer(context: Context, progress: Progress, models: range, weights: Weights, rows: Ints) -> Checkpoint:
    started = time.perf_counter()
    outcomes = {0.0: measure_trained(setup_of(context), _group(context, models), weights, rows)}
    progress.advance(len(models))
    return _checkpoint(context, pack_outcomes(outcomes), started)


def unlearn(
    context: Context,
    progress: Progress,
    models: range,
    weights: Weights,
    method: str,
    etas: tuple[float, ...],
    rate: float | None,
    order: ProbeOrder,
    forget: Ints | None = None,
) -> Checkpoint:
    started = time.perf_counter()
    setup, group = setup_of(context), _group(context, models)
    settings, method = context.study.unlearn.model_copy(update={"etas": etas}), _located(context, method)
    outcomes = unlearn_group(
        setup, group, weights, settings, method, rate, order.rows, order.prefix, forget, progress=progress
    )
    return _checkpoint(context, pack_outcomes(outcomes), started)


def _located(context: Context, method: str) -> str:
    """A user's method may lie elsewhere on the machine that does the work."""
    return next(name for name in context.study.unlearn.methods if short_name(name) == short_name(method))


def setup_of(context: Context) -> Setup:
    study, data = context.study, context.data
    return Setup(data.dataset, data.split, study.model, study.train, study.seed, context.device)


def _group(context: Context, models: range) -> Group:
    return Group(models, list(context.data.training_rows(models)))


def _checkpoint(
    context: Context, arrays: Arrays, started: float, warnings: tuple[str, ...] = ()
) -> Checkpoint:
    hardware = devices.describe_hardware(devices.choose_device(context.device))
    return Checkpoint(arrays, Facts(time.perf_counter() - started, hardware, warnings))
