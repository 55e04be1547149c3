"""From a work folder's checkpoints to the evidence that the audit takes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import pandas as pd

from ...arrays import Floats, Ints
from ...audit.comparison.relearning import relearning_table
from ...audit.cube import TRAINED, Cube, Endpoint
from ...audit.evidence import Evidence, ForgetSubset, References
from ...audit.health import check_cube, check_losses
from ...audit.intervals import Interval
from ...data.dataset import written
from ...data.neighbours import nearest_validation
from ...data.preparation import StudyData
from ...data.previews import previews as make_previews
from ...errors import UserError
from ...models.learner import Outcome, Strength, unlearning_warnings
from ...models.unlearning.outcome import MEASURED
from ...study.own_data import keeps_labels, keeps_rows
from ...study.paths import short_name
from ...study.training import BLOCK
from ...study.unlearning import method_timing
from ...study.verdict import reference_size
from ...tasks.base import Health, Task, Utility
from ...workfolder.checkpoints import Facts, Part, cached_arrays
from .checkpoint_format import pack_previews, read_member, read_outcomes, read_strength, unpack_previews
from .guide import read_guide
from .plan import Plan, same_data

_UNUSED_REFERENCES = (
    "The reference models were left out, because this study has a defence. For a verdict on a full-size "
    "owner, audit it under another name without one."
)
_LOSSES = {"forget_loss": "forget_loss", "retained_loss": "retained_loss", "validation_loss": "unseen_loss"}


def previews(plan: Plan, data: Callable[[], StudyData]) -> pd.DataFrame | None:
    if not keeps_rows(plan.study):
        samples = plan.samples.fit_to_store(plan.study)
        if samples.labels is None or not (
            len(samples.classes) or (samples.has_numbers and keeps_labels(plan.study))
        ):
            return None
        return pd.DataFrame(
            {"sample": samples.ids, "label": written(samples.labels, samples.classes.tolist())}
        )
    source = partial(same_data, data, plan.layout, "for the previews, unless store.previews is false")
    return unpack_previews(
        cached_arrays(plan.layout.previews(), lambda: pack_previews(make_previews(source())))
    )


def neighbours(plan: Plan, data: Callable[[], StudyData]) -> Ints | None:
    """Validation samples come first among the probes, so a place among them is a probe's index."""
    audit = plan.study.audit
    if "neighbours" not in audit.protocols or audit.queries or (plan.samples.own_rows < 0).any():
        return None

    def make() -> dict[str, Ints]:
        source = same_data(data, plan.layout, f"to find {audit.max_budget} neighbours of each sample")
        nearest = nearest_validation(source, audit.max_budget)
        return {} if nearest is None else {"nearest": nearest}

    return cached_arrays(plan.layout.neighbours(), make).get("nearest")


def read_evidence(plan: Plan, data: Callable[[], StudyData]) -> Evidence:
    study, samples, models = plan.study, plan.samples, range(plan.study.train.models)
    trained = read_outcomes(plan.trained_responses().series, models)[0.0]
    facts = {"train": _facts([plan.trained()]), "unlearn": _facts(_recorded(plan))}
    # From the models that every study has, so that growing it leaves their responses as they were.
    task = facts["unlearn"][0].task.at_resolution(trained.responses[: 2 * BLOCK])
    outcomes, rates = {TRAINED: trained}, {}
    warnings, notes = list(samples.warnings), list(samples.notes)
    for method in study.unlearn.methods:
        name, strength = short_name(method), _strength(plan, method)
        by_eta = read_outcomes(plan.unlearned(method).series, models)
        outcomes |= {Endpoint(name, eta): outcome for eta, outcome in by_eta.items()}
        rates[name] = strength.rate
        warnings += [
            *strength.warnings,
            *unlearning_warnings(name, trained, by_eta[1.0], strength, task.utility),
        ]
        notes += strength.notes
    guide, unguided = read_guide(plan.layout.guide())
    warnings += unguided if study.audit.auditor == "auto" else []
    if study.verdict.references:
        facts["references"] = _facts([plan.references().trained(), *_recorded(plan.references())])
        warnings += [_UNUSED_REFERENCES] * study.defence.binds_the_owner
    cube = Cube(
        responses={endpoint: task.clip(outcome.responses) for endpoint, outcome in outcomes.items()},
        probes=plan.order.probes(samples),
        member=read_member(plan.trained().series, models, len(samples.secret_ids)),
        secrets=replace(plan.secrets(), neighbours=neighbours(plan, data)),
        etas=study.unlearn.etas,
        block=BLOCK,
        population=len(samples.secret_ids) if samples.secret_kind != "property" else None,
        task=task,
        guide=guide,
        skipping=_skipping(plan, task),
    )
    every = facts["train"] + facts["unlearn"]
    return Evidence(
        cube=cube,
        previews=previews(plan, data),
        utilities=_with_relearning(_utilities(outcomes, rates, task.utility), outcomes, plan),
        subsets=_subsets(plan, trained, task),
        references=_references(plan.references(), task),
        health=_health(plan, cube, trained),
        warnings=tuple(dict.fromkeys(warnings + [warning for fact in every for warning in fact.warnings])),
        notes=tuple(notes),
        source=samples.source,
        fingerprint=plan.layout.fingerprint,
        train_size=samples.train_size,
        person_of=samples.person_of(),
        hardware="; ".join(dict.fromkeys(fact.hardware for fact in every)),
        timings={stage: sum(fact.seconds for fact in found) for stage, found in facts.items()}
        | _method_timings(plan),
    )


