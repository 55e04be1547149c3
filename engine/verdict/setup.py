"""Everything about a verdict's test that must be settled before the answers are seen."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..audit.blocks import unseen_folds
from ..audit.cube import TRAINED, Cube
from ..audit.greedy import Designer, candidates, designing_models
from ..audit.listed import DESIGNED_ON, designed_on
from ..audit.scoring import as_scored
from ..data.tables import Table
from ..errors import UserError, suggest
from ..reading.view import View, completed
from ..store.cubes import load_cube, load_orders
from ..store.reader import Results
from ..study.audit import AuditSettings
from .ranking import Ranking

LEVEL = 0.05
SIZE_TOLERANCE = 0.1
A_PROBE = "a sample that the surrogates answered"
_LONGEST_DESIGN = 200


@dataclass(frozen=True)
class Terms:
    """None leaves a term to the plan, or to its default."""

    method: str | None = None
    eta: float | None = None
    level: float | None = None
    train_size: int | None = None
    """Samples in the owner's training set, D_u included."""
    other_data: bool | None = None
    """The owner's retained set is not among the study's samples, but only from the same distribution."""


@dataclass(frozen=True)
class AuditSetup:
    """The surrogates of one method, and the terms on which a model is compared with them."""

    cube: Cube
    method: str
    eta: float
    level: float
    train_size: int | None
    surrogate_size: int | None
    widening: float = 1.0
    """How much farther the owner may lie from the surrogates' mean than they do: see `widening`."""

    @property
    def etas(self) -> list[float]:
        """Every endpoint, the lazy owner's and the honest one's too."""
        return sorted({1.0, *self.cube.etas, *([0.0] if TRAINED in self.cube.responses else [])})

    @property
    def sizes_differ(self) -> bool:
        if self.train_size is None or self.surrogate_size is None:
            return False
        return abs(self.train_size - self.surrogate_size) > SIZE_TOLERANCE * self.train_size

    @cached_property
    def digest(self) -> str:
        """Of the surrogates' answers, so that a plan holds for one study only."""
        shared = self.cube.probes.roles != "retained"
        digest = hashlib.sha256("\n".join(self.cube.probes.ids[shared]).encode())
        for eta in self.etas:
            digest.update(self.cube.at(self.method, eta)[:, np.flatnonzero(shared)].astype("<f4").tobytes())
        return digest.hexdigest()

    def find(self, ids: list[str]) -> Ints:
        return np.asarray(pd.Index(self.cube.probes.ids).get_indexer(ids))

    def designed_on(self, probes: Ints, table: Table | None = None) -> int:
        """How many surrogates these queries were chosen on. Those would look too well separated."""
        if table is not None and table.has(DESIGNED_ON):
            return designed_on(table, self.cube.models)
        # The column is easily lost on the way to a file of responses, so a design is also known by sight.
        seen = designing_models(self.cube.models)
        if len(probes) >= len(candidates(self.cube)) or len(probes) > _LONGEST_DESIGN:
            return 0
        for cube in (self.cube, as_scored(self.cube, AuditSettings(response="posterior"))):
            for eta in set(self.etas) - {1}:
                if set(Designer(cube, self.method, eta, len(probes))(np.arange(seen))[0]) == set(probes):
                    return seen
        return 0

    def deciding(self, probes: Ints) -> Ints:
        """Places in a transcript, in the study's order of probes, so that the order of the rows is no choice.

        An answer about a retained sample depends on whether the owner holds it, and is never used. Where
        there are near copies, neither are the answers on D_u, which the owner may have altered.
        """
        roles = self.cube.probes.roles[probes]
        used = np.flatnonzero((roles != "retained") & ((roles != "forget") | ("copy" not in roles)))
        if not len(used):
            raise UserError(
                "These are all retained samples, which a verdict cannot rest on. Ask about forget or "
                "validation samples; `unlearn-audit plan` chooses some."
            )
        return used[np.argsort(probes[used])]

    def ranking(
        self, probes: Ints, designed_on: int, rounding: Callable[[Floats], Floats] = np.asarray
    ) -> Ranking:
        """The surrogates' responses to `probes`, rounded as the model's were."""
        responses: dict[float, Floats] = {}
        for eta in self.etas:
            own = self.cube.at(self.method, eta)[:, probes].astype(np.float64)
            responses[eta] = rounding(own + (self.widening - 1) * (own - own.mean(0)))
        ranking = Ranking(responses, unseen_folds(self.cube, designed_on))
        ranked = ranking.size
        if self.level < 1 / (ranked + 1):
            which = " that these queries were not chosen on" if designed_on else ""
            raise UserError(
                f"The level {self.level:g} is below 1/{ranked + 1}, the smallest p-value that {ranked} "
                f"surrogates{which} allow. Raise --level to {math.ceil(1e4 / (ranked + 1)) / 1e4:g}, or use "
                f"at least {math.ceil(1 / self.level) - 1 + designed_on:,} surrogates."
            )
        return ranking


