"""The learner for causal language models. A surrogate's weights are its adapter alone."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...arrays import Floats, Ints
from ...errors import UserError, abridge
from ...progress import Progress
from ...study.paths import content_hash, short_name
from ...study.training import Precision, is_user_code
from ..guide.influence import Pilot
from ..learner import Group, Learner, Outcome, Request, Strength, Trained, Weights
from ..stopwatch import Stopwatch
from ..training.devices import (
    choose_device,
    describe_hardware,
    has_bfloat16,
    precision_warnings,
    synchronised_clock,
)
from ..unlearning.outcome import spread
from ..unlearning.strength import calibrate
from .base import Base
from .guide import sketched_gradients
from .hub import study_tokens
from .loading import load_base
from .method import FIRST_RATE, Context, visit_endpoints
from .methods import find_method
from .peft_adapter import read_adapter, write_adapter
from .stack import Pairs, Stack, free_bytes
from .tokens import Tokens
from .training import fit, token_loss

ADAPTERS = "adapters"
ADAPTER_COPIES = 8
"""Trained, current and honest weights, two gradients, two moments and the checkpoint."""
PILOTS = 2
LEAST_WEIGHTS = 2**22
"""In the base's layers, for bfloat16 to pay on a CPU. Below it the float32 head is most of the work."""
MOST_ERROR = 0.25
"""Of a gradient in bfloat16, as a share of its length."""
VALIDATION_SAMPLE, RETAINED_SAMPLE = 256, 64
"""The most texts that a model's loss on each is measured on."""


