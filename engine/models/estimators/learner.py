"""Estimators as surrogates. A fitted one could only be saved as a pickle, so none ever leaves its call."""

import copy
import hashlib
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Ints
from ...errors import UserError, abridge
from ...progress import SILENT, Progress
from ...seeds import derive_seed, generator
from ...study.paths import short_name
from ...study.training import is_user_code
from ...study.unlearning import snapshot_epoch
from ...tasks.base import Supervised
from ...user_code.failures import blaming
from ..guide.influence import Effects, Sources
from ..learner import Group, Learner, Outcome, Request, Strength, Trained, Weights
from ..unlearning.outcome import RETAINED_SAMPLE, VALIDATION_SAMPLE, spread, strata_weights
from ..user_code.calling import UserFunction
from .guides import family, stand_in_effects
from .recipes import Recipe, require_estimator, seeded

METHOD_OFFER = {
    "model": ("estimator",),
    "retain": ("retained",),
    "forget": (),
    "seed": ("random_state",),
}
_USED_KEYS = {"model": {"kind"}, "train": {"models", "share"}, "unlearn": {"methods", "etas", "epochs"}}
_TRIAL_ROWS = 256
_GROUP_SIZE = 4
"""Small, so that the cores finish together, but large enough that saving takes little of the time."""


