"""Time a study's training and unlearning by doing a little of each, on the machine that would do it all."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import psutil

from ....arrays import Ints
from ....models.learner import Group, Learner, Request, Weights
from ....progress import SILENT, Progress
from ....study.paths import short_name
from ..samples import ProbeOrder

ENOUGH_SECONDS = 0.5
"""A trial this long is extrapolated. The next would take about `STRIDE` times as long."""
STRIDE = 4
_HARMLESS_RATE = 1e-9


@dataclass(frozen=True)
class Costs:
    """Times are in seconds for one model; sizes, in bytes."""

    train: float
    unlearn: dict[str, float]
    """By the method's short name, without any responses."""
    answer_prefix: float
    answer_all: float
    pilots: int
    weights: int
    """Of one model."""
    working: int
    """What a group takes on the device."""
    process: int
    """What this process holds with the libraries and the data loaded."""
    on_gpu: bool
    hardware: str


def measure_costs(learner: Learner, _progress: Progress, size: int, order: ProbeOrder) -> Costs:
    study, data = learner.study, learner.data
    models = range(size if learner.stacks() else 1)
    rows, forget = data.membership.retained_rows(models), data.split.forget
    few = replace(
        learner, data=replace(data, split=replace(data.split, validation=data.split.validation[:1]))
    )
    weights: Weights = {}

    def group(share: float) -> Group:
        return Group(models, [np.concatenate([_part(own, share), _part(forget, share)]) for own in rows])

    def train(epochs: int, share: float) -> None:
        warmup = min(study.train.warmup_epochs, epochs)
        short = _with(learner, "train", epochs=epochs, warmup_epochs=warmup, target_accuracy=None)
        weights.update(short.train(group(share), SILENT).weights)

    def unlearn(method: str) -> Callable[[int, float], object]:
        def trial(epochs: int, share: float) -> object:
            part = _part(forget, share)
            request = Request(method, (1.0,), _HARMLESS_RATE, part, part[:1], 1)
            return _with(few, "unlearn", epochs=epochs).unlearn(group(share), weights, request, SILENT)

        return trial

    def answer(probes: Ints) -> Callable[[int, float], object]:
        return lambda _, share: few.respond(group(share), weights, _part(probes, share))

    def timed(trial: Callable[[int, float], object], epochs: int = 1) -> float:
        return extrapolate(trial, epochs, study.train.batch_size / data.train_size) / len(models)

    train(1, 0)
    process = psutil.Process().memory_info().rss
    return Costs(
        train=timed(train, study.train.epochs),
        unlearn={
            short_name(name): timed(unlearn(name), study.unlearn.epochs) for name in study.unlearn.methods
        },
        answer_prefix=timed(answer(order.shortened().rows)),
        answer_all=timed(answer(order.rows)),
        pilots=len(learner.pilots() or ()),
        weights=sum(array[0].nbytes for array in weights.values()),
        working=size * learner.model_bytes(),
        process=process,
        on_gpu=learner.on_gpu(),
        hardware=learner.hardware(),
    )


def extrapolate(trial: Callable[[int, float], object], epochs: int, smallest: float) -> float:
    """The seconds of `trial(epochs, 1)`, from ever longer ones: on more of the rows, then for more epochs."""
    done, share = 1, min(1.0, smallest)
    # Untimed: the first call compiles kernels and fills caches.
    trial(done, share)
    times: list[tuple[float, float]] = []
    while True:
        started = time.perf_counter()
        trial(done, share)
        work, seconds = done * share, time.perf_counter() - started
        if work == epochs:
            return seconds
        # Until the time grows with the work, it is all overhead and says nothing of the slope.
        if times and seconds > max(ENOUGH_SECONDS, 2 * times[0][1]):
            earlier_work, earlier = max(point for point in times if 2 * point[1] < seconds)
            return seconds + (seconds - earlier) / (work - earlier_work) * (epochs - work)
        times.append((work, seconds))
        done, share = (min(epochs, done * STRIDE), 1.0) if share == 1 else (1, min(1.0, share * STRIDE))


def _part(rows: Ints, share: float) -> Ints:
    return rows[: max(2, round(share * len(rows)))]


def _with(learner: Learner, section: str, **keys: object) -> Learner:
    changed = getattr(learner.study, section).model_copy(update=keys)
    return replace(learner, study=learner.study.model_copy(update={section: changed}))
