"""Where an audit's queries come from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Strings
from ..errors import UserError, abridge
from ..seeds import generator
from ..study.audit import AuditSettings
from .cube import Cube, Probes
from .queries import Queries, Ranking, score_of
from .rule import fit_rule

Orders = Mapping[str, Ints]
"""For each protocol, the shared part of its query sets: R × (T − K) probes."""
EXPOSURE = "exposure"
"""Stands in a `protocol` column for the one query of each secret's own sample."""


class Choice(NamedTuple):
    """An auditor, and how many it was the strongest of."""

    name: str = "diagonal"
    among: int = 1


@dataclass(frozen=True)
class Plan:
    """One protocol's queries against one method, and the η that they serve."""

    method: str
    protocol: str
    etas: tuple[float, ...]
    queries: Queries
    designed_on: int = 0
    """The first surrogates, which chose the queries and so may not judge their error."""
    auditor: Choice = Choice()  # noqa: RUF009
    exposure_auditor: Choice = Choice()  # noqa: RUF009


def fixed_order(probes: Probes, listed: Strings) -> Ints:
    """1 × T: the probes that the user's list names."""
    position = {str(sample): index for index, sample in enumerate(probes.ids)}
    if unknown := [repr(str(sample)) for sample in listed if str(sample) not in position]:
        raise UserError(
            f"audit.queries names samples that the study has no responses for: {abridge(unknown)}. "
            f"List the study's own ids, such as {abridge(probes.ids[:3])}."
        )
    return np.array([[position[str(sample)] for sample in listed]])


def draw_orders(
    cube: Cube, settings: AuditSettings, seed: int, listed: Strings | None = None
) -> tuple[Orders, list[str]]:
    """The query sets of each protocol that the cube can serve, and what had to be cut or left out."""
    if listed is not None:
        order = fixed_order(cube.probes, listed)
        if (order >= min(responses.shape[1] for responses in cube.responses.values())).any():
            raise UserError(
                "audit.queries names retained samples that only the honest endpoints were asked about. "
                "List validation and forget samples, or raise audit.tracked to the number of samples."
            )
        return {"fixed": order}, []
    if "fixed" in settings.protocols:
        raise UserError("The `fixed` protocol needs a list of queries. Set audit.queries to a table of them.")
    orders: dict[str, Ints] = {}
    warnings = []
    for protocol in settings.protocols:
        if lack := _lack(cube, protocol):
            warnings.append(f"The {protocol} protocol was left out: {lack}.")
            continue
        orders[protocol] = _draw(cube, protocol, settings, seed)
        budget = orders[protocol].shape[1] + _own(cube, protocol, settings.max_budget).shape[1]
        if budget < settings.max_budget:
            warnings.append(
                f"The {protocol} protocol stops at T = {budget}, not {settings.max_budget}: "
                "there are no more samples for it to query."
            )
    if not orders:
        raise UserError(f"{' '.join(warnings)} Set audit.protocols to one that this study can serve.")
    return orders, warnings


def plans(cube: Cube, orders: Orders, max_budget: int, designed_on: int = 0) -> list[Plan]:
    """Every audit of the cube. Where nothing was unlearned, the honest endpoint stands alone as η = 1."""
    etas, found = cube.etas or (1.0,), []
    for method in cube.methods:
        for protocol, shared in orders.items():
            own = _own(cube, protocol, max_budget)
            if protocol != "strongest":
                found.append(Plan(method, protocol, etas, Queries(own, shared), designed_on))
                continue
            for eta in etas:
                choose = Ranking(cube, method, eta, _auditors_pool(cube), strongest)
                best = choose(np.arange(cube.models))[:, : shared.shape[1]]
                found.append(Plan(method, protocol, (eta,), Queries(own, best, choose)))
    if not cube.score_only:
        return found
    return [_scored(cube, plan, eta) for plan in found for eta in plan.etas]


def _scored(cube: Cube, plan: Plan, eta: float) -> Plan:
    """Each η has a score of its own, and so a leak of its own."""
    score = score_of(cube.at(plan.method, 1), cube.at(plan.method, eta))
    return replace(plan, etas=(eta,), queries=replace(plan.queries, score=score))


def itself(cube: Cube) -> Queries:
    """The one query of `exposure`: each secret's own sample."""
    return Queries(cube.secrets.probe[:, None], np.empty((1, 0), np.intp))


def exposure_plan(cube: Cube, plan: Plan) -> Plan:
    return Plan(plan.method, EXPOSURE, cube.etas or (1.0,), itself(cube), auditor=plan.exposure_auditor)


def random_orders(cube: Cube, role: str, repeats: int, most: int, seed: int) -> Ints:
    """The study's random orders of one role's probes, each of `most` if there are so many."""
    pool = cube.probes.having(role)
    return np.stack([generator(seed, "queries", role, r).permutation(pool)[:most] for r in range(repeats)])


def _lack(cube: Cube, protocol: str) -> str | None:
    if protocol == "target":
        return None if (cube.secrets.probe >= 0).any() else "no secret is a sample with responses of its own"
    if protocol == "neighbours":
        return (
            None if cube.secrets.neighbours is not None else "it needs the features of each secret's sample"
        )
    if protocol == "strongest":
        return None if cube.etas and len(_auditors_pool(cube)) else "there is no compliance signal to rank"
    role = "forget" if protocol == "forget" else "validation"
    return None if len(cube.probes.having(role)) else f"no probe has the role {role!r}"


def _auditors_pool(cube: Cube) -> Ints:
    return np.flatnonzero(cube.probes.roles != "retained")


def _own(cube: Cube, protocol: str, budget: int) -> Ints:
    if protocol == "neighbours" and cube.secrets.neighbours is not None:
        return cube.secrets.neighbours[:, :budget]
    return cube.secrets.probe[:, None][:, : int(protocol == "target")]


def _draw(cube: Cube, protocol: str, settings: AuditSettings, seed: int) -> Ints:
    if protocol == "neighbours":
        return np.empty((1, 0), np.intp)
    if protocol == "strongest":
        # Only the length counts: `plans` ranks the pool for each method and η.
        return _auditors_pool(cube)[None, : settings.max_budget]
    role = "forget" if protocol == "forget" else "validation"
    length = settings.max_budget - (protocol == "target")
    repeats = settings.repeats if length and len(cube.probes.having(role)) else 1
    return random_orders(cube, role, repeats, length, seed)


def strongest(honest: Floats, dishonest: Floats) -> Ints:
    """The columns in order of their whitened compliance signal."""
    return np.argsort(-np.abs(fit_rule(honest, dishonest).distance), kind="stable")