class EstimatorLearner(Learner):
    checkpointed = False
    single_core = True

    @property
    def task(self) -> Supervised:
        return self.data.dataset.supervised.for_estimators()

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.of(self.study, self.data.dataset)

    def train(self, group: Group, progress: Progress) -> Trained:
        estimators = np.empty(len(group), object)
        for place, (rows, seed) in enumerate(zip(group.rows, group.seeds(self.study.seed), strict=True)):
            estimators[place] = self.recipe.fit(rows, seed)
            progress.advance()
        return Trained({"estimator": estimators}, self._warnings())

    def respond(self, group: Group, weights: Weights, probes: Ints) -> Outcome:
        each = zip(weights["estimator"], group.rows, strict=True)
        return Outcome.joined([self._measure(*model, probes, self.data.split.forget) for model in each])

    def unlearn(
        self, group: Group, weights: Weights, request: Request, progress: Progress
    ) -> dict[float, Outcome]:
        """A dishonest owner deletes its own share η of D_u's people; a larger η deletes those and more."""
        outcomes: dict[float, list[Outcome]] = {eta: [] for eta in sorted({*request.etas, 1.0}) if eta}
        seeds = group.seeds(self.study.seed, "unlearn")
        people = int((whose := self.data.split.whose(request.forget)).max()) + 1
        for trained, rows, seed in zip(weights["estimator"], group.rows, seeds, strict=True):
            turns = np.argsort(generator(seed, "dropped").permutation(people))[whose]
            order = np.argsort(turns, kind="stable")
            for eta, found in outcomes.items():
                deleted = request.forget[order[turns[order] < snapshot_epoch(eta, people)]]
                kept = rows[~np.isin(rows, deleted)]
                started = time.perf_counter()
                after = self._delete(request.method, trained, kept, deleted, derive_seed(seed, repr(eta)))
                seconds = time.perf_counter() - started
                probes = request.probes if eta == 1 else request.probes[: request.prefix]
                found.append(replace(self._measure(after, rows, probes, request.forget), seconds=seconds))
            progress.advance()
        return {eta: Outcome.joined(found) for eta, found in outcomes.items()}

    def check(self) -> int:
        kind, unlearn = self.study.model.kind, self.study.unlearn
        if max(unlearn.etas) > 1:
            raise UserError(
                f"An estimator's owner deletes a share η of the forget set, so η = {max(unlearn.etas):g} is "
                "impossible. Keep unlearn.etas from 0 to 1."
            )
        self.recipe.require_another(self.recipe.build(0))
        if any(map(is_user_code, (kind, *unlearn.methods))) and not self._works_on_few_rows():
            self._try(self.data.train_size)
        return _GROUP_SIZE

    def calibrate(self, method: str, pilots: Weights | None) -> Strength:
        note = (
            f"With {short_name(method)}, a dishonest owner deletes only a random share η of the forget set."
        )
        return Strength(None, notes=(note,))

    def guide(self, sources: Sources) -> Iterator[Effects]:
        group = self.guide_group()
        pilots = list(zip(group.rows, group.seeds(self.study.seed), strict=True))
        return stand_in_effects(family(self.recipe.fit(*pilots[0])), self.data, pilots, sources)

    def extra_inputs(self) -> str:
        dataset, table = self.data.dataset, self.recipe.table
        if table is None or not dataset.unencoded:
            return ""
        cells = table[list(dataset.unencoded)].iloc[: len(table) - len(self.data.split.copies)]
        return hashlib.sha256(pd.util.hash_pandas_object(cells).to_numpy().tobytes()).hexdigest()

    def _delete(self, method: str, trained: Any, kept: Ints, deleted: Ints, seed: int) -> Any:
        if not is_user_code(method):
            return self.recipe.fit(kept, seed)
        if not len(deleted):
            return trained
        function, recipe = UserFunction.of(method, METHOD_OFFER), self.recipe
        with blaming(method, lambda: "when its model was copied"):
            model = copy.deepcopy(trained)
        retain, forget = ((recipe.inputs(rows), recipe.labels(rows)) for rows in (kept, deleted))
        with seeded(seed), blaming(method, lambda: f"when asked to forget {len(deleted):,} rows"):
            after = function({"model": model, "retain": retain, "forget": forget, "seed": seed % 2**31})
        if after is not None:
            require_estimator(method, after, self.task)
        return model if after is None else after

    def _measure(self, estimator: Any, trained_on: Ints, probes: Ints, forget: Ints) -> Outcome:
        dataset = self.data.dataset
        retained = spread(trained_on[~np.isin(trained_on, forget)], RETAINED_SAMPLE)
        parts = [forget, retained, spread(self.data.split.validation, VALIDATION_SAMPLE), probes]
        rows, places = np.unique(np.concatenate(parts), return_inverse=True)
        labels = dataset.labels[rows]
        responses, utility, loss = self.task.measure(self.recipe.predict(estimator, rows), labels)
        *measured, asked = np.split(places, np.cumsum([len(part) for part in parts[:-1]]))
        strata = self.task.strata(labels)
        mix = [strata_weights(strata[part], strata[measured[0]]) for part in measured]
        on_forget, on_retained, unseen = (loss[part] @ each for part, each in zip(measured, mix, strict=True))
        values = [
            responses[asked],
            *(utility[part].mean() for part in measured),
            on_forget,
            unseen,
            on_retained,
        ]
        fields: list[Any] = [np.array([value], np.float32) for value in values]
        return Outcome(*fields)

    def _works_on_few_rows(self) -> bool:
        """Where the user's code itself raises, that may be only because the rows were so few."""
        try:
            self._try(_TRIAL_ROWS)
        except UserError as error:
            if error.__cause__ is None:
                raise
            return False
        return True

    def _try(self, size: int) -> None:
        """Once through all of the user's code, so that a slip costs seconds and not the training."""
        split = self.data.split
        rows = np.append(spread(self.data.membership.retained_rows(range(1))[0], size), split.forget[:size])
        group, probes = Group([0], [rows], "trial"), np.arange(len(self.data.dataset.labels))
        weights = self.train(group, SILENT).weights
        self.respond(group, weights, spread(probes, 10 * size))
        for method in filter(is_user_code, self.study.unlearn.methods):
            self.unlearn(group, weights, Request(method, (), None, split.forget[:size], rows, 0), SILENT)

    def _warnings(self) -> tuple[str, ...]:
        unused = [
            f"{section}.{key}"
            for section, used in _USED_KEYS.items()
            for key in getattr(self.study, section).model_dump(exclude=used)
            if getattr(self.study, section).is_chosen(key)
        ]
        text = f"An estimator is trained by its own `fit`, so {abridge(unused, 20)} had no effect."
        return (text,) if unused else ()
