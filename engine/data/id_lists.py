"""A user's list of samples, such as a deletion request. Where it could mean other people, it is refused."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..arrays import Ints, Strings
from ..errors import UserError, abridge
from ..study.data import DataSettings
from .columns import is_id_name
from .dataset import Source
from .grid import plain_name
from .messages import Message
from .tables import Table, read_table

OWN_NAMES = ("sample", "sample_id")
"""What this program calls an id. A column called `id` may be anyone's, such as a ticket's."""
_FLAGS = {"0", "1", "yes", "no", "y", "n", "true", "false"}
_NOT_GRANTED = {"rejected", "denied", "declined", "withdrawn", "cancelled", "pending", "keep"}


def listed_rows(
    path: Path, data: DataSettings, source: Source, purpose: str, among: Ints | None = None
) -> tuple[Source, Ints]:
    """`source` with a note on how the file was read; and the rows that it lists, out of `among`."""
    if not path.exists():
        raise UserError(
            f"{purpose} names {path}, but there is no such file. Give the path of a file of sample ids"
            + ", `random` or `class:LABEL`" * (purpose == "forget.select")
            + "."
        )
    table = read_table(path, ["sample", *filter(None, [data.id]), "id", "sample_id"])
    name = _id_column(table, data, source)
    what = f"a sample of {source.name} with a label" if among is None else "the id of a retained sample"
    among = np.arange(len(source.ids)) if among is None else among
    rows = among[table.positions(name, source.ids[among], what=what)]
    if source.table is not None:
        _refuse_disagreement(table, name, source.table, rows)
    origin = "one a line" if table.bare else f"in its column {name!r}"
    meaning = "zero-based rows" if source.table is not None and data.id is None else "ids"
    note = f"{purpose}: {table.name} lists {len(rows):,} {meaning}, {origin}: {abridge(source.ids[rows])}."
    doubts = _doubts(table, name, data, source)
    return replace(source, notes=(*source.notes, note), warnings=(*source.warnings, *doubts)), rows


def _id_column(table: Table, data: DataSettings, source: Source) -> str:
    sure = {plain_name(name) for name in (*OWN_NAMES, data.id) if name} - {"id"}
    named = [name for name in table.columns if plain_name(name) in sure]
    if data.id is None and source.table is not None and (table.bare or not named):
        _refuse_keys(table, source.table, source.ids)
    # Under a sure name it has no rival but another such; under `id`, any other column of ids.
    rivals = named or [name for name in table.columns if _holds_ids(table.cells[name], source)]
    found = named or [name for name in table.columns if plain_name(name) == "id"]
    if not found:
        raise UserError(
            f"{table.name} has no column of ids, only {abridge(map(repr, table.columns))}. Call the right "
            f"one {data.id or 'sample'!r}, or write one id a line."
        )
    for rival in rivals:
        if not table.cells[rival].equals(table.cells[found[0]]):
            raise UserError(
                f"{table.name} has both {found[0]!r} and {rival!r}, which could each name the samples. "
                "Delete the other, and call the right one 'sample'."
            )
    return found[0]


def _holds_ids(cells: pd.Series, source: Source) -> bool:
    """A request may repeat someone, or name a few whom the data lacks. A column of flags holds no ids."""
    known = cells.str.replace(r"[.,]0+$", "", regex=True).isin(source.ids)
    return bool(known.mean() >= 0.5 and 2 * cells.nunique() > len(cells))


def _refuse_keys(table: Table, rows: pd.DataFrame, numbers: Strings) -> None:
    """Without `data.id`, ids are row numbers, but the list may mean the values of a column."""
    shared = set(map(plain_name, table.columns))
    for name in rows.columns:
        cells = rows[name]
        if not (is_id_name(name) or (plain_name(name) in shared and cells.is_unique)):
            continue
        held = any(table.cells[column].isin(cells).mean() >= 0.5 for column in table.columns)
        if (held or plain_name(name) in shared) and not (cells == numbers).all():
            raise UserError(
                f"{table.name} seems to name samples by the data's column {name!r}, but data.id is not set, "
                f"so ids are zero-based rows. Set data.id = {name!r} or, if row numbers are meant, put them "
                "under the header 'sample'."
            )


def _refuse_disagreement(table: Table, name: str, data: pd.DataFrame, rows: Ints) -> None:
    """A column such as `email` that both files have must point to the same people as the ids do."""
    keys = {plain_name(key): data[key] for key in data.columns}
    for other in table.columns:
        if (key := keys.get(plain_name(other))) is not None and key.is_unique:
            found = pd.Index(key).get_indexer(table.cells[other])
            if (wrong := (found >= 0) & (found != rows)).any():
                raise UserError(
                    f"{table.where(wrong.argmax())}: {name!r} and {other!r} name different samples. Correct "
                    "that, or keep only the column that holds the data's ids."
                )


def _doubts(table: Table, name: str, data: DataSettings, source: Source) -> list[str]:
    doubts = [f"{doubt} Check that the right people are listed." for doubt in table.doubts]
    if plain_name(name) == "id" != plain_name(data.id or "") and len(table.columns) > 1:
        doubts.append(
            f"The column {name!r} of {table.name} was taken for the samples' ids. Check that it does not "
            f"number the requests, and call it {data.id or 'sample'!r} to confirm."
        )
    if table.bare and table.cells[name].iloc[0] == "0":
        doubts.append(
            f"The first line of {table.name} is 0, and was read as an id. It may be a header, as pandas "
            "writes one for a Series. If so, replace it with 'sample'; if not, put that word above it."
        )
    if skipped := [cell for cell in table.titles if cell in source.ids]:
        text = (
            f"{table.name} has {abridge(skipped)} above its header, where ids are not read. If they belong "
            "to the list, move them below it."
        )
        doubts.append(Message(text, [abridge(skipped)]))
    for other in table.columns:
        flags = set(table.cells[other].str.casefold())
        if other != name and len(flags) > 1 and (flags - {""} <= _FLAGS or flags & _NOT_GRANTED):
            doubts.append(
                f"Every row of {table.name} counts, whatever {other!r} says. Delete any that should not."
            )
    return doubts
