"""The `defences` table: the curve of each defence, from a cube of plain responses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...progress import SILENT, Progress
from ...seeds import generator
from ...study.defence import DefenceSettings, OutputPrivacy
from ...study.paths import portable
from ...study.surrogates import ImportedStudy, SurrogateStudy
from .. import blocks, summaries
from ..advantage import mean_advantages
from ..auditors.choice import candidates, leaks
from ..auditors.covariance import compliance_rules
from ..batches import Memberships
from ..compliance import lowest_errors
from ..cube import Cube, Endpoint
from ..greedy import Designer
from ..listed import Listed
from ..protocols import itself, random_orders
from ..queries import Queries, score_of
from ..scoring import guided_through
from .applying import allowed_probes
from .guarantees import guarantee
from .outputs import coarsened, describe, release

BUDGETS = (1, 2, 3, 4, 6, 8, 12, 20, 30, 50, 100, 200)
REPEATS = (1, 4, 16, 64, 256)
QUERY_SETS = 4
_DECOYS = 2_000


@dataclass(frozen=True)
class Case:
    key: str
    label: str
    defence: DefenceSettings = field(default_factory=DefenceSettings)
    orders: Ints | None = None
    """Where the owner restricts the queries, random orders of those allowed."""
    repeats: int = 1
    """How often each query is asked, and its answers averaged."""


PLAIN = Case("none", "No defence")
SCORE_ONLY = Case("score_only", "Only the score is handed over", DefenceSettings(score_only=True))


@dataclass(frozen=True)
class Baseline:
    """What every case is judged on: the same surrogates, secrets, decoys, folds and query sets."""

    cube: Cube
    settings: Mapping[str, Any]
    """The study's, as stored."""
    budget: int
    """The study's own largest."""

    @property
    def seed(self) -> int:
        return int(self.settings["seed"])

    @property
    def auditor(self) -> str:
        return str(self.settings["audit"].get("auditor", "auto"))

    @property
    def role(self) -> str:
        return next(role for role in ("validation", "forget", "copy") if role in self.cube.probes.roles)

    @cached_property
    def decoys(self) -> Memberships:
        return Memberships.decoys(self.cube, _DECOYS, self.seed)

    def orders(self, role: str) -> Ints:
        return random_orders(self.cube, role, QUERY_SETS, max(BUDGETS[-1], self.budget), self.seed)


def comparable(cube: Cube) -> bool:
    return bool(set(cube.etas) - {1} and (cube.probes.roles != "retained").any())


def usual_cases(baseline: Baseline, method: str) -> list[Case]:
    """The noise is twice the surrogates' own spread, so that it matters whatever the model."""
    spread = np.median(baseline.cube.at(method, 1)[:, baseline.cube.probes.having(baseline.role)].std(0))
    noise = DefenceSettings(noise=float(f"{2 * spread:.1g}") or 1.0)
    outputs = {
        "noise": noise,
        "rounding": DefenceSettings(decimals=2),
        "labels_only": DefenceSettings(labels_only=True),
        "output_dp": DefenceSettings(private=OutputPrivacy()),
    }
    if not baseline.cube.task.has_classes:
        del outputs["rounding"], outputs["labels_only"]
    cases = [Case(key, _label(describe(defence)), defence) for key, defence in outputs.items()]
    cases += [
        Case("repeated", f"{cases[0].label}, each query ×{count}", noise, repeats=count)
        for count in REPEATS[1:]
    ]
    if baseline.role != "forget" and "forget" in baseline.cube.probes.roles:
        cases.append(Case("forget_only", "Only D_u may be queried", orders=baseline.orders("forget")))
    return [*cases, Case("designed", "Only designed queries"), SCORE_ONLY]


def own_case(baseline: Baseline, defence: DefenceSettings, allowed: Ints | None) -> Case:
    orders = None
    if allowed is not None:
        draws = [
            generator(baseline.seed, "allowed", repeat).permutation(allowed) for repeat in range(QUERY_SETS)
        ]
        orders = np.stack(draws)[:, : max(BUDGETS[-1], baseline.budget)]
    return Case("study", f"This study: {describe(defence)}", defence, orders)


def compare(
    baseline: Baseline, method: str, etas: Sequence[float], cases: Sequence[Case], progress: Progress = SILENT
) -> pd.DataFrame:
    """A row a case, η and budget."""
    progress.start(f"Comparing defences of {method}", len(cases))
    frames: list[pd.DataFrame] = []
    for case in cases:
        frames += _curves(baseline, method, [eta for eta in etas if eta != 1], case)
        progress.advance()
    return pd.concat(frames, ignore_index=True)


