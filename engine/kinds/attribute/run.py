"""`run` for an attribute study: train, unlearn, impute, attack, publish."""

import json
import time
from dataclasses import asdict

import numpy as np
import pandas as pd

from ...data.messages import without_private_settings
from ...models.training.private_budget import budget
from ...models.training.setup import Weights
from ...models.unlearning.outcome import unlearning_warnings
from ...store.record import StoredSettings, StudyFacts, StudyRecord
from ...store.writer import write_results
from ...study.attribute import AttributeStudy
from ...study.own_data import keeps_rows
from ...study.paths import portable, short_name
from ...workfolder.job import Job
from ...workfolder.manifest import Manifest, read_manifest
from .names import PLAIN, PRIVATE, Target
from .population import Population, divide_table
from .scoring import Ranked, Rankings, rank_by_imputers, rank_by_model
from .tables import curve_table, exposure_tables, neuron_table, ppv_table
from .targets import Targets
from .value_attacks import Guesses, accuracy_table, guess_values
from .workspace import Workspace


def run(study: AttributeStudy, job: Job) -> None:
    population = divide_table(study)
    gaps = [
        f"Known sets of {knowledge.size:,} rows ({knowledge.distribution}): {population.gap(knowledge)}."
        for knowledge in population.knowledge
        if population.gap(knowledge)
    ]
    for line in (*population.dataset.notes, *population.notes, *population.warnings, *gaps):
        job.progress.note(line)
    facts = _facts(study, population)
    # The manifest of a study of another kind stays until this one has replaced it.
    if (manifest := read_manifest(job.work)) is None or manifest.settings.get("kind") == study.kind:
        settings = portable(study) if keeps_rows(study) else without_private_settings(portable(study))
        Manifest(settings=settings, fingerprint=population.fingerprint).save(job.work)
    workspace = Workspace(job.work, study, population)
    targets = Targets(workspace, job.device, job.progress)
    weights, models, warnings = _make_models(study, targets)
    health = targets.health(weights[PLAIN])

    began = time.perf_counter()
    rankings, guesses = _attack(workspace, targets, weights)
    ppv = ppv_table(rankings, study.attribute.k)
    counts, exposed = exposure_tables(rankings, ppv, facts.k)
    tables = {
        "attribute_models": models,
        "attribute_ppv": ppv,
        "attribute_curves": curve_table(rankings, study.attribute.k),
        "attribute_accuracy": accuracy_table(population, guesses),
        "attribute_neurons": neuron_table(rankings),
        "attribute_exposure": counts,
    }
    # Even without its columns, a listed id would say that this row has the sensitive value.
    if keeps_rows(study):
        tables |= {"attribute_exposed": exposed, "attribute_rows": _rows(population, exposed["sample"])}

    made = [one for stage in targets.facts.values() for one in stage]
    timings = {stage: sum(one.seconds for one in saved) for stage, saved in targets.facts.items()}
    warnings = [*population.warnings, *gaps, *(text for one in made for text in one.warnings), *warnings]
    record = StudyRecord(
        name=job.name,
        kind=study.kind,
        settings=StoredSettings.of(study),
        source=population.dataset.name,
        fingerprint=population.fingerprint,
        facts=facts.model_copy(update={"failed_checks": list(health.failed)}),
        warnings=tuple(dict.fromkeys([*health.warnings, *warnings])),
        notes=population.dataset.notes + population.notes,
        hardware=made[0].hardware,
        timings=timings | {"Attacking": time.perf_counter() - began},
    )
    write_results(job.path, record, tables)


def _facts(study: AttributeStudy, population: Population) -> StudyFacts:
    train, size = study.train, len(population.training)
    private = train.private if study.attribute.private else None
    return StudyFacts(
        models=train.models,
        column=population.sensitive.name,
        value=study.attribute.value,
        train_size=size,
        sensitive_rows=len(population.split.forget),
        candidates=population.candidates,
        k=max(k for k in study.attribute.k if k <= population.candidates),
        privacy=asdict(budget(private, size, train.batch_size, train.epochs)) if private else None,
    )


def _make_models(
    study: AttributeStudy, targets: Targets
) -> tuple[dict[Target, Weights], pd.DataFrame, list[str]]:
    """Every target's weights, a table of their accuracies, and what to warn of."""
    weights, rates = {PLAIN: targets.trained(private=False)}, {}
    if study.attribute.private and study.train.private:
        weights[PRIVATE] = targets.trained(private=True)
    for method in study.unlearn.methods if study.attribute.unlearn else ():
        name = short_name(method)
        endpoints, rates[name] = targets.unlearned(method, name, weights[PLAIN])
        weights |= {Target(method=name, eta=eta): endpoint for eta, endpoint in endpoints.items()}
    outcomes = {target: targets.outcome(own) for target, own in weights.items()}
    table = pd.DataFrame(
        {
            **asdict(target),
            "strength": rates.get(target.method or "", np.nan),
            "forget_accuracy": float(outcome.forget_utility.mean()),
            "retained_accuracy": float(outcome.retained_utility.mean()),
            "validation_accuracy": float(outcome.validation_utility.mean()),
        }
        for target, outcome in outcomes.items()
    )
    warnings = [
        text
        for name in rates
        for text in unlearning_warnings(name, outcomes[PLAIN], outcomes[Target(method=name, eta=1.0)])
    ]
    return weights, table.astype({"method": "string", "eta": float}), warnings


def _attack(
    workspace: Workspace, targets: Targets, weights: dict[Target, Weights]
) -> tuple[Rankings, dict[Target, list[Guesses]]]:
    settings, population = workspace.study.attribute, workspace.population
    imputers, untrained = [], []
    ranked: dict[Target, list[Ranked]] = {target: [] for target in weights}
    guesses: dict[Target, list[Guesses]] = {target: [] for target in weights if not target.method}
    targets.progress.start("Imputing and attacking", len(targets.runs))
    for run in targets.runs:
        imputed = workspace.imputations(run)
        imputers.append(rank_by_imputers(settings, population, run, imputed))
        untrained.append(rank_by_model(settings, population, run, targets.network(None, run), None))
        for target, own in weights.items():
            network = targets.network(own, run)
            ranked[target].append(rank_by_model(settings, population, run, network, imputed))
            if target in guesses:
                guesses[target].append(guess_values(population, run, network, imputed))
        targets.progress.advance()
    return Rankings(population, imputers, untrained, ranked), guesses


def _rows(population: Population, samples: pd.Series) -> pd.DataFrame:
    dataset = population.dataset
    assert dataset.table is not None
    rows = np.flatnonzero(np.isin(dataset.ids, samples.to_numpy(str)))
    return pd.DataFrame(
        {
            "sample": dataset.ids[rows],
            "row": [
                json.dumps(row, ensure_ascii=False) for row in dataset.table.iloc[rows].to_dict("records")
            ],
        },
        dtype="string",
    )
