"""From a work folder's checkpoints to the evidence that the audit takes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import pandas as pd

from ...arrays import Ints
from ...audit.cube import TRAINED, Cube, Endpoint
from ...audit.evidence import Evidence, ForgetSubset
from ...audit.intervals import Interval
from ...data.preparation import StudyData
from ...errors import UserError
from ...models.unlearning.outcome import Outcome, Strength, unlearning_warnings
from ...study.paths import short_name
from ...study.training import BLOCK
from ...workfolder.checkpoints import Facts
from .contents import read_member, read_outcomes, read_strength
from .opening import same_data
from .plan import Part, Plan
from .roster import kept, pack_previews, unpack_previews

_ACCURACIES = ("forget_accuracy", "retained_accuracy", "validation_accuracy")


def previews(plan: Plan, data: Callable[[], StudyData]) -> pd.DataFrame | None:
    if not plan.study.store.previews:
        return None
    from ...data.previews import previews as make

    source = partial(same_data, data, plan.layout, "for the previews, unless store.previews is false")
    return unpack_previews(kept(plan.layout.previews(), lambda: pack_previews(make(source()))))


def neighbours(plan: Plan, data: Callable[[], StudyData]) -> Ints | None:
    """Validation samples come first among the probes, so a place among them is a probe's index."""
    audit = plan.study.audit
    if "neighbours" not in audit.protocols or audit.queries or (plan.roster.own_rows < 0).any():
        return None
    from ...data.neighbours import nearest_validation

    def make() -> dict[str, Ints]:
        source = same_data(data, plan.layout, f"to find {audit.max_budget} neighbours of each sample")
        nearest = nearest_validation(source, audit.max_budget)
        return {} if nearest is None else {"nearest": nearest}

    return kept(plan.layout.neighbours(), make).get("nearest")


def gather(plan: Plan, data: Callable[[], StudyData]) -> Evidence:
    study, roster, models = plan.study, plan.roster, range(plan.study.train.models)
    trained = read_outcomes(plan.answered().series, models)[0.0]
    outcomes, rates = {TRAINED: trained}, {}
    warnings, notes = list(roster.warnings), list(roster.notes)
    for method in study.unlearn.methods:
        name, strength = short_name(method), _strength(plan, method)
        by_eta = read_outcomes(plan.unlearned(method).series, models)
        outcomes |= {Endpoint(name, eta): outcome for eta, outcome in by_eta.items()}
        rates[name] = strength.rate
        warnings += [*strength.warnings, *unlearning_warnings(name, trained, by_eta[1.0])]
        notes += strength.notes
    cube = Cube(
        responses={endpoint: outcome.margins for endpoint, outcome in outcomes.items()},
        probes=plan.order.probes(roster),
        member=read_member(plan.trained().series, models, len(roster.secret_ids)),
        secrets=replace(plan.secrets(), neighbours=neighbours(plan, data)),
        etas=study.unlearn.etas,
        block=BLOCK,
        population=len(roster.secret_ids) if roster.secret_kind != "property" else None,
    )
    facts = {"train": _facts([plan.trained()]), "unlearn": _facts(plan.responses())}
    every = facts["train"] + facts["unlearn"]
    return Evidence(
        cube=cube,
        previews=previews(plan, data),
        accuracies=_accuracies(outcomes, rates),
        subsets=_subsets(plan, trained),
        warnings=tuple(dict.fromkeys(warnings + [warning for fact in every for warning in fact.warnings])),
        notes=tuple(notes),
        source=roster.source,
        fingerprint=plan.layout.fingerprint,
        train_size=roster.train_size,
        hardware="; ".join(dict.fromkeys(fact.hardware for fact in every)),
        timings={stage: sum(fact.seconds for fact in found) for stage, found in facts.items()},
    )


def _strength(plan: Plan, method: str) -> Strength:
    strength = read_strength(plan.layout.strength(method))
    if strength is None:
        raise UserError(
            f"The work folder has lost the strength of {short_name(method)}. Run `unlearn` with the same "
            "options to calibrate it again."
        )
    return strength


def _facts(parts: Iterable[Part]) -> list[Facts]:
    return [fact for part in parts for fact in part.series.facts(part.models)]


def _accuracies(outcomes: dict[Endpoint, Outcome], rates: dict[str, float | None]) -> pd.DataFrame:
    rows = []
    for endpoint, outcome in outcomes.items():
        rows.append(endpoint._asdict() | {"strength": rates.get(endpoint.method)})
        for name in _ACCURACIES:
            rows[-1] |= Interval.of_mean(getattr(outcome, name)).within(0, 1).columns(name)
    return pd.DataFrame(rows).astype({"strength": float})


def _subsets(plan: Plan, trained: Outcome) -> tuple[ForgetSubset, ...]:
    (method, eta), found = plan.subset_endpoint, []
    for subset, part in plan.subsets():
        by_eta = read_outcomes(part.series, range(part.models))
        dishonest = by_eta[eta].margins if eta else trained.margins[: part.models]
        endpoint = Endpoint(short_name(method), eta)
        found.append(ForgetSubset(subset.size, subset.repeat, endpoint, by_eta[1.0].margins, dishonest))
    return tuple(found)
