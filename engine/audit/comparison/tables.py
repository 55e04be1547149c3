"""The comparison's tables: the attacks', and what unlearning leaks to one who asks before and after it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...study.audit import AuditSettings
from .. import blocks, summaries
from ..advantage import mean_advantages
from ..auditors.choice import AUDITORS, FEW_SECRETS
from ..batches import Memberships
from ..coverage import coverage_table
from ..cube import TRAINED, Cube
from ..guide import Effects
from ..intervals import Interval, mean_over_secrets
from ..protocols import Plan, exposure_plan
from ..queries import Queries
from ..scoring import as_scored
from .attacks import attack_tables

STAGES = ("before", "after", "both", "added")


def transcript_table(cube: Cube, plans: Sequence[Plan], seed: int) -> pd.DataFrame:
    """A row a method, protocol and η, at the protocol's largest budget. `added` is `both` − `before`."""
    tracked = cube.secrets.tracked
    groups = [Memberships.secrets(cube, tracked)]
    if len(tracked) < FEW_SECRETS:
        # So few say little about their own spread, and the decoys give its least value.
        groups.append(Memberships.decoys(cube, 2 * FEW_SECRETS, seed))
    exposures = {plan.method: exposure_plan(cube, plan) for plan in plans}.values()
    before, trained, rows = {}, cube.responses.get(TRAINED), []

    def scores(plan: Plan, responses: Floats, queries: Queries, effects: Effects | None) -> list[Floats]:
        folds = blocks.folds(np.arange(cube.models), cube.block)
        auditor = AUDITORS[plan.auditor.name](responses, queries, folds, effects)
        return [mean_advantages(auditor, columns) for columns in groups]

    for plan in (*plans, *exposures):
        honest, effects = cube.at(plan.method, 1), cube.effects(plan.method)
        found = {"after": scores(plan, honest, plan.queries, effects)}
        if trained is not None:
            key = plan.auditor.name, (plan.method, plan.etas) if plan.queries.choose else plan.protocol
            if key not in before:
                before[key] = scores(plan, trained, plan.queries, effects)
            joint = scores(plan, *_together(cube, trained, honest, plan.queries, effects))
            ways = [np.stack(each) for each in zip(joint, found["after"], before[key], strict=True)]
            # Among few secrets one way serves them all, and the interval pays for that choice.
            best = np.nan_to_num(summaries.mean(ways[0]), nan=-1).argmax()
            both = [each[best] if len(groups) > 1 else _best(each) for each in ways]
            added = [np.subtract(two, one) for two, one in zip(both, before[key], strict=True)]
            found |= {"before": before[key], "both": both, "added": added}
        row = {"method": plan.method, "protocol": plan.protocol, "budget": plan.queries.budget}
        for stage in STAGES:
            among = plan.auditor.among * (3 if len(groups) > 1 and stage in STAGES[2:] else 1)
            row |= (_mean(among, *found[stage]) if stage in found else Interval()).columns(stage)
        rows += [row | {"eta": eta, "auditor": plan.auditor.name} for eta in plan.etas]
    return pd.DataFrame(rows)


def _together(
    cube: Cube, before: Floats, after: Floats, queries: Queries, effects: Effects | None
) -> tuple[Floats, Queries, Effects | None]:
    """Each query twice: its response after unlearning, and what the earlier response adds to that.

    The rule weighs queries one by one, and would see nothing new in two near copies. The regression that
    separates them reads no membership, so it cannot flatter a held-out score.
    """
    folds = blocks.folds(np.arange(cube.models), cube.block)
    asked = [queries.own[cube.secrets.tracked], *(queries.shared_for(fold.fit) for fold in folds)]
    probes = np.unique(np.concatenate(asked, axis=None))
    probes = probes[(probes >= 0) & (probes < before.shape[1])]
    later, earlier = (x[:, probes] - x[:, probes].mean(0, dtype=np.float64) for x in (after, before))
    slope = (earlier * later).sum(0) / np.square(later).sum(0).clip(1e-30)
    rest = earlier - slope * later
    # What is left of an exact copy is rounding, which the rule would scale up to a query of pure noise.
    rest *= np.square(rest).sum(0) > 1e-10 * np.square(earlier).sum(0)

    # The extra last entry is what the probe −1 finds.
    places = np.full((2, len(cube.probes.ids) + 1), -1)
    places[:, probes] = np.arange(2 * len(probes)).reshape(2, -1)

    def twice(chosen: Ints) -> Ints:
        return np.hstack([places[0, chosen], places[1, chosen]])

    # A secret is taken to move the earlier response as far as the later one.
    origins, shares = (
        np.hstack([probes, probes, 0]),
        np.hstack([np.ones(len(probes)), 1 - slope, 0], dtype=np.float32),
    )
    moved = effects and (lambda rows, columns: effects(rows, origins[columns]) * shares[columns])
    choose = (lambda models: twice(queries.shared_for(models))) if queries.choose else None
    # A last column of zeros leaves the rule something to read where no secret has a probe.
    responses = np.hstack([later, rest, np.zeros((cube.models, 1))], dtype=np.float32)
    return responses, Queries(twice(queries.own), twice(queries.shared), choose), moved


def _best(ways: Floats) -> Floats:
    """For each secret, the row of `ways` that does best on the other half of the secrets.

    Twice the queries mean twice the noise in fitting, and an auditor with two transcripts may ignore one.
    """
    picks = [np.nan_to_num(summaries.mean(ways[:, half::2]), nan=-1).argmax() for half in (1, 0)]
    return ways[np.resize(picks, ways.shape[1]), np.arange(ways.shape[1])]


def _mean(auditors: int, secrets: Floats, decoys: Floats | None = None) -> Interval:
    """Over the secrets, with the interval that the trade-off gives its mean advantage."""
    return Interval(*map(float, mean_over_secrets("advantage", secrets, decoys, auditors).values()))


def comparison_tables(
    cube: Cube, retrained: Floats | None, plans: Sequence[Plan], settings: AuditSettings, seed: int
) -> dict[str, pd.DataFrame]:
    """The attacks read margins, as their papers do; the transcripts are scored as the audit's are."""
    transcripts = transcript_table(as_scored(cube, settings), plans, seed)
    tables = attack_tables(cube, retrained, seed) | {"comparison_transcripts": transcripts}
    coverage = coverage_table(as_scored(cube, settings))
    return tables if coverage is None else tables | {"coverage": coverage}