def open_setup(results: Results, terms: Terms) -> AuditSetup:
    level = LEVEL if terms.level is None else terms.level
    if not 0 < level <= 0.5:
        raise UserError(f"--level {level:g} is no error rate to accept. Give one above 0 and up to 0.5.")
    if terms.train_size is not None and terms.train_size < 1:
        raise UserError(f"--train-size {terms.train_size} is impossible. Give the owner's count of samples.")
    cube, method, eta = audited_endpoint(results, terms.method, terms.eta)
    record = results.record
    share = record.settings.share or float(cube.member.mean())
    wider = widening(share) if terms.other_data else 1.0
    return AuditSetup(cube, method, eta, level, terms.train_size, record.facts.train_size, wider)


def widening(share: float) -> float:
    """For an owner with other data, against surrogates that each hold `share` of one pool.

    If training sets drawn afresh give an answer the variance V, the surrogates vary by only (1 − share)V, and
    their common pool puts their mean off by share·V. The owner is (1 + share)V from it. Variance that comes
    from seeds is widened too. That unlearning itself moves the owner's answers another way is not covered.
    """
    return math.sqrt((1 + share) / (1 - share))


def audited_endpoint(results: Results, method: str | None, eta: float | None) -> tuple[Cube, str, float]:
    """One method's cube, by default the first's, and the η to tell from honesty, by default the middle."""
    methods = results.record.facts.methods
    if method is not None and methods and method not in methods:
        raise UserError(f"The study {results.name!r} has no method {method!r}. {suggest(method, methods)}")
    cube = load_cube(results, method or next(iter(methods), None))
    lazy = eta == 0 and TRAINED in cube.responses
    view = completed(results, View(method, None if lazy else eta))
    if not cube.etas or (view.eta == 1 and not lazy):
        raise UserError(
            "There is no dishonest owner to tell from the honest one: η = 1 is honesty itself. Choose "
            "another --eta, or a study that has one."
        )
    if not (cube.probes.roles != "retained").any():
        raise UserError(
            f"The study {results.name!r} has answers about retained samples only. Add other probes."
        )
    return cube, str(view.method), 0.0 if lazy else float(view.eta or 0)


def listed_probes(results: Results, setup: AuditSetup) -> Ints | None:
    """The study's own `audit.queries`, each once, if it has them."""
    if "fixed" not in results.record.facts.protocols:
        return None
    return np.array(list(dict.fromkeys(load_orders(results, setup.cube)["fixed"][0])))


def calibration_problem(setup: AuditSetup) -> str | None:
    """Why the level cannot be relied on, if it cannot."""
    risk = (
        "Surrogates of another size accuse honest owners, or clear dishonest ones, more often than the level."
    )
    if setup.widening > 1 and not setup.sizes_differ:
        return (
            "Uncalibrated: the owner has other data than the surrogates. That is allowed for, but honest "
            "owners are still accused more often than the level. Do not accuse anyone on this verdict "
            "alone."
        )
    if setup.surrogate_size is None:
        return (
            "Uncalibrated: the study does not say how many samples its surrogates were trained on (the "
            f"import file's `train_size`). {risk}"
        )
    if setup.train_size is None:
        return (
            f"Uncalibrated: --train-size was not given, so the owner's may differ from the surrogates' "
            f"{setup.surrogate_size:,} samples. {risk}"
        )
    if setup.sizes_differ:
        return (
            f"Uncalibrated, so no verdict is given: the owner trained on {setup.train_size:,} samples and "
            f"the surrogates on {setup.surrogate_size:,}, over {SIZE_TOLERANCE:.0%} apart. {risk} Run the "
            "study with a train.share that matches; 0.99 does for an owner who trained on all of its data."
        )
    return None


def caveats(results: Results, setup: AuditSetup, probes: Ints) -> list[str]:
    roles, found = setup.cube.probes.roles[probes], [calibration_problem(setup)]
    if setup.widening == 1:
        found.append(
            "This assumes that the owner trained on the study's own samples. If it has others, give "
            "--other-data: without that, honest owners are accused far more often than the level."
        )
    if results.record.facts.defence:
        found.append("The surrogates answered through the study's defence. The owner must use the same.")
    if "forget" in roles and "copy" in roles:
        found.append("There are near copies among the queries, so the answers on D_u itself do not count.")
    elif "forget" in roles:
        found.append(
            "The owner knows D_u, and can pass by altering the answers on it. Near copies (forget.copies) "
            "make that harder."
        )
    if retained := int((roles == "retained").sum()):
        found.append(f"{retained:,} answers about retained samples do not count, though they leak the most.")
    return [sentence for sentence in found if sentence]
