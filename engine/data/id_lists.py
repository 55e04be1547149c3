"""A user's list of samples, such as a deletion request. Where it could mean other people, it is refused."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..arrays import Ints, Strings
from ..errors import UserError, abridge
from ..study.data import DataSettings
from ..study.paths import names_function
from .columns import find_column, is_id_name
from .dataset import Source
from .grid import plain_name
from .messages import Message
from .tables import Table, TableSource, read_table

OWN_NAMES = ("sample", "sample_id")
"""What this program calls an id. A column called `id` may be anyone's, such as a ticket's."""
_FLAGS = {"0", "1", "yes", "no", "y", "n", "true", "false"}
_NOT_GRANTED = {"rejected", "denied", "declined", "withdrawn", "cancelled", "pending", "keep"}


def requested_rows(
    request: TableSource, data: DataSettings, source: Source, purpose: str, group: str | None = None
) -> tuple[Source, Ints]:
    """As `listed_rows`, for a deletion request. The erased people's rows in the test table leave `source`."""
    source, rows = listed_rows(request, data, source, purpose, group=group)
    if source.people is None or source.held_out is None:
        return source, rows
    trained = rows[~source.held_out[rows]]
    kept = ~(source.held_out & np.isin(source.people, source.people[trained]))
    return source.take(np.flatnonzero(kept)), (np.cumsum(kept) - 1)[rows[kept[rows]]]


def listed_rows(
    listed: TableSource,
    data: DataSettings,
    source: Source,
    purpose: str,
    among: Ints | None = None,
    group: str | None = None,
) -> tuple[Source, Ints]:
    """`source` with a note on how the list was read; and the rows that it names, out of `among`.

    A person stands for all their rows. So does a value of the column `group`, which then is the person.
    """
    if not isinstance(listed, pd.DataFrame) and not (Path(listed).exists() or names_function(listed)):
        raise UserError(
            f"{purpose} names {listed}, but there is no such file. Give the path of a file of sample ids"
            + ", `random` or `class:LABEL`" * (purpose == "forget.select")
            + "."
        )
    expect = ["sample", *filter(None, [data.id, group]), "id", "sample_id", *data.text_columns.values()]
    table = read_table(listed, expect, called=purpose, run_code=True)
    what = f"a sample of {source.name} with a label" if among is None else "the id of a retained sample"
    among = np.arange(len(source.ids)) if among is None else among
    people = source.people
    if _holds_texts(table, data, group):
        return _by_text(table, data, source, purpose, among, group)
    if group and source.table is not None and (name := _group_column(table, data, source, group)):
        source, people = _grouped(source, group), _groups(source, group)
    else:
        name = _id_column(table, data, source)
        people = None if table.cells[name].isin(source.ids).all() else people
    if people is None:
        rows = among[table.positions(name, source.ids[among], what=what)]
        meaning = "zero-based rows" if source.table is not None and data.id is None else "ids"
        ids, count = source.ids[rows], f"{len(rows):,} {meaning}"
    else:
        known = np.unique(people[among])
        ids = known[table.positions(name, known, what=f"a person of {source.name}", repeats=True)]
        rows = among[np.isin(people[among], ids)]
        count = f"{people_count(len(set(ids)))} with {len(rows):,} rows"
    if source.table is not None:
        _refuse_disagreement(table, name, ids, source.table, source.ids if people is None else people)
    origin, named = "one a line" if table.layout.bare else f"in its column {name!r}", abridge(pd.unique(ids))
    note = Message(
        f"{purpose}: {table.name} lists {count}, {origin}: {named}.", [named] * (people is not None)
    )
    doubts = _doubts(table, name, data, source)
    return replace(source, notes=(*source.notes, note), warnings=(*source.warnings, *doubts)), rows


