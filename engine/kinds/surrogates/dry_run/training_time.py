"""Time a study's training and unlearning by doing a little of each, on the machine that would do it all."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import psutil

from ....arrays import Ints
from ....models.training import devices
from ....models.training.setup import Group, Setup, Weights
from ....models.training.trainer import train_group
from ....models.unlearning.endpoints import measure_trained, unlearn_group
from ....models.unlearning.strength import pilot_group
from ....progress import Progress
from ....study.paths import short_name
from ..executor import Context
from ..probes import ProbeOrder
from ..tasks import setup_of

ENOUGH_SECONDS = 0.5
"""A trial this long is extrapolated. The next would take about `STRIDE` times as long."""
STRIDE = 4
_HARMLESS_RATE = 1e-9


@dataclass(frozen=True)
class Rehearsal:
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
    device: str
    hardware: str


def rehearse(context: Context, _progress: Progress, size: int, order: ProbeOrder) -> Rehearsal:
    study, whole = context.study, setup_of(context)
    device = devices.choose_device(context.device)
    # Stacking gains a convolutional model nothing on a CPU, and a whole group of them would take minutes.
    models = range(1 if device == "cpu" and study.model.kind != "mlp" else size)
    rows, forget = context.data.membership.retained_rows(models), whole.split.forget
    few = replace(whole, split=replace(whole.split, validation=whole.split.validation[:1]))
    kept: Weights = {}

    def group(share: float) -> Group:
        return Group(models, [np.concatenate([_part(own, share), _part(forget, share)]) for own in rows])

    def train(epochs: int, share: float) -> None:
        kept.update(train_group(_trained_for(whole, epochs), group(share)).weights)

    def unlearn(method: str) -> Callable[[int, float], object]:
        def trial(epochs: int, share: float) -> object:
            settings = study.unlearn.model_copy(update={"epochs": epochs, "etas": (1.0,)})
            part = _part(forget, share)
            return unlearn_group(few, group(share), kept, settings, method, _HARMLESS_RATE, part[:1], 1, part)

        return trial

    def answer(probes: Ints) -> Callable[[int, float], object]:
        return lambda _, share: measure_trained(few, group(share), kept, _part(probes, share))

    def timed(trial: Callable[[int, float], object], epochs: int = 1) -> float:
        return extrapolate(trial, epochs, study.train.batch_size / context.data.train_size) / len(models)

    train(1, 0)
    process = psutil.Process().memory_info().rss
    return Rehearsal(
        train=timed(train, study.train.epochs),
        unlearn={
            short_name(name): timed(unlearn(name), study.unlearn.epochs) for name in study.unlearn.methods
        },
        answer_prefix=timed(answer(order.rows[: order.prefix])),
        answer_all=timed(answer(order.rows)),
        pilots=len(pilot_group(whole)),
        weights=sum(array[0].nbytes for array in kept.values()),
        working=size * devices.model_bytes(whole),
        process=process,
        device=device,
        hardware=devices.describe_hardware(device),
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


def _trained_for(setup: Setup, epochs: int) -> Setup:
    changes = {
        "epochs": epochs,
        "warmup_epochs": min(setup.train.warmup_epochs, epochs),
        "target_accuracy": None,
    }
    return replace(setup, train=setup.train.model_copy(update=changes))
