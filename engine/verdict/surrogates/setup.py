"""Everything about a verdict's test that must be settled before the answers are seen."""

import hashlib
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...audit.blocks import Fold, folds
from ...audit.cube import TRAINED, Cube
from ...audit.greedy import Designer, candidates, designing_models
from ...audit.listed import DESIGNED_ON, designed_on
from ...audit.scoring import as_scored
from ...data.tables import Table
from ...errors import UserError, suggest
from ...levels import LEVEL
from ...reading.view import View, completed
from ...store.cubes import load_cube, load_orders
from ...store.margins import load_references, load_skipping
from ...store.reader import Results
from ...study.audit import AuditSettings
from .decision import QueryRoles, VerdictTest
from .ranking import Ranking

SIZE_TOLERANCE = 0.1
CHEATS = ("all", "work")
CONTROLS = 60
"""The validation samples that a plan adds for the fit check."""
A_PROBE = "a sample that the surrogates answered"
_LONGEST_DESIGN = 200
_REFERENCE_SHARE = 0.99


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
    cheats: str | None = None
    """`work` asks only that the owner who stops at η be ruled out, and not the one who skips people."""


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
    references: Mapping[float, Floats] | None = None
    """The responses of `verdict.references` by η, where those stand in for the surrogates."""
    skipping: Floats | None = None
    """The same models' responses when they skip people."""
    cheats: str = CHEATS[0]
    person_of: Mapping[str, str] = field(default_factory=dict)

    @property
    def responses(self) -> dict[float, Floats]:
        """Of the models that a verdict ranks among, by η."""
        return {
            eta: self.references[eta] if self.references else self.cube.at(self.method, eta)
            for eta in self.etas
        }

    @property
    def models_are(self) -> str:
        return "reference models" if self.references else "surrogates"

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
        for responses in self.responses.values():
            digest.update(responses[:, np.flatnonzero(shared)].astype("<f4").tobytes())
        return digest.hexdigest()

    def find(self, ids: list[str]) -> Ints:
        return np.asarray(pd.Index(self.cube.probes.ids).get_indexer(ids))

    def designed_on(self, probes: Ints, table: Table | None = None) -> int:
        """How many surrogates these queries were chosen on. Those would look too well separated."""
        if table is not None and table.has(DESIGNED_ON):
            return designed_on(table, self.cube.models)
        # The column is easily lost on the way to a file of responses, so a design is also known by sight.
        seen = designing_models(self.cube.models)
        if np.isin(candidates(self.cube), probes).all():
            return 0  # These contain every design, but nothing was chosen.
        # With or without a plan's controls.
        longest = min(len(candidates(self.cube)) - 1, _LONGEST_DESIGN)
        lengths = [n for n in (len(probes), len(probes) - CONTROLS) if 0 < n <= longest]
        for cube in (self.cube, as_scored(self.cube, AuditSettings(response="posterior"))) if lengths else ():
            for eta in set(self.etas) - {1}:
                order = Designer(cube, self.method, eta, lengths[0])(np.arange(seen))[0]
                if any(np.isin(order[:length], probes).all() for length in lengths):
                    return seen
        return 0

    def queries(self, probes: Ints, unscored: Collection[int] = ()) -> QueryRoles:
        """What each probe serves for, in the study's order, so that the order of a file's rows is no choice.

        A response about a retained sample depends on whether the owner holds it, and is never used. Where
        there are near copies, those on D_u, which the owner may have altered, can only name a person.
        """
        probes = np.sort(probes[self.cube.probes.roles[probes] != "retained"])
        if not len(probes):
            raise UserError(
                "These are all retained samples, which a verdict cannot rest on. Ask about forget or "
                "validation samples; `unlearn-audit plan` chooses some."
            )
        roles = self.cube.probes.roles[probes]
        fitted, controls = (roles != "forget") | ("copy" not in roles), roles == "validation"
        return QueryRoles(probes, fitted & ~np.isin(probes, list(unscored)), fitted, controls, ~controls)

    def people(self, probes: Ints) -> list[str]:
        """The forgotten person whose row each probe is, or is a near copy of."""
        probe = self.cube.probes
        pairs = zip(probe.ids[probes].tolist(), probe.roles[probes], strict=True)
        rows = [(role == "copy" and sample.rpartition("~")[0]) or sample for sample, role in pairs]
        return [self.person_of.get(row, row) for row in rows]

    def test(
        self, queries: QueryRoles, designed_on: int = 0, rounding: Callable[[Floats], Floats] = np.asarray
    ) -> VerdictTest:
        """`rounding` does to the surrogates' responses what was done to the model's."""
        # A design never sees the references.
        designed_on = 0 if self.references else min(designed_on, self.cube.models // 2)
        everyone = np.arange(len(self.responses[1]))
        if designed_on:
            # Fitted on the designing surrogates alone, so that the model is exchangeable with the others.
            ranking = Ranking([Fold(everyone[:designed_on], everyone[designed_on:])])
        else:
            ranking = Ranking(folds(everyone, len(everyone) if self.references else self.cube.block))
        if self.level < 1 / ((ranked := ranking.size) + 1):
            which = " that these queries were not chosen on" if designed_on else ""
            raise UserError(
                f"The level {self.level:g} is below 1/{ranked + 1}, the smallest p-value that {ranked} "
                f"{self.models_are}{which} allow. Raise --level to {math.ceil(1e4 / (ranked + 1)) / 1e4:g}, "
                f"or use at least {math.ceil(1 / self.level) - 1 + designed_on:,} {self.models_are}."
            )

        def seen(responses: Floats, wider: float = self.widening) -> Floats:
            own = responses[:, queries.probes].astype(np.float64)
            return self.cube.task.clip(rounding(own + (wider - 1) * (own - own.mean(0))))

        return VerdictTest(
            {eta: seen(each, 1) for eta, each in self.responses.items()},
            {eta: seen(each) for eta, each in self.responses.items()},
            *(queries, ranking, self.eta, self.level),
            skipping=None if self.skipping is None else seen(self.skipping),
            needs_coverage=self.cheats != "work",
        )


def open_setup(results: Results, terms: Terms, digest: str | None = None) -> AuditSetup:
    """With the study's references, unless only its surrogates have the owner's size or a plan's `digest`."""
    level = LEVEL if terms.level is None else terms.level
    if not 0 < level <= 0.5:
        raise UserError(f"--level {level:g} is no error rate to accept. Give one above 0 and up to 0.5.")
    if terms.train_size is not None and terms.train_size < 1:
        raise UserError(f"--train-size {terms.train_size} is impossible. Give the owner's count of samples.")
    if terms.cheats not in (None, *CHEATS):
        raise UserError(f"--cheats cannot be {terms.cheats!r}. {suggest(str(terms.cheats), CHEATS)}")
    cube, method, eta = audited_endpoint(results, terms.method, terms.eta)
    facts, share = results.record.facts, results.record.settings.share or float(cube.member.mean())
    wider = widening(share) if terms.other_data else 1.0
    size = terms.train_size or (None if terms.other_data else facts.owner_train_size)
    setup = AuditSetup(cube, method, eta, level, size, facts.train_size, wider, person_of=facts.person_of)
    setup = replace(setup, skipping=cube.skipping.get(method), cheats=terms.cheats or CHEATS[0])
    if not (references := load_references(results, method)) or digest == setup.digest:
        return setup
    skipping = load_skipping(results, method, references=True).get(method)
    full = replace(setup, references=references, skipping=skipping, surrogate_size=facts.reference_train_size)
    if full.sizes_differ and not setup.sizes_differ:
        return setup
    return replace(full, widening=widening(_REFERENCE_SHARE)) if terms.other_data else full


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
