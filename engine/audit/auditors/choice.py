"""The auditors that there are, the choice among them, and what the chosen one learns from some queries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...errors import UserError, suggest
from ...levels import LEVEL
from ...study.audit import AuditSettings
from .. import blocks, summaries
from ..advantage import advantages, mean_advantages
from ..batches import Memberships, together
from ..cube import Cube
from ..guide import Effects, Prediction
from ..intervals import mean_over_secrets
from ..protocols import EXPOSURE, Choice, Plan, exposure_plan
from ..queries import Queries
from ..residuals import residual_test
from ..significance import q_values
from .base import Auditor
from .covariance import Covariance
from .diagonal import Diagonal
from .guided import Guided
from .itself import Itself
from .of_score import OfScore

AUDITORS: dict[str, type[Auditor]] = {each.name: each for each in (Diagonal, Covariance, Guided, Itself)}
PAPERS = Diagonal.name
"""It made every estimate in a file that names no auditor."""
FEW_SECRETS = 100
"""Among fewer, each secret's own luck has a say in which auditor looks best, which inflates discoveries."""


def allowed(wanted: str) -> list[type[Auditor]]:
    """By the setting `audit.auditor`."""
    if wanted != "auto" and wanted not in AUDITORS:
        raise UserError(
            f"audit.auditor: there is no auditor {wanted!r}. {suggest(wanted, ['auto', *AUDITORS])}"
        )
    return [each for name, each in AUDITORS.items() if wanted in ("auto", name)]


def uses_guide(wanted: str) -> bool:
    return any(each.needs_guide for each in allowed(wanted))


def insists_on_guide(wanted: str) -> bool:
    return all(each.needs_guide for each in allowed(wanted))


def make_auditor(
    name: str, responses: Floats, queries: Queries, folds: list[blocks.Fold], effects: Effects | None
) -> Auditor:
    given = responses, queries, folds, effects
    return OfScore(AUDITORS[name], *given) if queries.score else AUDITORS[name](*given)


def candidates(
    cube: Cube, method: str, queries: Queries, folds: list[blocks.Fold], wanted: str
) -> list[Auditor]:
    """The auditors that the setting `wanted` allows. The diagonal one stands in where that cannot serve."""
    if insists_on_guide(wanted) and cube.guide is None:
        raise UserError(
            f'audit.auditor is "{wanted}", but this study has no guide: its models give no gradients, its '
            'work folder has none yet, or its import file has no array `guide`. Set it to "auto".'
        )
    trusted = insists_on_guide(wanted) or (cube.guide is not None and cube.guide.from_pilots)
    given = cube.at(method, 1), queries, folds, cube.effects(method) if trusted else None
    able = {name: auditor for name in AUDITORS if (auditor := make_auditor(name, *given)).applies()}
    if wanted != "auto":
        return [able.get(wanted, able[PAPERS])]
    few = len(cube.secrets.ids) < FEW_SECRETS
    return [auditor for name, auditor in able.items() if AUDITORS[name].among_few or not few]


def chosen_q_values(values: Floats, decoys: Floats, among: int) -> Floats:
    """q-values for the best of `among` auditors. Among few secrets they pay for that choice (Bonferroni)."""
    return np.minimum(q_values(values, decoys) * (among if len(values) < FEW_SECRETS else 1), 1)


def try_auditors(cube: Cube, plans: Sequence[Plan], wanted: str) -> pd.DataFrame:
    """The `auditors` table: each candidate's mean advantage under each plan, and as exposure."""
    tracked, folds = (
        Memberships.secrets(cube, cube.secrets.tracked),
        blocks.folds(np.arange(cube.models), cube.block),
    )
    rows = []
    for plan in (*plans, *{plan.method: exposure_plan(cube, plan) for plan in plans}.values()):
        auditors = candidates(cube, plan.method, plan.queries, folds, wanted)
        means = [float(summaries.mean(mean_advantages(auditor, tracked))) for auditor in auditors]
        best = np.nan_to_num(means, nan=-1).argmax()
        rows += [
            (plan.method, plan.protocol, eta, auditor.name, means[place], place == best)
            for eta in plan.etas
            for place, auditor in enumerate(auditors)
        ]
    return pd.DataFrame(rows, columns=["method", "protocol", "eta", "auditor", "advantage", "chosen"])


