"""The `train` and `unlearn` stages: run the calls for whichever checkpoints are missing."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ...models.learner import Request, Strength
from ...progress import Progress
from ...study.paths import short_name
from ...workfolder.checkpoints import Checkpoint, Gap, Part, cached_arrays, fill
from . import calls, guide
from .calls import Call, Executor
from .checkpoint_format import read_strength, read_weights, write_strength
from .plan import Plan

Questions = Mapping[Part, calls.Question]


@dataclass(frozen=True)
class Stages:
    plan: Plan
    executor: Executor
    progress: Progress
    group_size: int

    def until_trained(self) -> None:
        """Models that cannot be saved must do all their unlearning now."""
        steps = () if self.executor.learner.checkpointed else self._unlearning()
        questions = {part: question for _, step in steps for part, question in step.items()}
        stage = "Training reference models" if self.plan.layout.references else "Training surrogates"
        self._fill(stage, [self.plan.trained(), *questions], questions)
        if self.plan.lacks_guide():
            self.progress.start("Computing the guide", 1)
            cached_arrays(self.plan.layout.guide(), lambda: self.executor.call(guide.compute))
            self.progress.advance()

    def until_unlearned(self) -> None:
        if self.executor.learner.checkpointed:
            for stage, questions in self._unlearning():
                self._fill(
                    stage + " (reference models)" * self.plan.layout.references, list(questions), questions
                )
        else:
            self.until_trained()

    def _unlearning(self) -> Iterator[tuple[str, Questions]]:
        plan, order, etas = self.plan, self.plan.order, self.plan.study.unlearn.etas
        yield "Recording responses", {plan.trained_responses(): order.shortened().rows}
        for method in plan.study.unlearn.methods:
            rate = self._strength(method).rate
            request = Request(method, etas, rate, plan.samples.forget, order.rows, order.prefix)
            if not plan.layout.references:
                request = replace(request, relearn=len(plan.samples.validation) + len(plan.samples.forget))
            yield f"Unlearning with {short_name(method)}", {plan.unlearned(method): request}
            if part := plan.skipping().get(method):
                shared = plan.shared
                request = Request(method, (), rate, plan.samples.forget, shared.rows, shared.prefix, True)
                yield f"Skipping people with {short_name(method)}", {part: request}
        method, eta = plan.subset_endpoint
        rate, probes = self._strength(method).rate, order.shortened().rows
        subsets = {
            part: Request(method, (eta,), rate, subset.rows, probes, order.prefix)
            for subset, part in plan.subsets()
        }
        yield "Unlearning subsets of the forget set", subsets

    def _strength(self, method: str) -> Strength:
        layout, call = self.plan.layout, self.executor.call
        strength = read_strength(layout.strength(method))
        if strength is None:
            pilots = None
            automatic = self.plan.study.unlearn.strength_of(method) == "auto"
            if automatic and (group := self.executor.learner.pilots()):
                self.progress.start(f"Calibrating {short_name(method)}", 1)
                pilots = cached_arrays(layout.pilots(), lambda: call(calls.train_pilots, group))
            strength = call(calls.calibrate, method, pilots)
            if pilots is not None:
                self.progress.advance()
            write_strength(layout.strength(method), strength)
        return strength

    def _fill(self, stage: str, parts: Sequence[Part], questions: Questions) -> None:
        trained = self.plan.trained()

        def call(gap: Gap) -> Call:
            asked = gap.models, self.plan.layout.references, [questions[p] for p in gap.parts if p != trained]
            units = len(gap.models) * len(gap.parts)
            if trained in parts:
                return Call(calls.train, asked, units)
            return Call(calls.respond, (*asked, read_weights(trained.series, gap.models)), units)

        def compute(gaps: Iterator[Gap]) -> Iterator[tuple[Gap, list[Checkpoint]]]:
            for gap, checkpoints in self.executor.run(((gap, call(gap)) for gap in gaps), self.progress):
                # Models that were trained anew, only to be asked more, have their first checkpoint already.
                yield gap, checkpoints[-len(gap.parts) :]

        if left := max((part.left() for part in parts), default=0):
            size = min(self.group_size, math.ceil(left / self.executor.workers))
            fill(stage, parts, size, compute, self.progress)
