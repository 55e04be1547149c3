"""For a dry run: time each stage by doing a little of it, and multiply."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import psutil

from ...arrays import Ints
from ...audit.batches import BATCH
from ...audit.cube import TRAINED, Cube, Endpoint, Probes, Secrets
from ...audit.curves import CURVE_DECOYS
from ...audit.guide import Guide
from ...audit.listed import read_listed
from ...audit.protocols import draw_orders
from ...audit.tables import audit
from ...data.membership import balanced_columns
from ...models.learner import Group, Learner, Request, Weights
from ...progress import SILENT, Progress
from ...seeds import generator
from ...study.paths import short_name
from ...study.training import BLOCK
from .plan import Plan
from .samples import ProbeOrder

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
    answer: float
    """To one probe."""
    pilots: int
    weights: int
    """Of one model."""
    group_size: int
    working: int
    """What a group takes of the main memory."""
    gpu_memory: int
    process: int
    """What this process holds with the libraries and the data loaded."""
    hardware: str


def measure_costs(learner: Learner, _progress: Progress, size: int, order: ProbeOrder) -> Costs:
    study, data = learner.study, learner.data
    models = range(size if learner.stacks() else 1)
    rows, forget = data.membership.retained_rows(models), data.split.forget
    few = replace(
        learner, data=replace(data, split=replace(data.split, validation=data.split.validation[:1]))
    )
    weights: Weights = {}
    # A model that cannot be saved is fitted whole, on all its rows, and once more for each η.
    etas = (1.0,) if learner.checkpointed else study.unlearn.etas
    smallest = study.train.batch_size / data.train_size if learner.checkpointed else 1

    def group(share: float) -> Group:
        return Group(models, [np.concatenate([_part(own, share), _part(forget, share)]) for own in rows])

    def train(epochs: int, share: float) -> None:
        warmup = min(study.train.warmup_epochs, epochs)
        short = _with(learner, "train", epochs=epochs, warmup_epochs=warmup, target_accuracy=None)
        weights.update(short.train(group(share), SILENT).weights)

    def unlearn(method: str) -> Callable[[int, float], object]:
        def trial(epochs: int, share: float) -> object:
            part = _part(forget, share)
            request = Request(method, etas, _HARMLESS_RATE, part, part[:1], 1)
            return _with(few, "unlearn", epochs=epochs).unlearn(group(share), weights, request, SILENT)

        return trial

    def answer(_epochs: int, share: float) -> object:
        return few.respond(group(share), weights, _part(order.rows, share))

    def timed(trial: Callable[[int, float], object], epochs: int = 1) -> float:
        return extrapolate(trial, epochs if learner.checkpointed else 1, smallest) / len(models)

    train(1, 0 if learner.checkpointed else 1)
    process = psutil.Process().memory_info().rss
    saved = sum(array[0].nbytes for array in weights.values()) if learner.checkpointed else 0
    return Costs(
        train=timed(train, study.train.epochs),
        unlearn={
            short_name(name): timed(unlearn(name), study.unlearn.epochs) for name in study.unlearn.methods
        },
        answer=timed(answer) / len(order.rows),
        pilots=len(learner.pilots() or ()),
        weights=saved,
        group_size=size,
        working=size * (2 * saved if learner.on_gpu() else learner.model_bytes()),
        gpu_memory=size * learner.model_bytes() * learner.on_gpu(),
        process=process,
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


class _Laps(Progress):
    def __init__(self) -> None:
        self.marks = [time.perf_counter()]

    def advance(self, units: float = 1) -> None:
        self.marks.append(time.perf_counter())


def audit_seconds(plan: Plan, guided: bool) -> float:
    """From a real audit of one method on made-up responses. Its time is linear in the columns scored."""
    study, cube = plan.study, _made_up(plan, guided)
    listed = read_listed(study.audit, plan.models).ids
    fixed = None if listed is None else np.resize(cube.probes.ids, len(listed))
    # On noise any auditor may win; on real responses the guided one usually does.
    settings = study.audit.model_copy(update={"decoys": BATCH} | ({"auditor": "guided"} if guided else {}))
    orders, laps = draw_orders(cube, settings, study.seed, fixed)[0], _Laps()
    audit(cube, settings, study.seed, orders, progress=laps)
    curves, leakage = np.diff(laps.marks).reshape(-1, 2).sum(0)
    tracked = (len(plan.order.tracked) + CURVE_DECOYS) / (BATCH + CURVE_DECOYS)
    # A secret is scored on all models and on both halves. A decoy is scored once, or shares guided scores.
    decoy = 0.1 if guided else 0.5
    every = (len(plan.samples.secret_ids) + decoy * study.audit.decoys) / (1 + decoy) / BATCH
    return float(curves * tracked + leakage * every) * len(study.unlearn.methods)


def _made_up(plan: Plan, guided: bool) -> Cube:
    study, samples, random = plan.study, plan.samples, generator(0, "trial")
    models, shared = study.train.models, len(samples.validation) + len(samples.forget)
    counts = [len(samples.validation), len(samples.forget), BATCH]
    probes = Probes(
        np.arange(shared + BATCH).astype(str), np.repeat(["validation", "forget", "retained"], counts)
    )
    secrets = Secrets(probes.ids[shared:], shared + np.arange(BATCH), np.arange(BATCH))
    nearest = random.integers(counts[0], size=(BATCH, min(counts[0], study.audit.max_budget)))
    endpoints = [TRAINED, *(Endpoint("trial", eta) for eta in {*study.unlearn.etas, 1.0} if eta)]
    return Cube(
        {endpoint: random.standard_normal((models, shared + BATCH), np.float32) for endpoint in endpoints},
        probes,
        np.vstack([balanced_columns(random, BATCH, BLOCK // 2) for _ in range(models // BLOCK)]),
        replace(secrets, neighbours=nearest),
        study.unlearn.etas,
        BLOCK,
        guide=Guide.of(random.standard_normal((BATCH, shared)), np.ones(BATCH)) if guided else None,
    )
