"""The check's three steps, from the cheapest. The first that decides ends it."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtri

from ...arrays import Bools, Floats, Ints, Strings
from ...data.grid import plain_name
from ...data.tables import Table, TableSource
from ...errors import UserError, abridge
from ...levels import LEVEL
from ...progress import SILENT, Progress
from ...seeds import derive_seed, generator
from ...study.data import DataSettings
from ...study.paths import short_name
from ...user_code.loading import unload
from ..ask.ask import Asking, answers
from ..ask.queries import Questionnaire
from ..certificate import Certificate, Digester, Estimate
from .design import Design
from .fits import Builder, Fit, can_replay, fitting, recipe_of
from .history import History, require_writable
from .remaining import UNMEASURED, calibrate
from .replay import replayed
from .rows import Rows
from .tables import Tables

REFERENCES, TOLERANCE = 16, 0.25
FEWEST_CONTROLS = 60
"""Of each kind, for the references' calibration."""
FIELDS = (
    *("verdict", "method", "reason", "people", "rows", "p"),
    *("remaining", "remaining_low", "remaining_high", "fits", "queries"),
)
_MOST_REFERENCES = 1_000
_FAINT = 0.03
"""A recipe barely remembers if being trained on raises a row's score by less than this on average."""


@dataclass(frozen=True)
class Check:
    """What is to be checked, and on what terms."""

    table: TableSource
    erased: TableSource
    validation: TableSource
    data: DataSettings
    model: Builder
    asking: Asking
    before: TableSource | None = None
    readmit: TableSource | None = None
    references: int = REFERENCES
    level: float = LEVEL
    tolerance: float = TOLERANCE
    seed: int | None = None
    name: str | None = None
    about: str | None = None

    def __post_init__(self) -> None:
        if self.references % 2 or not 8 <= self.references <= _MOST_REFERENCES:
            raise UserError(f"--references is {self.references}. Give an even number from 8 to 1,000.")
        if not 0.001 <= self.level <= 0.2:
            raise UserError(f"--level is {self.level:g}. Give an error rate from 0.001 to 0.2.")
        if not 0 < self.tolerance < 1:
            raise UserError(f"--tolerance is {self.tolerance:g}. Give a share above 0 and below 1.")
        if self.data.id is None or self.data.label is None:
            raise UserError("Name the column of people's ids with --id, and the predicted one with --label.")
        if plain_name(self.data.id) == plain_name(self.data.label):
            raise UserError("--id and --label name the same column. Give --id the one that names people.")


@dataclass(frozen=True)
class Finding:
    verdict: str
    method: str
    reason: str | None = None
    people: int = 0
    rows: int = 0
    p: float | None = None
    remaining: float | None = None
    remaining_low: float | None = None
    remaining_high: float | None = None
    fits: int = 0
    queries: int = 0
    places: str = ""
    """Where the rows that decided stand in the table. They are told to the runner, and never stored."""
    counts: dict[str, int] = field(default_factory=dict)
    replayed: bool = False
    """Whether a replay was tried."""
    unlike_pandas: tuple[str, ...] = ()
    faint: bool = False
    """The recipe barely remembers anyone."""

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIELDS}


def run_check(
    check: Check, results: Path, progress: Progress = SILENT
) -> tuple[Finding, Certificate, History]:
    """Nothing is written. `History.add` keeps the certificate, and puts the erased people on the register."""
    unload()
    history = History(results, check.name or _default_name(check.table))
    require_writable(history.folder)
    tables = Tables.read(check.data, check.table, check.validation, check.before)
    people, erased, doubts = tables.request(check.erased)
    readmitted, more = (
        tables.listed(check.readmit, "--readmit") if check.readmit is not None else (people[:0], [])
    )
    for doubt in (*doubts, *more):
        progress.note(f"Warning: {doubt}")
    history = history.erasing(people, readmitted)
    if (held := tables.holding(people)).any() or erased is None:
        found = _in_table(tables.table, held, tables.table_ids, "still")
    elif (alike := tables.resembling(people)).any():
        found = _respelt(tables, Rows.of(tables, erased), alike)
    elif (back := history.registered(tables.table_ids)).any():
        found = _in_table(tables.table, back, tables.table_ids, "returned", reason="returned")
    else:
        found = _by_model(check, Rows.of(tables, erased), progress)
    found = replace(found, people=len(people), rows=int(held.sum()) if erased is None else len(erased))
    digest, given = Digester(results), {"table": tables.table, "validation": tables.validation}
    estimate = None
    if found.remaining is not None:
        estimate = Estimate(value=found.remaining, low=found.remaining_low, high=found.remaining_high)
    recipe = short_name(check.model) if isinstance(check.model, str) else getattr(check.model, "__name__", "")
    certificate = Certificate(
        test="check",
        task=check.data.named_task.name,
        verdict=found.verdict,
        reason=found.reason,
        model=check.asking.model.name,
        about=check.about,
        estimate=estimate,
        terms={"name": history.name, "method": found.method, "recipe": recipe}
        | {name: getattr(check, name) for name in ("level", "tolerance", "seed")},
        counts={name: getattr(found, name) for name in ("people", "rows", "fits", "queries")}
        | found.counts
        | history.counts,
        warnings=[],
        digests={"request": history.request} | {name: digest.of(each.cells) for name, each in given.items()},
    )
    return found, certificate, history


def _default_name(table: TableSource) -> str:
    if not isinstance(table, str | Path):
        return "table"
    name = short_name(str(table)) if ".py:" in str(table) else Path(table).name.split(".")[0]
    return re.sub(r"[^\w .+=-]", "_", name.replace(".py:", "-")).strip()


