"""The one reader of users' tables: delimited text, Parquet, a workbook or JSON, gzipped or not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Bools, Floats, Ints, Strings
from ..errors import UserError, abridge, suggest
from . import limits
from .columns import matching
from .delimited import guess_encoding, read_delimited, text_lines
from .grid import Grid
from .numerals import Mark, ambiguous_numbers, evident_mark, parse_numbers
from .typed_files import read_json, read_parquet, read_workbook
from .unpacking import read_bytes

LONGEST_ID = 200
TOTALS = ("total", "totals", "grand total", "sum")
JSON_SUFFIXES = {"json", "jsonl", "ndjson"}
_JSON_START = re.compile(rb'[\s\[]*\{\s*"')


@dataclass(frozen=True)
class Table:
    """Rows of stripped text. Columns are found in any letter case; errors give the file and the line."""

    name: str
    cells: pd.DataFrame
    lines: Ints
    files: tuple[tuple[int, str], ...]
    """Each file's first row, and how to cite a place in it."""
    notes: tuple[str, ...]
    decimal: Mark | None = None
    separator: str = ""
    titles: tuple[str, ...] = ()
    """The cells above the header."""
    bare: bool = False
    """Whether it is a list with no header."""
    doubts: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.cells.columns)

    def has(self, name: str) -> bool:
        return bool(matching(self.columns, name))

    def where(self, row: int | np.integer) -> str:
        return f"{next(cite for first, cite in reversed(self.files) if first <= row)} {self.lines[row]}"

    def column(self, name: str) -> pd.Series:
        found = matching(self.columns, name)
        if len(found) != 1:
            raise UserError(
                f"{self.name} needs one column called {name!r}. Its columns are: "
                f"{abridge(self.columns, 12)}. Rename the right one, or add a header."
            )
        return self.cells[found[0]]

    def distinct(self, name: str) -> tuple[Ints, Strings]:
        """A column of ids: each row's index into its distinct values, and those, in order of appearance."""
        cells = self.column(name)
        if cells.str.startswith("'").any():
            # The apostrophe that keeps an id such as -a or =1 from being a formula in a spreadsheet.
            cells = cells.str.replace(r"^'([=+@-])", r"\1", regex=True)
        codes, values = pd.factorize(cells)
        lengths = values.str.len().to_numpy()
        for bad, problem in ((lengths == 0, "is empty"), (lengths > LONGEST_ID, "is too long for an id")):
            if bad.any():
                raise UserError(
                    f"{self.where(bad[codes].argmax())}: {name!r} {problem}. Give it 1 to {LONGEST_ID} "
                    "characters, or delete the row."
                )
        return codes, values.to_numpy(dtype=object).astype(str)

    def text(self, name: str) -> Strings:
        """A column of ids, none of them blank."""
        codes, values = self.distinct(name)
        return values[codes]

    def numbers(self, name: str) -> Floats:
        """A column of finite numbers."""
        cells = self.column(name)
        values = parse_numbers(cells, self.mark(cells, name))
        bad = np.flatnonzero(~np.isfinite(values))
        if len(bad):
            more = f" ({len(bad) - 1:,} more like it)" * (len(bad) > 1)
            raise UserError(
                f"{self.where(bad[0])}: {name!r} should be a finite number, but is "
                f"{cells.iloc[bad[0]][:40]!r}{more}. Correct it or delete the row."
            )
        return values

    def positions(self, name: str, known: Strings, *, what: str, repeats: bool = False) -> Ints:
        """Where each id in the column is in `known`. `what` completes "… is not"."""
        codes, ids = self.distinct(name)
        index = pd.Index(known)
        found = index.get_indexer(ids)
        # A spreadsheet or a data frame readily turns 12 into 12.0.
        unknown = pd.Series(ids, dtype="str")[found < 0]
        if len(doubted := ambiguous_numbers(unknown)):
            written = doubted.iloc[0]
            raise UserError(
                f"{self.where((codes == doubted.index[0]).argmax())}: {written!r} is not {what}, and could "
                "have a decimal mark or a thousands mark. Write ids with neither."
            )
        found[found < 0] = index.get_indexer(unknown.str.replace(r"[.,]0+$", "", regex=True))
        if (found < 0).any():
            row = (found[codes] < 0).argmax()
            first, *others = ids[found < 0].tolist()
            raise UserError(
                f"{self.where(row)}: {first!r} is not {what}"
                + (f", nor are {abridge(others)}" if others else "")
                + f". Ids here look like {abridge(known[:3].tolist())}. Write one id a line, and "
                "correct or remove this one"
                + (f"; if it is a header, call it {name!r}." if row == 0 and len(self.columns) == 1 else ".")
            )
        if not repeats:
            self.refuse_repeats(found[codes], name)
        return found[codes]

    def refuse_repeats(self, keys: Ints, *names: str) -> None:
        """Refuse two rows with the same key, quoting the columns that it was made from."""
        again = np.flatnonzero(pd.Index(keys).duplicated())
        if len(again):
            cells = ", ".join(f"{name} {self.column(name).iloc[again[0]]!r}" for name in names)
            raise UserError(
                f"{self.where(again[0])}: {cells} is a duplicate of "
                f"{self.where((keys == keys[again[0]]).argmax())} ({len(again):,} in all). Keep one of each."
            )

    def take(self, chosen: Bools) -> "Table":
        files = tuple((int(chosen[:first].sum()), cite) for first, cite in self.files)
        return replace(
            self, cells=self.cells[chosen].reset_index(drop=True), lines=self.lines[chosen], files=files
        )

    def mark(self, cells: pd.Series, name: str) -> Mark:
        """The decimal mark of some cells of the column `name`: their own, else the other columns'."""
        if mark := self.decimal or evident_mark(cells):
            return mark
        ambiguous = ambiguous_numbers(cells)
        if ambiguous.empty:
            return "."
        if self._usual_mark:
            return self._usual_mark
        # Three decimals throughout are common. Beside whole numbers, as 1.705 beside 973, they are not.
        uneven = cells.str.fullmatch("[^0-9]*[1-9][0-9]{1,2}[^0-9]*").any()
        if uneven or self.separator == ";" or ambiguous.str.contains(",").any():
            cell = ambiguous.iloc[0]
            mark, whole = "." if "." in cell else ",", re.sub("[.,]", "", cell)
            raise UserError(
                f"{self.where((self.column(name) == cell).argmax())}: {cell!r} in {name!r} could have a "
                f"decimal mark or a thousands mark. If it means {whole}, remove the thousands marks or, for "
                f"a study's data, add --set data.decimal={'.,'[mark == '.']} (if it is a fraction, --set "
                f"data.decimal={mark})."
            )
        return "."

    @cached_property
    def _usual_mark(self) -> Mark | None:
        marks = {evident_mark(self.cells[name]) for name in self.columns} - {None}
        return marks.pop() if len(marks) == 1 else None


