"""The audit plan: its queries, its power, and the file whose hash commits both sides to it."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..arrays import Floats, Ints
from ..audit.greedy import Designer, designing_models
from ..data.tables import read_table
from ..errors import UserError, abridge
from ..files import atomic
from ..seeds import generator
from ..store.reader import Results
from .ranking import Ranking, power
from .setup import A_PROBE, AuditSetup, Terms, caveats, listed_probes, open_setup
from .study_data import read_study_data

ROLES = {"copies": "copy", "forget": "forget", "random": "validation"}
"""The pool of each protocol that is drawn at random, the best first."""
BUDGET = 30


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Query(_Record):
    sample: str
    role: str
    label: str | None = None
    features: Any = None


class Power(_Record):
    """The shares of held-out surrogates at one η that get each verdict."""

    eta: float
    dishonest: float
    consistent: float
    inconclusive: float
    consistent_if_altered: float | None
    """The same owners, when they alter their answers on D_u to look honest."""


class AuditPlan(_Record):
    format: Literal[1] = 1
    study: str
    surrogates: str
    """`AuditSetup.digest`. The owner cannot guess it, so the plan's hash gives no query away."""
    method: str
    eta: float
    level: float
    train_size: int | None
    other_data: bool
    designed_on: int = Field(ge=0)
    power: list[Power]
    queries: list[Query] = Field(min_length=1)

    @property
    def hash(self) -> str:
        """SHA-256 of everything else, as JSON with sorted keys and no spaces."""
        text = json.dumps(self.model_dump(mode="json"), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()

    @property
    def ids(self) -> list[str]:
        return [query.sample for query in self.queries]

    def terms(self, asked: Terms) -> Terms:
        """The plan's terms, provided that nothing else was asked for."""
        own = Terms(self.method, self.eta, self.level, self.train_size, self.other_data)
        for name, value in asdict(asked).items():
            if value not in (None, getattr(own, name)):
                flag = f"--{name.replace('_', '-')}"
                fixed = "leaves it unknown" if getattr(own, name) is None else f"fixes {getattr(own, name)}"
                raise UserError(f"{flag} is {value}, but the plan {fixed}. Leave {flag} out.")
        return own

    def write(self, path: Path) -> None:
        content = {"hash": self.hash, **self.model_dump(mode="json")}
        # A line for each query: indenting would give every pixel its own.
        queries = ",\n  ".join(json.dumps(query, ensure_ascii=False) for query in content.pop("queries"))
        head = json.dumps(content, ensure_ascii=False, indent=1).removesuffix("\n}")
        with atomic(path) as partial:
            partial.write_text(f'{head},\n "queries": [\n  {queries}\n ]\n}}\n', encoding="utf-8")


def read_plan(path: Path, committed: str | None = None) -> AuditPlan:
    """`committed` is the hash that both sides noted down before the queries were asked."""
    try:
        content = json.loads(path.read_bytes())
        written = content.pop("hash")
        plan = AuditPlan.model_validate(content)
    except OSError as error:
        raise UserError(f"Could not read {path}: {error.strerror}. Check the path.") from error
    except (ValidationError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(
            f"{path.name} is not an audit plan that this release can read. Give the file that "
            "`unlearn-audit plan` wrote, unchanged."
        ) from error
    if written != plan.hash:
        raise UserError(
            f"{path.name} was changed after it was written: its hash no longer fits. Use the original."
        )
    if committed is not None and committed.strip().lower() != plan.hash:
        raise UserError(
            f"{path.name} is not the plan that was agreed: its hash is {plan.hash}, and --hash is "
            f"{committed}. Use the agreed plan."
        )
    return plan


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
    setup = open_setup(results, terms)
    probes, designed_on = _choose(results, setup, choice)
    ids, roles = setup.cube.probes.ids[probes].tolist(), setup.cube.probes.roles[probes].tolist()
    if retained := [sample for sample, role in zip(ids, roles, strict=True) if role == "retained"]:
        raise UserError(
            f"The queries include retained samples ({abridge(retained)}). Asking about one exposes it, and "
            "adds nothing to a verdict. Remove them."
        )
    remarks = caveats(results, setup, probes)
    try:
        about = read_study_data(results, study_file).features(ids)
    except UserError as error:
        if study_file is not None:
            raise
        about = [{} for _ in ids]
        remarks.append(f"The plan gives the queries' ids only. {error}")
    plan = AuditPlan(
        study=results.name,
        surrogates=setup.digest,
        method=setup.method,
        eta=setup.eta,
        level=setup.level,
        train_size=setup.train_size,
        other_data=bool(terms.other_data),
        designed_on=designed_on,
        power=_power(setup, probes[setup.deciding(probes)], designed_on),
        queries=[Query(sample=s, role=role, **more) for s, role, more in zip(ids, roles, about, strict=True)],
    )
    return plan, remarks


def _choose(results: Results, setup: AuditSetup, choice: Choice) -> tuple[Ints, int]:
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
    return generator(choice.seed, "plan", setup.digest).permutation(pool)[:budget], 0


def _power(setup: AuditSetup, probes: Ints, designed_on: int) -> list[Power]:
    ranking, test = setup.ranking(probes, designed_on), (setup.eta, setup.level)
    return [
        Power(
            eta=eta,
            **power(ranking, answers, *test),
            consistent_if_altered=None
            if eta == 1
            else power(ranking, altered(setup, ranking, probes, eta), *test)["consistent"],
        )
        for eta, answers in ranking.responses.items()
    ]


def altered(setup: AuditSetup, ranking: Ranking, probes: Ints, eta: float) -> Floats:
    """The answers of owners who stop at η, and move those on D_u by what finishing would have on average."""
    shift = ranking.responses[1].mean(0) - ranking.responses[eta].mean(0)
    return np.asarray(ranking.responses[eta] + shift * (setup.cube.probes.roles[probes] == "forget"))
