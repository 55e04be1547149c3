"""The one reader of users' tables: CSV, TSV or Parquet, gzipped or not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..arrays import Bools, Floats, Ints, Strings
from ..errors import UserError, abridge, suggest
from . import limits
from .columns import matching
from .delimited import read_delimited
from .numerals import Mark, ambiguous_numbers, evident_mark, parse_numbers
from .parquet import read_parquet
from .unpacking import read_bytes

LONGEST_ID = 200
TOTALS = ("total", "totals", "grand total", "sum")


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
    semicolons: bool = False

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
        found[found < 0] = index.get_indexer(pd.Index(ids[found < 0]).str.replace(r"[.,]0+$", "", regex=True))
        if (found < 0).any():
            row = (found[codes] < 0).argmax()
            first, *others = ids[found < 0].tolist()
            raise UserError(
                f"{self.where(row)}: {first!r} is not {what}"
                + (f", nor are {abridge(others)}" if others else "")
                + f". Ids here look like {abridge(known[:3].tolist())}. Correct or remove it"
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
        if self._usual_mark is None and (self.semicolons or ambiguous.str.contains(",").any()):
            raise UserError(
                f"{self.where((self.column(name) == ambiguous.iloc[0]).argmax())}: {ambiguous.iloc[0]!r} "
                f"in {name!r} could have a decimal mark or a thousands mark. Save the file with commas "
                "between "
                'cells and a decimal point, or, for a study\'s data, set data.decimal to "." or ",".'
            )
        return self._usual_mark or "."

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
        raise UserError(f"{file} is a workbook or an archive, not a text table. Save or unpack it as CSV.")
    parquet = content.startswith(b"PAR1") and (content.endswith(b"PAR1") or ".parquet" in path.suffixes)
    if parquet:
        grid = read_parquet(content, file, most_rows)
    else:
        grid = read_delimited(content, file, expect, names, encoding, most_rows)
    if not len(grid.lines):
        raise UserError(f"{file} has a header but no rows. Export the table again.")
    kept = [
        (name or f"column {place}", pd.arrays.ArrowStringArray(column))
        for place, (name, column) in enumerate(zip(grid.names, grid.columns, strict=True), 1)
        if name or pc.any(pc.not_equal(column, "")).as_py()
    ]
    if twice := [name for name, count in Counter(name for name, _ in kept).items() if count > 1]:
        raise UserError(
            f"{file} has several columns called {twice[0]!r}. Rename them. If that line is no header, add "
            "one or, for a study's data, list the names in data.columns."
        )
    table = Table(
        file,
        pd.DataFrame(dict(kept)),
        grid.lines,
        ((0, f"{file}, {'row' if parquet else 'line'}"),),
        (f"{file}: {len(grid.lines):,} rows, {grid.description}.",),
        decimal,
        grid.separator == ";",
    )
    first = table.cells.iloc[:, 0]
    if first.iloc[-1].casefold().rstrip(":") in TOTALS and (first == first.iloc[-1]).sum() == 1:
        raise UserError(f"{table.where(len(table) - 1)} looks like a row of totals. Delete it.")
    return table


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
        semicolons=any(table.semicolons for table in tables),
    )
