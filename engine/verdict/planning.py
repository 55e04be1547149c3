"""Choose an audit's queries, and work out its power."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Ints
from ..audit.greedy import Designer, designing_models
from ..data.tables import read_table
from ..errors import UserError, abridge
from ..seeds import generator
from ..store.cubes import load_orders
from ..store.reader import Results
from .caveats import caveats
from .decisions import power
from .features import read_material
from .plan import AuditPlan, Power, Query
from .seating import deciding, masked, seat
from .terms import Hearing, Terms, open_hearing

ROLES = {"copies": "copy", "forget": "forget", "random": "validation"}
"""The pool of each protocol that is drawn at random, the best first."""
BUDGET = 30


@dataclass(frozen=True)
class Choice:
    """Where a plan's queries come from: a table, or a protocol. By default the best that the study has."""

    queries: Path | None = None
    protocol: str | None = None
    budget: int | None = None
    seed: int = 0


def make_plan(
    results: Results, terms: Terms, choice: Choice, study_file: str | None = None
) -> tuple[AuditPlan, list[str]]:
    """The plan, and what its author should know."""
    hearing = open_hearing(results, terms)
    probes, designed_on = _choose(results, hearing, choice)
    ids, roles = hearing.cube.probes.ids[probes].tolist(), hearing.cube.probes.roles[probes].tolist()
    if retained := [sample for sample, role in zip(ids, roles, strict=True) if role == "retained"]:
        raise UserError(
            f"The queries include retained samples ({abridge(retained)}). Asking about one exposes it, and "
            "adds nothing to a verdict. Remove them."
        )
    remarks = caveats(results, hearing, probes)
    try:
        about = read_material(results, study_file).features(ids)
    except UserError as error:
        if study_file is not None:
            raise
        about = [{} for _ in ids]
        remarks.append(f"The plan gives the queries' ids only. {error}")
    plan = AuditPlan(
        study=results.name,
        surrogates=hearing.digest,
        method=hearing.method,
        eta=hearing.eta,
        level=hearing.level,
        train_size=hearing.train_size,
        other_data=bool(terms.other_data),
        designed_on=designed_on,
        power=_power(hearing, probes[deciding(hearing, probes)], designed_on),
        queries=[Query(sample=s, role=role, **more) for s, role, more in zip(ids, roles, about, strict=True)],
    )
    return plan, remarks


def listed_probes(results: Results, hearing: Hearing) -> Ints | None:
    """The study's own `audit.queries`, each once, if it has them."""
    if "fixed" not in results.record.facts["protocols"]:
        return None
    return np.array(list(dict.fromkeys(load_orders(results, hearing.cube)["fixed"][0])))


def _choose(results: Results, hearing: Hearing, choice: Choice) -> tuple[Ints, int]:
    cube, budget = hearing.cube, BUDGET if choice.budget is None else choice.budget
    drawn = choice.protocol is not None or choice.budget is not None
    if choice.queries is not None:
        if drawn:
            raise UserError("--queries is the whole list. Leave out --protocol and --budget.")
        table = read_table(choice.queries, ("sample",))
        return hearing.probes(table), hearing.designed_on(hearing.probes(table), table)
    if not drawn and (listed := listed_probes(results, hearing)) is not None:
        return listed, hearing.designed_on(listed)
    if choice.protocol == "designed":
        seen = designing_models(cube.models)
        return Designer(cube, hearing.method, hearing.eta, budget)(np.arange(seen))[0], seen
    protocol = choice.protocol or next(name for name, role in ROLES.items() if role in cube.probes.roles)
    pool = cube.probes.having(ROLES[protocol])
    if not len(pool) or (choice.budget or 0) > len(pool):
        remedy = (
            "Run the study with forget.copies=2 or more"
            if protocol == "copies"
            else "Choose another --protocol"
        )
        raise UserError(
            f"The study {results.name!r} has {len(pool):,} samples for the {protocol} protocol. {remedy}"
            + (", or lower --budget." if len(pool) else ".")
        )
    # With the digest, so that an owner who knows the study's seed still cannot tell which were drawn.
    return generator(choice.seed, "plan", hearing.digest).permutation(pool)[:budget], 0


def _power(hearing: Hearing, probes: Ints, designed_on: int) -> list[Power]:
    panel, test = seat(hearing, probes, designed_on), (hearing.eta, hearing.level)
    return [
        Power(
            eta=eta,
            **power(panel, answers, *test),
            consistent_if_altered=None
            if eta == 1
            else power(panel, masked(hearing, panel, probes, eta), *test)["consistent"],
        )
        for eta, answers in panel.answers.items()
    ]
