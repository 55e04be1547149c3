"""The `train` and `unlearn` stages: run the tasks for whichever checkpoints are missing."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial

from ...files import atomic
from ...models.unlearning.outcome import Strength
from ...progress import Progress
from ...study.paths import short_name
from . import tasks
from .contents import read_strength, read_weights
from .executor import Executor, Task
from .plan import Part, Plan
from .roster import kept

Work = tuple[Part, Callable[[range], Task]]


@dataclass(frozen=True)
class Computation:
    plan: Plan
    executor: Executor
    progress: Progress
    group_size: int

    def train(self) -> None:
        work = (self.plan.trained(), lambda models: Task(tasks.train, (models,), len(models)))
        self._fill("Training surrogates", [work])

    def unlearn(self) -> None:
        plan, settings = self.plan, self.plan.study.unlearn
        answering = partial(self._on_weights, tasks.answer, (plan.subset_order.rows,))
        self._fill("Recording responses", [(plan.answered(), answering)])
        for method in settings.methods:
            arguments = (method, settings.etas, self._strength(method).rate, plan.order)
            work = (plan.unlearned(method), partial(self._on_weights, tasks.unlearn, arguments))
            self._fill(f"Unlearning with {short_name(method)}", [work])

        method, eta = plan.subset_endpoint
        shared = (method, (eta,), self._strength(method).rate)
        self._fill(
            "Unlearning subsets of the forget set",
            [
                (part, partial(self._on_weights, tasks.unlearn, (*shared, plan.subset_order, subset.rows)))
                for subset, part in plan.subsets()
            ],
        )

    def _on_weights(
        self, function: Callable[..., object], arguments: tuple[object, ...], models: range
    ) -> Task:
        weights = read_weights(self.plan.trained().series, models)
        return Task(function, (models, weights, *arguments), len(models))

    def _strength(self, method: str) -> Strength:
        path = self.plan.layout.strength(method)
        strength = read_strength(path)
        if strength is None:
            pilots = None
            if self.plan.study.unlearn.strength == "auto":
                self.progress.start(f"Calibrating {short_name(method)}", 1)
                pilots = kept(self.plan.layout.pilots(), lambda: self.executor.call(tasks.train_pilots))
            strength = self.executor.call(tasks.calibrate, method, pilots)
            if pilots is not None:
                self.progress.advance()
            with atomic(path) as partial_file:
                partial_file.write_text(json.dumps(asdict(strength)), encoding="utf-8")
        return strength

    def _fill(self, stage: str, work: Sequence[Work]) -> None:
        total, left = sum(part.models for part, _ in work), sum(part.left() for part, _ in work)
        if not left:
            return
        self.progress.start(stage, total, total - left)
        size = min(self.group_size, math.ceil(left / self.executor.workers))
        pending = (
            ((part, models), task(models)) for part, task in work for models in groups(part.missing(), size)
        )
        for (part, models), checkpoint in self.executor.run(pending, self.progress):
            part.series.save(models, checkpoint)


def groups(runs: Sequence[range], size: int) -> Iterator[range]:
    for run in runs:
        for start in range(0, len(run), size):
            yield run[start : start + size]
