"""The audit plan: its queries, its power, and the file whose hash commits both sides to it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from ...arrays import Bools, Floats, Ints
from ...audit.greedy import Designer, designing_models
from ...data.tables import TableSource, read_table
from ...data.typed_table import UNLIKE_PANDAS
from ...errors import UserError, abridge, suggest
from ...models.language.encoding import Encoded
from ...seeds import generator
from ...store.reader import Results
from ...tasks.base import Task
from ...tasks.known import stored_task
from ..cells import packed, types_of
from ..envelope import Envelope, Part
from .caveats import calibration_problems, caveats
from .decision import VerdictTest
from .leak import Leak, measure_leak
from .setup import A_PROBE, CONTROLS, AuditSetup, Terms, listed_probes, open_setup
from .study_data import read_study_data

ROLES = {"copies": "copy", "forget": "forget", "random": "validation"}
"""The pool of each protocol that is drawn at random, the best first."""
PROTOCOLS = (*ROLES, "designed")
BUDGET = 30
"""Of random or designed queries. The other protocols ask about everyone."""
CONTROL, PERSON = "control", "person"
"""The roles of queries that are not scored: for the fit check, and (in older plans) to cover everyone."""
SELDOM = 0.5
NOTICE = (
    "This plan holds people's rows: near copies of the erased ones, or those themselves, and validation "
    "rows. Keep it private, and delete it once the verdict is given."
)
_OPEN_TERMS = ("train_size", "cheats")


class Query(Part):
    sample: str
    role: str
    label: str | None = None
    features: Any = None


class Power(Part):
    """The shares of held-out surrogates at one η that get each verdict."""

    eta: float
    dishonest: float
    consistent: float
    inconclusive: float
    consistent_if_altered: float | None
    """The same owners, when they alter their answers on D_u to look honest."""


class AuditPlan(Envelope):
    WHAT = "an audit plan"
    COMMAND = "plan"

    format: Literal[1] = 1
    notice: str | None = None
    study: str
    surrogates: str
    """`AuditSetup.digest`. The owner cannot guess it, so the plan's hash gives no query away."""
    method: str
    eta: float
    level: float
    train_size: int | None
    other_data: bool
    cheats: str | None = None
    calibrated: bool | None = None
    designed_on: int = Field(ge=0)
    power: list[Power]
    cleared_if_skipping: float | None = None
    """The share of the owners who skip a quarter of the people."""
    cleared_on_work_alone: float | None = None
    """The share of honest owners, with --cheats work."""
    classes: list[str] | None = None
    types: dict[str, str] | None = None
    """Each feature column's pandas type over the whole table, which a few queries cannot show."""
    response: str | None = None
    """What the first release wrote in place of `task`."""
    task: dict[str, Any] | None = None
    queries: list[Query] = Field(min_length=1)
    frame: str | None = None
    """A table's queries as the model is asked about them: see `cells.packed`."""
    tokens: list[Encoded] | None = None
    """Texts as the surrogates read them."""

    @property
    def stored_task(self) -> Task:
        return stored_task(self.task, self.response)

    @property
    def ids(self) -> list[str]:
        return [query.sample for query in self.queries]

    @property
    def cleared(self) -> float:
        """The share of honest owners."""
        return self.at(1).consistent

    def at(self, eta: float) -> Power:
        return next(row for row in self.power if row.eta == eta)

    def having(self, *roles: str) -> list[str]:
        return [query.sample for query in self.queries if query.role in roles]

    def terms(self, asked: Terms) -> Terms:
        """The plan's terms, with those that it leaves open filled in. Nothing else may be asked for."""
        own = Terms(self.method, self.eta, self.level, self.train_size, self.other_data, self.cheats)
        own = replace(own, **{name: getattr(own, name) or getattr(asked, name) for name in _OPEN_TERMS})
        for name, value in asdict(asked).items():
            if value not in (None, fixed := getattr(own, name)):
                flag = f"--{name.replace('_', '-')}"
                raise UserError(f"{flag} is {value}, but the plan fixes {fixed}. Leave {flag} out.")
        return own


def agreed_plan(path: Path | None, committed: str | None) -> AuditPlan | None:
    if committed is not None and path is None:
        raise UserError("--hash is checked against a plan. Name that with --plan.")
    return AuditPlan.read(path, committed) if path else None


@dataclass(frozen=True)
class Choice:
    """Where a plan's queries come from: a table, or a protocol. By default the best that the study has."""

    queries: TableSource | None = None
    protocol: str | None = None
    budget: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.protocol is not None and self.protocol not in PROTOCOLS:
            raise UserError(f"{self.protocol!r} is no protocol. {suggest(self.protocol, PROTOCOLS)}")
        if self.budget is not None and self.budget < 1:
            raise UserError(f"--budget {self.budget} leaves nothing to ask. Give 1 or more.")


