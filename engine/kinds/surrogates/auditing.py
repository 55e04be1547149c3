"""The audit stage: from evidence to a results file."""

import time
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...audit.comparison.tables import comparison_tables
from ...audit.defence.applying import defence_facts, defended
from ...audit.defence.tables import defence_tables
from ...audit.evidence import Evidence, References
from ...audit.listed import Listed, read_listed
from ...audit.protocols import draw_orders
from ...audit.tables import audit, shift_shares
from ...data.messages import marked
from ...progress import SILENT, Progress
from ...store.cubes import VIEWS, cube_facts, cube_tables
from ...store.margins import margin_tables
from ...store.record import StoredSettings, StudyFacts, StudyRecord
from ...store.writer import write_results
from ...study.own_data import keeps_labels, keeps_rows
from ...study.surrogates import ImportedStudy, SurrogateStudy
from ...study.task import check_task


def audit_and_store(
    path: Path,
    name: str,
    study: SurrogateStudy | ImportedStudy,
    evidence: Evidence,
    progress: Progress = SILENT,
    listed: Listed | None = None,
) -> None:
    """`listed` stands in for the file that `audit.queries` names."""
    check_task(evidence.cube.task, study)
    listed = listed or read_listed(study.audit, evidence.cube.models)
    started, secrets = time.perf_counter(), evidence.cube.secrets
    if not keeps_rows(study):
        evidence = replace(evidence, cube=evidence.cube.anonymous())
    plain = evidence.cube
    evidence = defended(evidence, study, listed)
    cube = evidence.cube
    if (decimals := study.store.decimals) is not None:
        # Before the audit, so that the stored responses give the stored estimates.
        cube = cube.mapped(lambda margins: margins.round(decimals))
    orders, cuts = draw_orders(cube, study.audit, study.seed, listed.ids)
    audited = audit(cube, study.audit, study.seed, orders, evidence.subsets, progress, listed.designed_on)
    compared = comparison_tables(cube, evidence.retrained, audited.plans, study.audit, study.seed)
    compared |= defence_tables(plain, study, listed, progress)
    if study.defence.allowed is not None:
        # The audit counted only the samples of D_u that are on the list.
        audited.tables["alignment"]["forget_size"] = len(plain.probes.having("forget")) or None

    endpoints = shift_shares(plain)
    if evidence.utilities is not None:
        endpoints = endpoints.merge(evidence.utilities, how="left", on=["method", "eta"])
    endpoints = endpoints.assign(
        **{
            column: float("nan")
            for column in ("strength", *cube.task.utility.columns[::-1])
            if column not in endpoints
        }
    )
    previews: pd.DataFrame | None = evidence.previews if keeps_labels(study) else None
    if previews is not None and not keeps_rows(study):
        previews = previews[["sample", "label"]]
    warnings = (*evidence.health.warnings, *evidence.warnings, *cuts, *audited.warnings)
    record = StudyRecord(
        name=name,
        kind=study.kind,
        settings=StoredSettings.of(study),
        source=evidence.source,
        fingerprint=evidence.fingerprint,
        facts=StudyFacts.model_validate(
            cube_facts(cube)
            | defence_facts(study, listed)
            | {"protocols": list(orders), "train_size": evidence.train_size}
            | {"designed_on": listed.designed_on}
            | _reference_facts(evidence.references)
            | ({"person_of": evidence.person_of} if evidence.person_of else {})
            | {"failed_checks": evidence.health.failed}
        ),
        warnings=tuple(
            dict.fromkeys(warnings if secrets.kind == "sample" else marked(warnings, secrets.ids))
        ),
        notes=evidence.notes,
        hardware=evidence.hardware,
        timings={**evidence.timings, "audit": time.perf_counter() - started},
    )
    tables = (
        cube_tables(cube, previews, audited.plans)
        | margin_tables(cube, evidence.retrained, evidence.references, decimals)
        | audited.tables
        | compared
        | {"endpoints": endpoints}
    )
    write_results(path, record, tables, VIEWS)


def _reference_facts(references: References | None) -> dict[str, int | None]:
    if references is None:
        return {}
    return {"reference_train_size": references.train_size, "owner_train_size": references.owner_train_size}
