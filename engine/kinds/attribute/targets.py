"""The models under attack: trained plainly, trained with DP-SGD, and after unlearning."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ...arrays import Floats
from ...audit.health import check_models
from ...errors import UserError
from ...models.learners import revised
from ...models.training.devices import choose_device, describe_hardware, group_size
from ...models.training.factory import make_stack
from ...models.training.mlp_stack import MlpStack
from ...models.training.setup import Group, Setup, Weights
from ...models.training.trainer import train_group
from ...models.unlearning.endpoints import measure_trained, visit_endpoints
from ...models.unlearning.measuring import VALIDATION_SAMPLE
from ...models.unlearning.method import Context
from ...models.unlearning.methods import find_method
from ...models.unlearning.outcome import Outcome
from ...models.unlearning.strength import choose_strength
from ...progress import Progress
from ...study.paths import code_hash
from ...tasks.base import Health
from ...workfolder.checkpoints import Arrays, Checkpoint, Facts, Gap, Part, Series, fill
from ...workfolder.layout import TRAINED, UNLEARNED
from .scoring import Network
from .workspace import Workspace

PILOTS = range(2)
"""The models that unlearning's strength is tuned on. No attack's result enters that choice."""


class Targets:
    def __init__(self, workspace: Workspace, device: str, progress: Progress) -> None:
        self.workspace, self.study, self.progress = workspace, workspace.study, progress
        population, plain = workspace.population, self.study.train.model_copy(update={"private": None})
        self.setup = Setup(
            population.dataset,
            population.split,
            self.study.model,
            plain,
            self.study.seed,
            choose_device(device),
        )
        self.runs = range(self.study.train.models)
        self.facts: dict[str, list[Facts]] = {}
        """Of each stage's checkpoints, whenever they were made."""

    def trained(self, private: bool) -> Weights:
        setup = replace(self.setup, train=self.study.train) if private else self.setup

        def train(runs: range) -> tuple[Arrays, tuple[str, ...]]:
            trained = train_group(setup, self._group(runs), self.progress)
            return trained.weights, trained.warnings

        series = self.workspace.series(TRAINED, _training(setup))
        return self._completed(series, "Training with DP-SGD" if private else "Training", train)

    def unlearned(self, method: str, name: str, trained: Weights) -> tuple[dict[float, Weights], float]:
        """The weights at each η, and the method's rate (NaN if it has none)."""
        settings, sought = self.study.unlearn, self.study.attribute
        identity = revised(self.study.model.kind, name)
        key = [_training(self.setup), identity, code_hash(method), sought.column, sought.value]
        series = self.workspace.series(UNLEARNED, key, settings.identity("methods"))
        stage = f"Unlearning by {name}"
        if Part(series, len(self.runs)).left():
            if settings.strength_of(method) == "auto" and find_method(method).published_rate is not None:
                self.progress.note(f"Choosing the strength of {name}.")
            strength = choose_strength(
                self.setup, settings, method, _of(trained, PILOTS), self._group(PILOTS)
            )

        def unlearn(runs: range) -> tuple[Arrays, tuple[str, ...]]:
            group, rate = self._group(runs), strength.rate
            context = Context.of(self.setup, settings, group, _of(trained, runs), rate)
            arrays = {"rate": np.full(len(runs), rate or np.nan)}
            for eta in visit_endpoints(
                context, find_method(method), lambda share: self.progress.advance(share * len(runs))
            ):
                arrays |= {f"{eta!r}/{part}": value for part, value in context.models.weights().items()}
            if not all(np.isfinite(value).all() for part, value in arrays.items() if part != "rate"):
                raise UserError(f"{name} diverged: some weights are not finite. Lower unlearn.strength.")
            return arrays, strength.warnings

        arrays = self._completed(series, stage, unlearn)
        rate, endpoints = float(arrays.pop("rate")[0]), dict[float, Weights]()
        for label, value in arrays.items():
            eta, part = label.split("/")
            endpoints.setdefault(float(eta), {})[part] = value
        return dict(sorted(endpoints.items())), rate

    def health(self, weights: Weights) -> Health:
        dataset, rows = self.setup.dataset, self.setup.split.validation
        rows = rows[:: -(-len(rows) // VALIDATION_SAMPLE)]
        outcome = measure_trained(self.setup, self._group(self.runs), weights, rows)
        accuracy = float(outcome.validation_utility.mean()), dataset.labels[rows]
        return check_models(outcome.responses, dataset.labels[rows], accuracy, dataset.inputs_alike())

    def outcome(self, weights: Weights) -> Outcome:
        return measure_trained(self.setup, self._group(self.runs), weights, self.setup.split.forget)

    def network(self, weights: Weights | None, run: int) -> Network:
        """One run's model; without `weights`, as it was before training."""
        runs = range(run, run + 1)
        model = make_stack(self.setup, self._group(runs), weights and _of(weights, runs))
        assert isinstance(model, MlpStack)

        def ask(inputs: Floats) -> list[Floats]:
            layers = model.activations(torch.from_numpy(inputs).to(model.device)[None])
            return [layer[0].cpu().numpy() for layer in layers]

        return ask

    def _group(self, runs: range) -> Group:
        return Group(runs, [self.workspace.population.training] * len(runs), "target")

    def _completed(
        self, series: Series, stage: str, work: Callable[[range], tuple[Arrays, tuple[str, ...]]]
    ) -> Arrays:
        """Every run's arrays, after doing the `work` that no checkpoint holds, a stack at a time."""

        def timed(gap: Gap) -> tuple[Gap, list[Checkpoint]]:
            began = time.perf_counter()
            arrays, warnings = work(gap.models)
            facts = Facts(time.perf_counter() - began, describe_hardware(self.setup.device), warnings)
            return gap, [Checkpoint(arrays, facts)]

        parts = [Part(series, len(self.runs))]
        fill(stage, parts, group_size(self.setup), lambda gaps: map(timed, gaps), self.progress)
        self.facts[stage] = series.facts(len(self.runs))
        return series.read(self.runs)


def _training(setup: Setup) -> list[Any]:
    return [setup.model.identity(), setup.train.identity("models"), bool(setup.train.private)]


def _of(weights: Weights, runs: range) -> Weights:
    return {name: value[runs.start : runs.stop] for name, value in weights.items()}