class LanguageLearner(Learner):
    def train(self, group: Group, progress: Progress) -> Trained:
        seeds = group.seeds(self.study.seed)
        stack = self.untrained(seeds)
        for _ in fit(stack, self.study.train, group.rows, seeds):
            progress.advance(len(group) / self.study.train.epochs)
        warnings = (*self._cut_warnings(), *precision_warnings() * stack.autocast)
        return Trained({ADAPTERS: stack.adapters.cpu().numpy()}, warnings)

    def respond(self, group: Group, weights: Weights, probes: Ints) -> Outcome:
        return self._measure(self._stack(weights), group, self.data.split.forget, probes)

    def unlearn(
        self, group: Group, weights: Weights, request: Request, progress: Progress
    ) -> dict[float, Outcome]:
        outcomes = {}
        for eta, outcome in self._endpoints(group, weights, request):
            if not np.isfinite(outcome.responses).all():
                remedy = "unlearn.etas" if eta > 1 else "unlearn.strength"
                raise UserError(
                    f"{short_name(request.method)} diverged at η = {eta:g}: some responses are not finite. "
                    f"Lower {remedy}."
                )
            outcomes[eta] = outcome
            progress.advance(len(group) / len({1, *request.etas} - {0}))
        return dict(sorted(outcomes.items()))

    def respond_saved(self, path: Path, rows: Ints) -> Floats:
        base, adapter = read_adapter(path, self.base, self.study.model)
        return Stack(base, self.tokens, adapter[None]).responses(rows)[0]

    def save_endpoint(
        self, group: Group, weights: Weights, request: Request, eta: float, place: int, folder: Path
    ) -> Floats:
        context = self._context(group, weights, request)
        if eta:
            next(each for each in visit_endpoints(context, find_method(request.method)) if each == eta)
        one = self._of(context.stack.adapters[place : place + 1])
        write_adapter(folder, self.base, one.adapters[0], self.study.model)
        return one.responses(request.probes)[0]

    def check(self) -> int:
        group, forget = self.pilots().part(slice(1)), self.data.split.forget
        weights = {ADAPTERS: self.untrained([0]).adapters.cpu().numpy()}
        for name in filter(is_user_code, self.study.unlearn.methods):
            request = Request(name, (), find_method(name).published_rate, forget, forget, 0)
            list(self._endpoints(group, weights, request))
        # On a CPU a larger stack is no faster, and an interruption would lose more.
        most = 64 if self.on_gpu() else 16
        return int(np.clip(free_bytes(self.base.device) // 3 // self.model_bytes(), 1, most))

    def precision(self) -> Precision:
        if not has_bfloat16() or sum(each.inputs * each.outputs for each in self.base.linear) < LEAST_WEIGHTS:
            return "float32"
        stack = self.untrained([0])
        term = token_loss(stack, Pairs.of([self.data.split.forget[:2]]))
        plain, fast = (replace(stack, autocast=each).gradients(*term) for each in (False, True))
        return "bfloat16" if (fast - plain).norm() < MOST_ERROR * plain.norm() else "float32"

    def pilots(self) -> Group:
        return replace(self.guide_group(PILOTS), family="pilot")

    def calibrate(self, method: str, pilots: Weights | None) -> Strength:
        published, strength = find_method(method).published_rate, self.study.unlearn.strength_of(method)
        if published is None or strength == "published":
            return Strength(published)
        if strength != "auto":
            return Strength(strength)
        assert pilots is not None
        group, forget = self.pilots(), self.data.split.forget

        @cache
        def unlearned(rate: float) -> Outcome:
            request = Request(method, (), rate, forget, forget, 0)
            return (
                dict(self._endpoints(group, pilots, request))[1]
                if rate
                else self.respond(group, pilots, forget)
            )

        return calibrate(short_name(method), unlearned, FIRST_RATE)

    def guide_pilots(self, progress: Progress) -> list[Pilot]:
        group = self.guide_group()
        stack, seeds = self._stack(self.train(group, progress).weights), group.seeds(self.study.seed)
        return [Pilot(rows, sketched_gradients(stack, i, seeds[i])) for i, rows in enumerate(group.rows)]

    def extra_inputs(self) -> str:
        folder = self.study.model.base_folder
        files = [folder / f"*.{kind}" for kind in ("safetensors", "json", "txt", "model")] if folder else []
        return "".join(content_hash(pattern) or "" for pattern in files)

    def hardware(self) -> str:
        return describe_hardware(self.device, self.study.train.precision)

    def on_gpu(self) -> bool:
        return choose_device(self.device) == "cuda"

    def stacks(self) -> bool:
        return True

    def model_bytes(self) -> int:
        return ADAPTER_COPIES * 4 * self.base.size

    def __getstate__(self) -> dict[str, Any]:
        """A worker loads its own base."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def base(self) -> Base:
        return Base(load_base(str(self.study.model.base), choose_device(self.device)), self.study.model)

    @cached_property
    def tokens(self) -> Tokens:
        assert self.data.dataset.texts is not None
        tokens = Tokens.of(study_tokens(self.study.model, self.data.dataset.texts))
        if (over := tokens.ends.max() - 1 - self.base.context) > 0:
            raise UserError(
                f"The base reads at most {self.base.context:,} tokens. Lower model.max_tokens by {over:,}."
            )
        return tokens

    @cached_property
    def _untrained_loss(self) -> float:
        return -float(
            self.untrained([0]).responses(spread(self.data.split.validation, VALIDATION_SAMPLE)).mean()
        )

    def _cut_warnings(self) -> tuple[str, ...]:
        cut = self.data.dataset.ids[self.tokens.cut]
        warning = (
            f"{len(cut):,} of {len(self.tokens.cut):,} texts are longer than model.max_tokens = "
            f"{self.study.model.max_tokens:,} and were cut (sample {abridge(cut)}). What was cut off is "
            "neither learned nor audited. Raise model.max_tokens to keep it."
        )
        return (warning,) if len(cut) else ()

    def untrained(self, seeds: Sequence[int]) -> Stack:
        return self._of(torch.stack([self.base.new_adapter(seed) for seed in seeds]))

    def _stack(self, weights: Weights) -> Stack:
        return self._of(torch.tensor(weights[ADAPTERS], device=self.base.device))

    def _of(self, adapters: torch.Tensor) -> Stack:
        autocast = self.study.train.precision == "bfloat16" and not self.on_gpu()
        return Stack(self.base, self.tokens, adapters, autocast)

    def _context(self, group: Group, weights: Weights, request: Request) -> Context:
        trained, study = self._stack(weights), self.study
        settings, seeds = study.unlearn.model_copy(update={"etas": request.etas}), group.seeds(study.seed)
        return Context(
            study.train,
            settings,
            trained,
            trained.copy(),
            group.rows,
            seeds,
            request.forget,
            request.rate or 0.0,
        )

    def _endpoints(self, group: Group, weights: Weights, request: Request) -> Iterator[tuple[float, Outcome]]:
        context = self._context(group, weights, request)
        method, watch = find_method(request.method), Stopwatch(synchronised_clock)
        for eta in visit_endpoints(context, method):
            with watch.paused():
                seconds = watch.seconds() if eta == 1 else None
                probes = request.probes if eta == 1 else request.probes[: request.prefix]
                outcome = self._measure(context.stack, group, request.forget, probes)
                if eta == 1 and request.relearn and self.study.unlearn.relearn_epochs:
                    relearned = context.relearned().responses(probes[: request.relearn])
                    outcome = replace(outcome, relearned=relearned)
            if method.at_eta:  # Each of its owners starts afresh.
                watch = Stopwatch(synchronised_clock)
            yield eta, replace(outcome, seconds=seconds)

    def _measure(self, stack: Stack, group: Group, forget: Ints, probes: Ints) -> Outcome:
        validation = spread(self.data.split.validation, VALIDATION_SAMPLE)
        retained = [spread(rows[~np.isin(rows, forget)], RETAINED_SAMPLE) for rows in group.rows]
        wanted = [(probes, forget, validation, rows) for rows in retained]
        # The probes mostly hold the other three already: ask about each text once.
        asked = [np.unique(np.concatenate(parts)) for parts in wanted]
        pairs = Pairs.of(asked)
        means = stack.log_likelihoods(pairs) / self.tokens.counts[pairs.rows].astype(np.float32)
        found = [
            [means[pairs.models == model][asked[model].searchsorted(rows)] for rows in parts]
            for model, parts in enumerate(wanted)
        ]
        forgotten, unseen, kept = (-np.array([own[part].mean() for own in found]) for part in (1, 2, 3))
        absent, untrained = (np.full(len(group), each, np.float32) for each in (np.nan, self._untrained_loss))
        responses = np.stack([own[0] for own in found])
        return Outcome(responses, absent, absent, absent, forgotten, unseen, kept, untrained)