def _curves(baseline: Baseline, method: str, etas: list[float], case: Case) -> Iterator[pd.DataFrame]:
    cube, folds = baseline.cube, blocks.folds(np.arange(baseline.cube.models), baseline.cube.block)
    secrets, decoys = Memberships.secrets(cube, cube.secrets.tracked), baseline.decoys
    # The mean of k noisy answers is one answer with 1/√k of the noise.
    defence = case.defence.model_copy(update={"noise": case.defence.noise / case.repeats**0.5})
    width = cube.secrets.probe[cube.secrets.tracked].max(initial=0) + 1
    width = max(width, np.flatnonzero(cube.probes.roles != "retained").max() + 1)

    def responses(eta: float) -> Floats:
        random = generator(baseline.seed, "compared", method, f"{eta:g}")
        return release(cube.at(method, eta)[:, :width], defence, baseline.budget, random)

    honest, endpoint = responses(1), Endpoint(method, 1.0)
    plain = replace(cube, responses={endpoint: cube.at(method, 1)[:, :width]})
    seen = replace(guided_through(plain, lambda x: coarsened(x, defence)), responses={endpoint: honest})
    promise = guarantee(baseline.settings, method, cube.secrets.kind, case.defence, baseline.budget)
    pool = cube.probes.having(baseline.role)
    kept = (honest[:, pool] > 0) == (cube.at(method, 1)[:, pool] > 0)
    constant = {
        "exposure": np.nan,
        "answers_kept": kept.mean() if cube.task.has_classes else np.nan,
        "bound": np.nan if promise.bound is None else promise.bound,
        "guarantee": promise.statement,
        "exposure_auditor": None,
    }
    if case.orders is None and case.key != "designed" and not defence.score_only:
        auditors = candidates(seen, method, itself(cube), folds, baseline.auditor)
        exposed = {each.name: float(summaries.mean(mean_advantages(each, secrets))) for each in auditors}
        best = max(exposed, key=exposed.__getitem__)
        constant |= {"exposure": exposed[best], "exposure_auditor": best}

    def leak(queries: Queries, budgets: list[int]) -> pd.DataFrame:
        auditors = candidates(seen, method, queries, folds, baseline.auditor)
        return leaks(auditors, secrets, decoys, budgets, seen.predicted(method)).summary()

    leaked = None
    for eta in etas:
        (queries, budgets), dishonest = _queries(baseline, method, eta, case), responses(eta)
        missed = lowest_errors(honest, dishonest, queries, folds).iloc[np.array(budgets) - 1]
        missed = missed.reset_index(drop=True)
        if defence.score_only:
            # Of the very rule whose error is given.
            rules = dict(zip(budgets, missed["error_auditor"].map(compliance_rules(2)), strict=True))
            scores = {budget: score_of(honest, dishonest, rule) for budget, rule in rules.items()}
            each = [leak(replace(queries.first(at), score=score), [at]) for at, score in scores.items()]
            leaked = pd.concat(each, ignore_index=True)
        elif leaked is None or queries.choose:
            leaked = leak(queries, budgets)
        key = {
            "defence": case.key,
            "label": case.label,
            "method": method,
            "eta": eta,
            "repeats": case.repeats,
        }
        yield pd.DataFrame(key | dict(missed.items()) | dict(leaked.items()) | constant)


def _queries(baseline: Baseline, method: str, eta: float, case: Case) -> tuple[Queries, list[int]]:
    if case.key == "designed":
        # Designed afresh without each fold, so that every model scores queries that it had no say in.
        designer = Designer(baseline.cube, method, eta, baseline.budget)
        queries = replace(
            Queries.for_all(baseline.cube, designer(np.arange(baseline.cube.models))), choose=designer
        )
    else:
        queries = Queries.for_all(
            baseline.cube, baseline.orders(baseline.role) if case.orders is None else case.orders
        )
    own = min(baseline.budget, queries.budget)
    if case.defence.private or case.key == "repeated":
        queries = queries.first(own)
    budgets = {own} if case.key == "repeated" else {own, queries.budget, *BUDGETS}
    return queries, sorted(budget for budget in budgets if budget <= queries.budget)


def _label(words: str) -> str:
    return words[0].upper() + words[1:]


def defence_tables(
    plain: Cube, study: SurrogateStudy | ImportedStudy, listed: Listed, progress: Progress = SILENT
) -> dict[str, pd.DataFrame]:
    """A defended study keeps no plain response, so it is set against them now, or never."""
    defence = study.defence
    if not (defence.active or defence.compare) or not comparable(plain):
        return {}
    baseline, own = Baseline(plain, portable(study), listed.budget(study.audit)), []
    if defence.active:
        allowed = None if defence.allowed is None else allowed_probes(plain, defence.allowed, listed.ids)
        own = [own_case(baseline, defence, allowed)]
    frames = [
        compare(
            baseline,
            method,
            plain.etas,
            [PLAIN, *own, *(usual_cases(baseline, method) if defence.compare else [])],
            progress,
        )
        for method in plain.methods
    ]
    return {"defences": pd.concat(frames, ignore_index=True)}