def read_table(
    path: str | Path,
    expect: Sequence[str] = (),
    *,
    names: Sequence[str] = (),
    decimal: Mark | None = None,
    encoding: str | None = None,
    most_rows: int = limits.CELLS,
) -> Table:
    """Read a table whose header has some of the names in `expect`, or that has no header but `names`.

    A bare list, one value a line, is read as the column `expect[0]`.
    """
    path = Path(path)
    content, file = read_bytes(path), path.name
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        grid = read_workbook(content, file, expect, names, most_rows)
    elif content.startswith(b"PAR1") and (content.endswith(b"PAR1") or ".parquet" in path.suffixes):
        grid = read_parquet(content, file, most_rows)
    elif JSON_SUFFIXES & set(file.lower().split(".")[1:]) or _JSON_START.match(content):
        text = "".join(text_lines(content, encoding or guess_encoding(content, file), file))
        grid = read_json(text, file, expect, most_rows)
    else:
        grid = read_delimited(content, file, expect, names, encoding, most_rows)
    if not len(grid.lines):
        raise UserError(
            f"{file} has a header ({abridge(grid.names, 3)[:60]}) but no rows. Export the table again or, if "
            "these are ids, write one id a line."
        )
    cells, repeats = _named_columns(grid, file, expect)
    skipped = f", {len(grid.titles)} {grid.unit}(s) above the table skipped" * bool(grid.titles)
    notes = (f"{file}: {len(grid.lines):,} rows, {grid.description}{skipped}.", *repeats)
    table = Table(
        file,
        cells,
        grid.lines,
        ((0, f"{file}, {grid.unit}"),),
        notes,
        decimal,
        grid.separator,
        tuple(cell for row in grid.titles for cell in row),
        grid.bare,
        grid.doubts,
    )
    first = table.cells.iloc[:, 0]
    if first.iloc[-1].casefold().rstrip(":") in TOTALS and (first == first.iloc[-1]).sum() == 1:
        raise UserError(f"{table.where(len(table) - 1)} looks like a row of totals. Delete it.")
    return table


def _named_columns(grid: Grid, file: str, expect: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """The columns, each under a name of its own, and a note on each name that was repeated."""
    columns: dict[str, pa.ChunkedArray] = {}
    notes = []
    for place, (name, column) in enumerate(zip(grid.names, grid.columns, strict=True), 1):
        if not name and not pc.any(pc.not_equal(column, "")).as_py():
            continue
        if name not in columns:
            columns[name or f"column {place}"] = column
        elif columns[name].equals(column):
            notes.append(f"{file}: column {place} repeats {name!r}, cell for cell, and is read once.")
        elif matching(expect, name):
            raise UserError(f"{file} has several columns called {name!r}, which differ. Rename all but one.")
        else:
            columns[other := f"{name} (column {place})"] = column
            notes.append(f"{file} has several columns called {name!r}. A later one is read as {other!r}.")
    return pd.DataFrame({name: pd.arrays.ArrowStringArray(each) for name, each in columns.items()}), notes


def join_tables(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns, in any order, one after another."""
    first, *others = tables
    frames, files = [first.cells], list(first.files)
    for table in others:
        for here, there in ((table, first), (first, table)):
            if lacking := [name for name in there.columns if not here.has(name)]:
                raise UserError(
                    f"{here.name} lacks the column {lacking[0]!r}, which {there.name} has. Files that are "
                    f"read together need the same columns. {suggest(lacking[0], here.columns)}"
                )
        files.append((sum(map(len, frames)), table.files[0][1]))
        frames.append(pd.DataFrame({name: table.column(name) for name in first.columns}))
    return replace(
        first,
        name=first.name + f" and {len(others)} more" * bool(others),
        cells=pd.concat(frames, ignore_index=True),
        lines=np.concatenate([table.lines for table in tables]),
        files=tuple(files),
        notes=tuple(note for table in tables for note in table.notes),
        separator=max((table.separator for table in tables), key=lambda each: (each == ";", each)),
    )