def _in_table(table: Table, rows: Bools, people: Strings, count: str, reason: str | None = None) -> Finding:
    verdict, places = "inconclusive" if reason else "remembered", _places(table, np.flatnonzero(rows))
    return Finding(verdict, "table", reason, places=places, counts={count: len(np.unique(people[rows]))})


def _places(table: Table, rows: Ints) -> str:
    return abridge([*map(table.where, rows[:3]), *rows[3:]], 3)


def _respelt(tables: Tables, rows: Rows, alike: Bools) -> Finding:
    """Such an id may be someone else's, so only an erased row under it proves anything."""
    if (same := rows.rekeyed()).any():
        return _in_table(rows.cited, same, rows.ids, "still")
    return _in_table(tables.table, alike, tables.table_ids, "respelt", reason="person")


def _by_model(check: Check, rows: Rows, progress: Progress) -> Finding:
    for note in rows.notes:
        progress.note(note)
    recipe = recipe_of(check.model, rows.dataset, check.data.label_above is None)
    replay = can_replay(recipe, check.seed)
    twin, people = rows.twins(rows.erased), pd.factorize(rows.ids)[0]
    twins = {"twins": int(twin.sum())}
    # In a coarse table, equal rows are innocent. Elsewhere they are the erased people under new ids.
    usual = rows.twins(rows.validation).mean()
    many = twin.all() or twin.mean() > usual + check.tolerance
    if many and bdtrc(twin.sum() - 1, len(twin), usual) < check.level:
        reason = "twins" if twin.all() else "person"
        return Finding(
            "inconclusive", "table", reason, places=_places(rows.cited, rows.copies()), counts=twins
        )

    # The same controls for the same tables, so that running it again cannot change the verdict.
    draw = derive_seed(0, "check", len(rows.table), len(rows.erased))
    design = Design.of(people, rows.table, rows.erased, rows.validation, check.references, generator(draw))
    deployed = _ask(check.asking, rows, design, progress)
    found = Finding(
        "inconclusive", "references", queries=len(deployed), counts=twins, unlike_pandas=rows.unlike_pandas
    )
    with fitting(recipe, design.rows, check.references, progress) as fit:
        if replay:
            fits = [Fit(each, check.seed, in_order=True) for each in (rows.table, rows.stale)]
            found = replace(found, fits=len(fits), replayed=True)
            # A regressor's answer is its label less its prediction, and only the prediction is rounded.
            offset = 0 if rows.dataset.classes else rows.dataset.labels[design.rows]
            without, with_them = fit("Replaying", fits) - offset
            if verdict := replayed(deployed - offset, without, with_them, people[rows.erased]):
                share = float(verdict == "remembered")
                bounds = dict.fromkeys(("remaining", "remaining_low", "remaining_high"), share)
                return replace(found, verdict=verdict, method="replay", **bounds)  # type: ignore[arg-type]
        if twin.all():
            return replace(found, reason="twins")
        if min(design.trained.sum(), design.unseen.sum()) < FEWEST_CONTROLS:
            return replace(found, reason="few_controls")
        sets = enumerate(design.training_sets())
        references = fit("Fitting references", [Fit(each, derive_seed(draw, place)) for place, each in sets])
    return _by_references(
        replace(found, fits=found.fits + len(references)), check, rows, design, references, deployed
    )


def _ask(asking: Asking, rows: Rows, design: Design, progress: Progress) -> Floats:
    """Messages name a row by its place in its file, so that no id reaches a log."""
    dataset, task = rows.dataset, rows.dataset.task
    assert dataset.frame is not None
    names = [f"{rows.cited.where(row)} (query {place + 1})" for place, row in enumerate(design.rows)]
    labels = dict(zip(names, dataset.written_labels(design.rows), strict=True))
    cells, ordinary = dataset.frame.iloc[design.rows], np.flatnonzero(~design.erased).tolist()

    def ask(trained_on: Ints) -> Floats:
        reader = task.reader(labels, dataset.classes, asking.classes or rows.classes_of(trained_on))
        found = answers(Questionnaire(names, cells, task, reader, "", ordinary), asking, progress)
        return np.asarray(found[task.scales[-1]])

    try:
        return ask(rows.table)
    except UserError:
        # If a class's last rows were erased, the old model has one more output than the new.
        if asking.classes or rows.classes_of(rows.stale) == rows.classes_of(rows.table):
            raise
        return ask(rows.stale)


def _by_references(
    found: Finding, check: Check, rows: Rows, design: Design, references: Floats, deployed: Floats
) -> Finding:
    dataset, task = rows.dataset, rows.dataset.task
    about = dataset.labels[design.rows], pd.factorize(rows.ids[design.rows])[0], dataset.inputs(design.rows)
    remaining = calibrate(task, design, references, deployed, about).remaining(~rows.twins(rows.erased)[None])
    (verdict,), (reason,) = (each.tolist() for each in remaining.verdicts(check.level, check.tolerance))
    scores, inside = task.score(references)[:, ~design.erased], design.inside[:, ~design.erased]
    faint = bool(scores[inside].mean() - scores[~inside].mean() < _FAINT)
    found = replace(found, verdict=verdict, reason=reason or None, faint=faint)
    if reason in UNMEASURED:
        return found
    value, reach = float(remaining.value[0]), float(-ndtri(check.level) * remaining.error[0])
    p = float(remaining.p()[0])
    return replace(found, p=p, remaining=value, remaining_low=value - reach, remaining_high=value + reach)
