"""A whole audit: from a cube to the tables of a results file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import UserError, abridge
from ..progress import SILENT, Progress
from ..study.audit import AuditSettings
from . import blocks
from .alignment import alignment
from .auditors.choice import insists_on_guide, try_auditors, uses_guide, with_choice
from .batches import Memberships
from .blocks import FEWEST_IN_GROUP, can_fit
from .cube import TRAINED, Cube
from .curves import CURVE_DECOYS, curves
from .evidence import ForgetSubset
from .leakage import exposures, leakage
from .protocols import Orders, Plan, plans
from .scoring import as_scored, scored


@dataclass(frozen=True)
class Audit:
    tables: dict[str, pd.DataFrame]
    plans: list[Plan]
    warnings: list[str]


def audit(
    cube: Cube,
    settings: AuditSettings,
    seed: int,
    orders: Orders,
    subsets: Sequence[ForgetSubset] = (),
    progress: Progress = SILENT,
    designed_on: int = 0,
) -> Audit:
    warnings = _unfit(cube) + _unvouched(cube, settings.auditor)
    if designed_on:
        warnings.append(
            f"These queries were designed on the first {designed_on:,} surrogates, "
            "so `error` is measured on the "
            f"other {cube.models - designed_on:,} alone."
        )
    cube = as_scored(cube, settings)
    subsets = [
        replace(part, honest=scored(part.honest, settings), dishonest=scored(part.dishonest, settings))
        for part in subsets
    ]
    decoys = Memberships.decoys(cube, settings.decoys, seed)
    few_decoys = Memberships.decoys(cube, CURVE_DECOYS, seed)
    planned, parts = plans(cube, orders, settings.max_budget, designed_on), []
    progress.start("Auditing", 2 * len(planned))
    tried = try_auditors(cube, planned, settings.auditor)
    planned = [with_choice(plan, tried) for plan in planned]
    exposed: dict[str, list[Floats]] = {}
    for plan in planned:
        if plan.method not in exposed:
            exposed = {plan.method: exposures(cube, plan, decoys)}
        over_budgets = curves(cube, plan, cube.secrets.tracked, few_decoys)
        progress.advance()
        parts.append(
            {
                "tradeoff": over_budgets.tradeoff,
                "query_sets": over_budgets.query_sets,
                **leakage(cube, plan, decoys, exposed[plan.method]),
                "alignment": alignment(cube, plan, few_decoys, subsets),
            }
        )
        progress.advance()
    # Popping frees each part as it is copied, which matters at millions of rows.
    tables = {
        name: pd.concat([part.pop(name) for part in parts], ignore_index=True) for name in list(parts[0])
    }
    return Audit(tables | {"auditors": tried}, planned, warnings + _gaps(cube, planned, tables["tradeoff"]))


def shift_shares(cube: Cube) -> pd.DataFrame:
    """For each endpoint, its share of the honest change in the mean response on D_u."""
    forget = cube.probes.having("forget")
    known = TRAINED in cube.responses and len(forget) > 0
    means = {
        key: responses[:, forget].mean(dtype=np.float64) if known else np.nan
        for key, responses in cube.responses.items()
    }
    rows = []
    for key, mean in means.items():
        start = means.get(TRAINED, np.nan)
        whole = 1.0 if key == TRAINED else means[key._replace(eta=1.0)] - start
        rows.append((key.method, float(key.eta), (mean - start) / whole + 0.0 if whole else np.nan))
    return pd.DataFrame(rows, columns=["method", "eta", "shift_share"])


def _unfit(cube: Cube) -> list[str]:
    unfit = ~can_fit(cube.member, blocks.folds(np.arange(cube.models), cube.block))
    cause = f"in some fold, fewer than {FEWEST_IN_GROUP} models to fit on are members, or are not"
    if unfit.all():
        raise UserError(
            f"No secret can be scored: {cause}. Use more models, with each secret in about half of them."
        )
    if not unfit.any():
        return []
    return [f"{unfit.sum():,} secrets have no advantage ({abridge(cube.secrets.ids[unfit])}): {cause}."]


def _unvouched(cube: Cube, wanted: str) -> list[str]:
    if cube.guide is None or cube.guide.from_pilots or not uses_guide(wanted):
        return []
    doubt = (
        "Nothing shows that the imported guide was made without these models' membership bits, and one that "
        "was fitted on them makes every secret look leaked."
    )
    if insists_on_guide(wanted):
        return [f"{doubt} Trust these advantages only if the guide came from other models."]
    return [f"{doubt} It was not used. If it came from other models, import with --set audit.auditor=guided."]


def _gaps(cube: Cube, planned: list[Plan], tradeoff: pd.DataFrame) -> list[str]:
    """The reason for each kind of NULL."""
    if not cube.etas:
        return ["Nothing was unlearned here, so there is no compliance error, no γ_Q and no bound."]
    reasons = [
        f"{method} at η = {eta:g} answers the {protocol} queries as the honest endpoint does (c = 0), so "
        "γ_Q, R⊥ and the bound are undefined there."
        for (method, eta, protocol), rows in tradeoff.groupby(["method", "eta", "protocol"], sort=False)
        if rows["gamma"].isna().all()
    ]
    for plan in planned:
        if plan.protocol != "target":
            continue
        asked = int(plan.queries.answered(cube.at(plan.method, 1)).sum())
        everywhere = int(min(plan.queries.answered(cube.at(plan.method, eta)).sum() for eta in plan.etas))
        if lacking := len(cube.secrets.ids) - asked:
            reasons.append(f"{lacking:,} secrets have no responses of their own, so no `target` values.")
        if everywhere < asked:
            reasons.append(
                f"The dishonest endpoints were asked about {everywhere:,} of {asked:,} retained samples. For "
                "the others the target protocol has no γ_Q, R⊥ or in-sample values; raise audit.tracked."
            )
    return list(dict.fromkeys(reasons))
