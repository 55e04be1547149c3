"""Candidates from a table of labelled rows: natural, marked, or deleted ones with controls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Bools, Ints
from ...data.column_types import label_cells
from ...data.columns import find_column
from ...data.dataset import number_text
from ...data.labels import read_labels
from ...data.tables import TableSource
from ...data.typed_table import feature_frame, read_otherwise, unlike_pandas
from ...errors import UserError, abridge
from ...tasks.base import Labels, Supervised, Task
from ..cells import types_of
from .altering import altered, new_ids
from .candidates import MOST_PAIRS, ORDINARY, CanaryOptions, Candidates
from .controls import with_controls
from .references import References, as_numbers

_DRAWS, _DISTANCE = 12, 1.5
"""A marked number is the one of so many that is nearest to so many standard deviations from the true one."""
MOST_ROWS = 10_000
"""The references learn from at most this many rows besides the candidates."""


@dataclass(frozen=True)
class LabelledRows:
    """The user's records."""

    cells: pd.DataFrame
    """As they were written, but for the labels."""
    frame: pd.DataFrame
    """The features, as a model takes them."""
    spelling: dict[str, str]
    """How the file writes each label of `cells`."""
    label: str | None
    id: str | None
    first_file: Bools
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def features(self) -> list[str]:
        return list(self.frame)

    def typed(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The features of rows that are made of the table's cells."""
        columns = {}
        for name, values in self.frame.items():
            first = ~self.cells[name].duplicated()
            places = pd.Index(self.cells[name][first]).get_indexer(cells[name])
            columns[name] = values[first].iloc[places].reset_index(drop=True)
        return pd.DataFrame(columns)

    def plain(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The same as text again, with one spelling for each value."""
        return self.typed(cells).astype("string").fillna("")


def table_candidates(file: TableSource, options: CanaryOptions, random: np.random.Generator) -> Candidates:
    rows = read_rows(file, options)
    labels, classes = _labels(rows, options.named_task)
    task = options.named_task.fitted(labels)
    assert isinstance(task, Supervised)
    used = _subsample(rows, options, random)
    cells, labels, real = rows.cells.iloc[used], labels[used], len(used)
    if options.marked:
        made = _marked(rows, cells, classes, options.pairs or 0, random)
        given = (
            pd.Index(classes).get_indexer(made[rows.label]) if classes else task.labels_of(made[rows.label])
        )
        # The references are to be like a model that never saw the rows that these were made from.
        real -= (sources := min(len(made), real // 2))
        cells = pd.concat([cells.iloc[sources:], made])
        labels = np.concatenate([labels[sources:], given])
    cells = cells.reset_index(drop=True)
    plain = rows.plain(cells)
    references = References(plain, labels, task, real, random)
    warnings, unlike, strata = list(rows.warnings), None, task.strata(labels)
    if options.controls is not None:
        deleted = rows.first_file[used]
        chosen, unlike = with_controls(plain, strata, references.unseen, deleted, options, random)
        if options.pairs is None and (left := rows.first_file.sum() - len(chosen) // 2):
            warnings.append(f"{left:,} deleted records found no control of their label, and are left out.")
    else:
        chosen = np.arange(real, len(cells)) if options.marked else _natural(plain, strata, options, random)
        chosen = chosen[np.lexsort((references.unseen[chosen], strata[chosen]))]
        if repeats := plain.iloc[chosen].duplicated().sum():
            warnings.append(
                f"The file has too few different rows, so {repeats:,} of the {len(chosen):,} records equal "
                "another. Those hide each other's trace. Give more rows, or lower --pairs."
            )
    scores = references.scores(chosen)
    spare = np.setdiff1d(np.arange(real), chosen)
    if options.controls is not None:
        spare = spare[~deleted[spare]]
    return Candidates(
        cells.iloc[chosen].reset_index(drop=True),
        altered(cells[rows.features], plain, chosen, max(1, plain.shape[1] // 20), random),
        cells.iloc[spare[:ORDINARY]],
        rows.label,
        rows.id,
        types_of(rows.frame),
        classes,
        scores,
        task,
        forecasts=references.forecasts(chosen, scores, options),
        unlike_in=unlike,
        spelling=rows.spelling,
        typed=rows.typed,
        notes=rows.notes,
        warnings=tuple(warnings),
    )


def read_rows(file: TableSource, options: CanaryOptions) -> LabelledRows:
    """The file's rows that have a label, and then the controls'."""
    table, first_control, identifier = options.read(file)
    label = find_column(table.columns, str(options.label), "--label")
    if identifier == label or len(table.columns) <= 1 + bool(identifier):
        raise UserError(f"{table.name} needs a column to predict from, besides --label and another for --id.")
    frame = feature_frame(table, [name for name in table.columns if name not in (label, identifier)])
    cells, notes = table.written, [*table.notes, *unlike_pandas(read_otherwise(table, frame))]
    first_file, labels = np.arange(len(table)) < first_control, label_cells(table, label, ())
    plain = labels.values
    if not options.named_task.has_classes:
        plain = plain.mask(np.isfinite(labels.numbers), list(map(number_text, labels.numbers)))
    written, cells[label] = cells[label], plain.to_numpy(object)[labels.codes]
    spelling = written.groupby(cells[label]).first().to_dict()
    used = ~labels.absent[labels.codes]
    warnings = [
        f"{name!r} is different in every row. If it identifies people, start again with --id: as it is, it "
        "is sent to the model, and marked records repeat real people's values of it."
        for name, column in frame.items()
        if len(column) > 50 and column.is_unique and not (as_numbers(table.cells[name]) % 1).any()
    ]
    if not used.all():
        marks = abridge(map(repr, labels.values[labels.absent]))
        warnings.append(f"{np.count_nonzero(~used):,} rows have no {label!r} ({marks}), and are left out.")
    if identifier is not None:
        people = table.distinct(identifier)[0]
        later = pd.DataFrame({"person": people, "file": first_file, "used": used}).duplicated().to_numpy()
        table.take(~later & used).refuse_repeats(people[~later & used], identifier)
        cells[identifier] = table.text(identifier)
        if (later & used).any():
            notes.append(f"Ids repeat. Each of the {(used & ~later).sum():,} people counts with one row.")
        used = used & ~later
    return LabelledRows(
        cells[used], frame[used], spelling, label, identifier, first_file[used], tuple(notes), tuple(warnings)
    )


def _labels(rows: LabelledRows, task: Task) -> tuple[Labels, tuple[str, ...]]:
    try:
        return read_labels(rows.cells[rows.label].to_numpy(object), f"The label column {rows.label!r}", task)
    except UserError as error:
        cause = str(error).partition(". Choose")[0].rstrip(".")
        number = ", and --task regression if that is a quantity" * task.has_classes
        raise UserError(f"{cause}. Give --label the column that the model predicts{number}.") from error


def _subsample(rows: LabelledRows, options: CanaryOptions, random: np.random.Generator) -> Ints:
    """Every deleted record stays."""
    order = random.permutation(len(rows.cells))
    if options.controls is None:
        return order[: MOST_ROWS + 2 * (options.pairs or 0)]
    deleted = order[rows.first_file[order]][: 2 * MOST_PAIRS]
    return np.concatenate([deleted, order[~rows.first_file[order]][: max(MOST_ROWS, 2 * len(deleted))]])


def _natural(
    features: pd.DataFrame, labels: Ints, options: CanaryOptions, random: np.random.Generator
) -> Ints:
    """Rows at random, with an even number of each label. Equal rows count as one, while others last."""
    wanted = options.pairs or 0

    def paired(among: Bools) -> Ints:
        groups = [np.flatnonzero(among & (labels == label)) for label in np.unique(labels)]
        return np.concatenate([rows[: len(rows) // 2 * 2].reshape(-1, 2) for rows in groups])

    pairs = random.permutation(paired(~features.duplicated().to_numpy()))
    if len(pairs) < wanted:
        pairs = np.concatenate([pairs, random.permutation(paired(~np.isin(np.arange(len(labels)), pairs)))])
    if len(pairs) < wanted:
        raise UserError(
            f"The file's {len(labels):,} rows make only {len(pairs):,} pairs of the same label. Lower "
            "--pairs, give more rows, or use --marked."
        )
    return pairs[:wanted].ravel()


def _marked(
    rows: LabelledRows, real: pd.DataFrame, classes: tuple[str, ...], pairs: int, random: np.random.Generator
) -> pd.DataFrame:
    """The first rows of `real`, with a few cells changed and a label at random. No model can predict that."""
    features, sources = real[rows.features], np.arange(8 * pairs) % len(real)
    made = altered(features, rows.plain(real), sources, max(2, len(rows.features) // 10), random)
    made = made[~rows.plain(made).duplicated()].head(2 * pairs)
    if len(made) < 2 * pairs:
        raise UserError(
            f"The file's columns have too few values to make {2 * pairs:,} different records. Lower "
            f"--pairs to {len(made) // 2:,}, or give more columns."
        )
    if classes:
        made[rows.label] = np.repeat(random.choice(classes, pairs), 2)
    else:
        made[rows.label] = _far_labels(real[rows.label], made.index.to_numpy() % len(real), random)
    if rows.id is not None:
        made[rows.id] = new_ids(rows.cells[rows.id], len(made), random)
    return made[list(rows.cells)]


def _far_labels(labels: pd.Series, rows: Ints, random: np.random.Generator) -> np.ndarray:
    """For each of `rows`, a real number that is far from its own. Training on a near one leaves no trace."""
    numbers, drawn = as_numbers(labels).to_numpy(), random.integers(len(labels), size=(len(rows), _DRAWS))
    misses = np.abs(np.abs(numbers[drawn] - numbers[rows, None]) - _DISTANCE * numbers.std())
    return np.asarray(labels.to_numpy()[drawn[np.arange(len(rows)), misses.argmin(1)]])
