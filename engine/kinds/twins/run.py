"""`run` for a study of twins: train, unlearn, linearise and publish."""

import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...arrays import Ints
from ...data.preparation import StudyData, prepare
from ...data.previews import previews
from ...errors import UserError, abridge
from ...models.training.devices import describe_hardware
from ...models.training.setup import Setup
from ...models.unlearning.outcome import MEASURED, unlearning_warnings
from ...seeds import generator
from ...store.record import StoredSettings, StudyFacts, StudyRecord
from ...store.writer import write_results
from ...study.data import SecretsSettings
from ...study.own_data import keeps_labels, keeps_rows
from ...study.twins import TwinsStudy
from ...theory.local import local_certificate
from ...theory.vectors import displacement
from ...workfolder.job import Job
from ..convex.outcomes import undefined
from ..convex.targets import Vectors, at_noise
from .experiment import Experiment, Owner, Twin
from .tables import alignment, tradeoff


def run(study: TwinsStudy, job: Job) -> None:
    if job.device == "cuda":
        raise UserError(
            "Twins differ by less than a GPU's fast arithmetic rounds away. Leave out --device cuda."
        )
    started, forget = time.perf_counter(), study.forget.model_copy(update={"copies": 0})
    data = prepare(study.data, forget, SecretsSettings(), seed=study.seed)
    setup = Setup(data.dataset, data.split, study.model, study.train, study.seed, "cpu")
    targets, notes, warnings = _choose_targets(data, study), list(data.notes), list(data.warnings)
    queries = generator(study.seed, "queries").permutation(data.split.validation)[: study.audit.budgets[-1]]
    budgets = sorted({min(budget, len(queries)) for budget in study.audit.budgets})
    if len(queries) < study.audit.budgets[-1]:
        warnings.append(f"There are {len(queries):,} validation samples to query, so the budgets stop there.")

    for line in (*data.notes, *data.warnings):
        job.progress.note(line)
    job.progress.start("Training twins", (1 + len(study.unlearn.methods)) * len(targets))
    experiment = Experiment(setup, study, queries)
    health = experiment.health()
    owners = {method: experiment.owner(method) for method in study.unlearn.methods}
    twins = experiment.twins(targets, owners, job.progress)
    for method, owner in owners.items():
        notes += owner.strength.notes
        warnings += [
            *owner.strength.warnings,
            *unlearning_warnings(method, owner.outcomes[0], owner.outcomes[1]),
        ]

    ids, sigmas = data.dataset.ids[targets], study.audit.sigmas
    leakage = pd.concat(
        [
            geometry(owners[method], twins[method], eta, budget).assign(
                method=method, eta=eta, protocol="random", budget=budget, sample=ids
            )
            for method in study.unlearn.methods
            for eta in study.unlearn.etas
            for budget in budgets
        ],
        ignore_index=True,
    )
    tables = {
        "samples": _samples(data, targets, study),
        "tradeoff": (curves := tradeoff(leakage, sigmas)),
        "sample_leakage": at_noise(leakage, sigmas[(len(sigmas) - 1) // 2], "lambda_loc"),
        "alignment": alignment(leakage),
        "endpoints": _endpoints(owners),
    }
    record = StudyRecord(
        name=job.name,
        kind=study.kind,
        settings=StoredSettings.of(study),
        source=data.dataset.name,
        fingerprint=data.fingerprint,
        facts=StudyFacts(
            models=len(targets) + 1,
            secrets=len(targets),
            secret_kind="sample",
            failed_checks=list(health.failed),
            forget=len(data.split.forget),
        ),
        warnings=(*health.warnings, *warnings, *undefined(curves, len(data.split.forget))),
        notes=tuple(notes),
        hardware=describe_hardware("cpu"),
        timings={"train": time.perf_counter() - started},
    )
    write_results(job.path, record, tables)


def _choose_targets(data: StudyData, study: TwinsStudy) -> Ints:
    retained, wanted = data.split.retained, list(dict.fromkeys(study.twins.samples))
    if not wanted:
        return np.sort(generator(study.seed, "targets").permutation(retained)[: study.twins.targets])
    ids = data.dataset.ids[retained]
    if others := [repr(sample) for sample in wanted if sample not in ids]:
        raise UserError(
            f"twins.samples names {abridge(others)}, but no retained sample has such an id: it is unknown, "
            f"or among the validation or forget samples. Retained ids begin {abridge(ids)}."
        )
    return retained[np.isin(ids, wanted)]


def _samples(data: StudyData, targets: Ints, study: TwinsStudy) -> pd.DataFrame:
    samples = pd.DataFrame({"sample": data.dataset.ids[targets], "role": "retained"})
    if keeps_rows(study):
        return samples.merge(previews(data), on="sample")
    labels = np.array(data.dataset.classes)[data.dataset.labels[targets]]
    return samples.assign(label=labels if keeps_labels(study) else None)


def _endpoints(owners: dict[str, Owner]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": method,
            "eta": eta,
            "strength": owner.strength.rate,
            "step_norm": owner.endpoints[eta].distance,
        }
        | {f"{role}_accuracy": float(getattr(outcome, f"{role}_utility")[0]) for role in MEASURED}
        for method, owner in owners.items()
        for eta, outcome in owner.outcomes.items()
    )


def geometry(owner: Owner, twins: Sequence[Twin], eta: float, budget: int) -> pd.DataFrame:
    """A row a twin, of all that does not depend on σ: its exact γ_Q, and Corollary 3.5's λ_loc."""
    honest, dishonest, absent = owner.endpoints[1.0], owner.endpoints[eta], [twin.endpoint for twin in twins]
    found = Vectors(
        displacement(honest.responses, np.stack([end.responses for end in absent]))[:, :budget],
        displacement(honest.responses, dishonest.responses)[:budget],
        displacement(honest.linear, np.stack([end.linear for end in absent]))[:, :budget],
        displacement(honest.linear, dishonest.linear)[:budget],
    )
    lipschitz = max(end.lipschitz[budget - 1] for end in (*owner.endpoints.values(), *absent))
    certificate = local_certificate(
        found.curiosity_proxy,
        found.compliance_proxy,
        lipschitz,
        honest=honest.distance,
        dishonest=dishonest.distance,
        member=honest.distance,
        absent=np.array([end.distance for end in absent]),
    )
    return pd.DataFrame(found.columns()).assign(
        own_shift=[twin.own_shift for twin in twins],
        lambda_loc=certificate.coefficient,
        uncertainty=certificate.uncertainty,
        lipschitz_estimate=lipschitz,
    )