def people_count(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


def _groups(source: Source, group: str) -> Strings:
    assert source.table is not None
    return source.table[find_column(source.table.columns, group, "secrets.group")].to_numpy(str)


def _grouped(source: Source, group: str) -> Source:
    """A group's value is a cell, which is not stored. So the person is named after their first row."""
    _, first, codes = np.unique(groups := _groups(source, group), return_index=True, return_inverse=True)
    return replace(source, people=np.where(groups == "", source.ids, source.ids[first[codes]]))


def _holds_texts(table: Table, data: DataSettings, group: str | None) -> bool:
    """Whether it has a language model's rows, and nothing else that surely names them."""
    named = any(map(table.has, filter(None, (*OWN_NAMES, data.id, group))))
    found = [table.has(name) for name in data.text_columns.values()]
    return any(found) and not named and (all(found) or not table.has("id"))


def _by_text(
    table: Table, data: DataSettings, source: Source, purpose: str, among: Ints, group: str | None
) -> tuple[Source, Ints]:
    """Every copy of a listed text counts, since one that stayed would keep it in the model."""
    assert source.table is not None
    cells, names = source.table, list(data.text_columns.values())
    listed, held = (
        pd.MultiIndex.from_arrays([column.str.replace(r"\s+", " ", regex=True) for column in columns])
        for columns in (
            map(table.column, names),
            (cells[find_column(cells.columns, n, purpose)] for n in names),
        )
    )
    if (unknown := ~listed.isin(held[among])).any():
        raise UserError(
            f"{table.where(unknown.argmax())}: no {'' if len(among) == len(held) else 'retained '}row of "
            f"{source.name} has this text ({unknown.sum():,} of {len(table):,} are unknown). Copy the rows "
            "unchanged, or list their ids under the header 'sample'."
        )
    rows = among[held[among].isin(listed)]
    if group and source.people is None:
        source = _grouped(source, group)
    doubts = list(table.layout.doubts)
    if source.people is not None and (left := np.isin(source.people, source.people[rows]).sum() - len(rows)):
        doubts.append(
            f"The people in {table.name} have {left:,} more text(s), which it does not list and which are "
            "not unlearned. Add those, if the people are to be forgotten."
        )
    note = f"{purpose}: {table.name} lists {len(rows):,} rows, matched by their texts."
    return replace(source, notes=(*source.notes, note), warnings=(*source.warnings, *doubts)), rows


def _group_column(table: Table, data: DataSettings, source: Source, group: str) -> str | None:
    """The list's column of groups, if it names those and no samples."""
    named = {plain_name(name): name for name in table.columns if not table.layout.bare}
    own = {plain_name(name) for name in (*OWN_NAMES, data.id) if name}
    if own & set(named) or plain_name(group) in own:
        return None
    if plain_name(group) in named:
        return named[plain_name(group)]
    cells = table.cells.iloc[:, 0]
    if len(table.columns) > 1 or not cells.isin(_groups(source, group)).all():
        return None
    if cells.isin(source.ids).all():
        raise UserError(
            f"The ids in {table.name} could name samples, or values of {group!r}. Put the header 'sample' or "
            f"{group!r} above them."
        )
    return table.columns[0]


def _id_column(table: Table, data: DataSettings, source: Source) -> str:
    sure = {plain_name(name) for name in (*OWN_NAMES, data.id) if name} - {"id"}
    named = [name for name in table.columns if plain_name(name) in sure]
    if data.id is None and source.table is not None and (table.layout.bare or not named):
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


def _known(source: Source) -> Strings:
    return source.ids if source.people is None else source.people


def _holds_ids(cells: pd.Series, source: Source) -> bool:
    """A request may repeat someone, or name a few whom the data lacks. A column of flags holds no ids."""
    known = cells.str.replace(r"[.,]0+$", "", regex=True).isin(_known(source))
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


def _refuse_disagreement(table: Table, name: str, listed: Strings, data: pd.DataFrame, ids: Strings) -> None:
    """A column such as `email` that both files have must point to the same people as the ids do."""
    keys = {plain_name(key): data[key] for key in data.columns}
    for other in table.columns:
        if (key := keys.get(plain_name(other))) is not None and key.is_unique:
            found = pd.Index(key).get_indexer(table.cells[other])
            if (wrong := (found >= 0) & (ids[found] != listed)).any():
                raise UserError(
                    f"{table.where(wrong.argmax())}: {name!r} and {other!r} name different samples. Correct "
                    "that, or keep only the column that holds the data's ids."
                )


def _doubts(table: Table, name: str, data: DataSettings, source: Source) -> list[str]:
    doubts = [f"{doubt} Check that the right people are listed." for doubt in table.layout.doubts]
    if plain_name(name) == "id" != plain_name(data.id or "") and len(table.columns) > 1:
        doubts.append(
            f"The column {name!r} of {table.name} was taken for the samples' ids. Check that it does not "
            f"number the requests, and call it {data.id or 'sample'!r} to confirm."
        )
    if table.layout.bare and table.cells[name].iloc[0] == "0":
        doubts.append(
            f"The first line of {table.name} is 0, and was read as an id. It may be a header, as pandas "
            "writes one for a Series. If so, replace it with 'sample'; if not, put that word above it."
        )
    if skipped := [cell for row in table.layout.titles for cell in row if cell in _known(source)]:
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