def with_choice(plan: Plan, tried: pd.DataFrame) -> Plan:
    """The plan with the auditors that `try_auditors` chose for it."""
    rows = tried[(tried["method"] == plan.method) & (tried["eta"] == plan.etas[0])]
    chosen = rows[rows["chosen"]].set_index("protocol")["auditor"]
    counts = rows["protocol"].value_counts()
    return replace(
        plan,
        auditor=Choice(chosen[plan.protocol], int(counts[plan.protocol])),
        exposure_auditor=Choice(chosen[EXPOSURE], int(counts[EXPOSURE])),
    )


def auditor_of(cube: Cube, plan: Plan, models: Ints | None = None) -> Auditor:
    """The plan's auditor, on these models or on all."""
    folds = blocks.folds(np.arange(cube.models) if models is None else models, cube.block)
    return make_auditor(
        plan.auditor.name, cube.at(plan.method, 1), plan.queries, folds, cube.effects(plan.method)
    )


@dataclass(frozen=True)
class Leaks:
    """B × R × C advantages of the auditor who does best, on average over the secrets, at each budget."""

    auditor: list[str]
    among: int
    secrets: Floats
    decoys: Floats
    evidence: list[tuple[Floats, ...]]
    """For each budget, what is tested: R × C for the secrets, and for the decoys."""

    def q_values(self) -> Floats:
        return np.array(
            [
                [chosen_q_values(real, null, self.among) for real, null in zip(*pair, strict=True)]
                for pair in self.evidence
            ]
        )

    def summary(self) -> pd.DataFrame:
        """A row a budget. The tail is that of one query set, averaged over the sets: one transcript's."""
        real, null = summaries.mean(self.secrets, axis=1), summaries.mean(self.decoys, axis=1)
        return pd.DataFrame(
            mean_over_secrets("advantage", real, null, self.among)
            | {
                "advantage_p99": summaries.percentile(self.secrets, 99).mean(1),
                "decoy_p99": summaries.percentile(self.decoys, 99).mean(1),
                "significant": (self.q_values() < LEVEL).sum(2).mean(1).round().astype(int),
                "advantage_auditor": self.auditor,
            }
        )


def leaks(
    auditors: Sequence[Auditor],
    secrets: Memberships,
    decoys: Memberships,
    budgets: Sequence[int],
    predicted: Prediction | None = None,
) -> Leaks:
    """`predicted` is `Cube.predicted`."""
    real = np.stack([advantages(auditor, secrets, budgets) for auditor in auditors])
    best = np.nan_to_num(summaries.mean(summaries.mean(real)), nan=-1).argmax(0)
    null = np.empty((*real.shape[1:-1], len(decoys.sources)), np.float32)
    evidence: dict[int, tuple[Floats, ...]] = {}
    for index in set(best):
        auditor, rows = auditors[index], np.flatnonzero(best == index).tolist()
        own = [budgets[row] for row in rows]
        null[rows] = advantages(auditor, decoys, own)
        tested = [real[index, rows], null[rows]]
        if auditor.explains:
            found = together(partial(_evidence, auditor, secrets, predicted, own), secrets, decoys)
            tested = [
                np.where(np.isnan(counted), np.nan, each[0])
                for counted, each in zip(tested, found, strict=True)
            ]
        evidence |= dict(zip(rows, zip(*tested, strict=True), strict=True))
    return Leaks(
        [auditors[index].name for index in best],
        len(auditors),
        real[best, np.arange(len(budgets))],
        null,
        [evidence[row] for row in range(len(budgets))],
    )


def _evidence(
    auditor: Auditor,
    secrets: Memberships,
    predicted: Prediction | None,
    budgets: Sequence[int],
    batch: Memberships,
) -> dict[int, Floats]:
    return {0: residual_test(auditor, secrets, predicted, batch, budgets).evidence}


def transcript_leak(
    cube: Cube,
    method: str,
    probes: Ints,
    settings: AuditSettings,
    seed: int,
    score: Callable[[Ints], Floats] | None = None,
) -> Leaks:
    """What the responses to `probes`, or only their `score`, tell about each secret."""
    queries = replace(Queries.for_all(cube, np.sort(probes)[None]), score=score)
    folds = blocks.folds(np.arange(cube.models), cube.block)
    auditors = candidates(cube, method, queries, folds, settings.auditor)
    columns = Memberships.secrets(cube), Memberships.decoys(cube, settings.decoys, seed)
    return leaks(auditors, *columns, [len(probes)], cube.predicted(method))