def _health(plan: Plan, cube: Cube, trained: Outcome) -> Health:
    if trained.untrained_loss is not None:
        return check_losses(trained.untrained_loss, trained.retained_loss, trained.unseen_loss)
    labels = None if plan.samples.labels is None else plan.samples.labels[plan.order.rows]
    return check_cube(cube, labels, float(trained.validation_utility.mean()), plan.samples.inputs_alike)


def _strength(plan: Plan, method: str) -> Strength:
    strength = read_strength(plan.layout.strength(method))
    if strength is None:
        raise UserError(
            f"The work folder has lost the strength of {short_name(method)}. Run `unlearn` with the same "
            "options to calibrate it again."
        )
    return strength


def _recorded(plan: Plan) -> list[Part]:
    return [*plan.responses(), *(part for part in plan.skipping().values() if not part.left())]


def _skipping(plan: Plan, task: Task) -> dict[str, Floats]:
    found = {}
    for method in plan.study.unlearn.methods:
        if (eta := plan.skips_as(method)) is None:
            part, eta = plan.skipping()[method], 1.0
        else:
            part = plan.unlearned(method) if eta else plan.trained_responses()
        if not part.left():
            margins = read_outcomes(part.series, range(plan.models))[eta].responses
            found[short_name(method)] = task.clip(margins[:, : plan.shared.prefix])
    return found


def _facts(parts: Iterable[Part]) -> list[Facts]:
    return [fact for part in parts for fact in part.series.facts(part.models)]


def _method_timings(plan: Plan) -> dict[str, float]:
    """Each method's honest run alone, summed over the models. Earlier versions' checkpoints don't say."""
    timings = {}
    for method in plan.study.unlearn.methods:
        seconds = [facts.method_seconds for facts in _facts([plan.unlearned(method)])]
        if all(seconds):
            timings[method_timing(method)] = sum(seconds)
    return timings


def _utilities(
    outcomes: dict[Endpoint, Outcome], rates: dict[str, float | None], utility: Utility
) -> pd.DataFrame:
    rows = []
    for endpoint, outcome in outcomes.items():
        rows.append(endpoint._asdict() | {"strength": rates.get(endpoint.method)})
        for role in MEASURED:
            mean = Interval.of_mean(getattr(outcome, f"{role}_utility"))
            rows[-1] |= mean.within(utility.lowest, 1).columns(f"{role}_{utility.key}")
        if not outcome.has_utility:
            for name, field in _LOSSES.items():
                rows[-1] |= Interval.of_mean(getattr(outcome, field)).columns(name)
    return pd.DataFrame(rows).astype({"strength": float})


def _with_relearning(utilities: pd.DataFrame, outcomes: dict[Endpoint, Outcome], plan: Plan) -> pd.DataFrame:
    validation = len(plan.samples.validation)
    ends = {end.method: each for end, each in outcomes.items() if end.eta == 1 or end == TRAINED}
    table = relearning_table(
        {method: each.responses[:, : validation + len(plan.samples.forget)] for method, each in ends.items()},
        {method: each.relearned for method, each in ends.items() if each.relearned is not None},
        validation,
    )
    return utilities.merge(table.assign(eta=1.0), "left", ["method", "eta"]) if len(table) else utilities


def _references(plan: Plan, task: Task) -> References | None:
    if not plan.models or plan.study.defence.binds_the_owner:
        return None
    parts = {short_name(method): plan.unlearned(method) for method in plan.study.unlearn.methods}
    responses = {
        Endpoint(name, eta): task.clip(outcome.responses)
        for name, part in {TRAINED.method: plan.trained_responses(), **parts}.items()
        for eta, outcome in read_outcomes(part.series, range(plan.models)).items()
    }
    data, retained, forget = plan.study.data, len(plan.samples.retained), len(plan.samples.forget)
    whole = data.validation_file and not (data.subsample or data.exclude or data.tuning)
    size = reference_size(retained) + forget
    return References(responses, size, _skipping(plan, task), retained + forget if whole else None)


def _subsets(plan: Plan, trained: Outcome, task: Task) -> tuple[ForgetSubset, ...]:
    (method, eta), found = plan.subset_endpoint, []
    for subset, part in plan.subsets():
        by_eta = read_outcomes(part.series, range(part.models))
        dishonest = by_eta[eta].responses if eta else trained.responses[: part.models]
        endpoint = Endpoint(short_name(method), eta)
        both = map(task.clip, (by_eta[1.0].responses, dishonest))
        found.append(ForgetSubset(subset.size, subset.repeat, endpoint, *both))
    return tuple(found)