def make_plan(
    results: Results, terms: Terms, choice: Choice, study_file: str | None = None, features: bool = True
) -> tuple[AuditPlan, list[str]]:
    """The plan, and what its author should know. Without `features` the study's data is not read."""
    setup = open_setup(results, terms)
    scored, designed_on = _choose(results, setup, choice)
    known = setup.cube.probes
    if len(retained := known.ids[scored][known.roles[scored] == "retained"]):
        raise UserError(
            f"The queries include retained samples ({abridge(retained)}). Asking about one exposes it, and "
            "adds nothing to a verdict. Remove them."
        )
    spare = np.setdiff1d(known.having("validation"), scored)
    controls = generator(choice.seed, "controls", setup.digest).permutation(spare)[:CONTROLS]
    probes = np.concatenate([scored, controls])
    ids = known.ids[probes].tolist()
    roles = known.roles[scored].tolist() + [CONTROL] * len(controls)
    test = setup.test(setup.queries(probes, probes[len(scored) :]), designed_on)
    problems = calibration_problems(results, setup, test)
    remarks = [*problems, *caveats(results, setup, test)]
    about: list[dict[str, Any]] = [{} for _ in ids]
    classes = frame = tokens = None
    try:
        if features:
            data = read_study_data(results, study_file)
            about, classes, frame = data.features(ids), list(data.data.dataset.classes), data.frame(ids)
            tokens = data.tokens(ids)
            remarks += [note for note in data.data.notes if note.startswith(UNLIKE_PANDAS)]
    except UserError as error:
        if study_file is not None:
            raise
        lacking = "the queries' ids only" if classes is None else "the texts but not their tokens"
        remarks.append(f"The plan gives {lacking}. {error}")
    plan = AuditPlan(
        notice=NOTICE if classes is not None else None,
        study=results.name,
        surrogates=setup.digest,
        method=setup.method,
        eta=setup.eta,
        level=setup.level,
        train_size=setup.train_size,
        other_data=bool(terms.other_data),
        cheats=terms.cheats,
        calibrated=not problems,
        designed_on=designed_on,
        power=_power(setup, test),
        cleared_if_skipping=None if test.skipping is None else test.power(test.skipping)["consistent"],
        cleared_on_work_alone=replace(test, needs_coverage=False).power(test.widened[1])["consistent"],
        classes=classes,
        types=None if frame is None else types_of(frame),
        frame=None if frame is None else packed(frame),
        tokens=tokens,
        task=setup.cube.task.stored(),
        queries=[Query(sample=s, role=role, **more) for s, role, more in zip(ids, roles, about, strict=True)],
    )
    if plan.cleared < SELDOM:
        remarks.append(
            f"This plan would clear an honest owner only {plan.cleared:.0%} of the time. {_remedy(plan)}"
        )
    return plan, remarks


def _remedy(plan: AuditPlan) -> str:
    if plan.other_data:
        return "An owner with other data seldom passes the fit check: use a canary audit instead."
    if (on_work := plan.cleared_on_work_alone or 0) >= SELDOM:
        return (
            f"These queries cannot tell it from an owner who skips people. {see_skipping(plan.method)} With "
            f"--cheats work, which ignores that cheat, it is {on_work:.0%}."
        )
    if plan.method == "retrain":
        return see_skipping(plan.method)
    return "Try other queries, an --eta farther from 1, or a canary audit."


def see_skipping(method: str) -> str:
    """How to tell an owner who skips people from an honest one, where a plan could not."""
    if method != "retrain":
        return "Unlearn by a method under which skipping shows, such as retraining."
    return (
        "An owner who retrains can test that with `unlearn-audit check`. Queries about the erased rows "
        "themselves (--protocol forget) see more than near copies do, but an owner could fake those "
        "responses."
    )


def _choose(results: Results, setup: AuditSetup, choice: Choice) -> tuple[Ints, int]:
    """The queries to score, and `designed_on`."""
    cube, budget = setup.cube, BUDGET if choice.budget is None else choice.budget
    drawn = choice.protocol is not None or choice.budget is not None
    if choice.queries is not None:
        if drawn:
            raise UserError("--queries is the whole list. Leave out --protocol and --budget.")
        table = read_table(choice.queries, ("sample",))
        probes = table.positions("sample", cube.probes.ids, what=A_PROBE)
        return probes, setup.designed_on(probes, table)
    if not drawn and (listed := listed_probes(results, setup)) is not None:
        return listed, setup.designed_on(listed)
    if choice.protocol == "designed":
        seen = designing_models(cube.models)
        return Designer(cube, setup.method, setup.eta, budget)(np.arange(seen))[0], seen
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
    order = generator(choice.seed, "plan", setup.digest).permutation(pool)
    # Everyone's first near copy comes before anyone's second.
    turn = pd.Series(order).groupby(np.array(setup.people(order))).cumcount().to_numpy()
    order = order[np.argsort(turn, kind="stable")]
    return order[: budget if protocol == "random" else choice.budget], 0


def plan_leak(results: Results, plan: AuditPlan) -> Leak:
    """What `verify` will find, whichever model answers."""
    setup = open_setup(results, plan.terms(Terms()), plan.surrogates)
    asked = setup.find(plan.ids)
    test = setup.test(setup.queries(asked, setup.find(plan.having(CONTROL))), plan.designed_on)
    return measure_leak(results, setup, test, asked)


def _power(setup: AuditSetup, test: VerdictTest) -> list[Power]:
    forget = setup.cube.probes.roles[test.queries.probes] == "forget"
    return [
        Power(
            eta=eta,
            **test.power(owners),
            consistent_if_altered=None if eta == 1 else test.power(altered(test, eta, forget))["consistent"],
        )
        for eta, owners in test.widened.items()
    ]


def altered(test: VerdictTest, eta: float, where: Bools) -> Floats:
    """The responses of owners who stop at η, but give on some queries those of a model that finished."""
    return np.where(where, test.widened[1], test.widened[eta])
