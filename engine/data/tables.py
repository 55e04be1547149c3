"""The one reader of users' tables: a file in any format, `file.py:function` or a DataFrame."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from bs4.dammit import UnicodeDammit

from ..arrays import Bools, Floats, Ints, Strings
from ..errors import UserError, abridge
from ..study.paths import names_function, short_name
from ..user_code.failures import blaming
from ..user_code.loading import load_function
from . import limits
from .columns import matching
from .delimited import read_delimited
from .grid import Grid, Layout
from .numerals import Mark, ambiguous_numbers, evident_mark, parse_numbers
from .typed_files import read_frame, read_json, read_parquet, read_workbook
from .unpacking import read_bytes

LONGEST_ID = 200
MISSING = ("", "?", "na", "n/a", "#n/a", "nan", "null")
TOTALS = ("total", "totals", "grand total", "sum")
JSON_SUFFIXES = {"json", "jsonl", "ndjson"}
ENCODINGS = ("utf-8", "windows-1252")
_JSON_START = re.compile(rb'[\s\[]*\{\s*"')
TableSource: TypeAlias = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Table:
    """Rows of stripped text. Columns are found in any letter case; errors give the file and the line."""

    name: str
    cells: pd.DataFrame
    written: pd.DataFrame
    """The cells as the file has them, for whatever goes back to its owner."""
    typed: pd.DataFrame
    """The columns that came with a type of their own, as they came. A CSV has none."""
    lines: Ints
    files: tuple[tuple[int, str], ...]
    """Each file's first row, and how to cite a place in it."""
    notes: tuple[str, ...]
    layout: Layout
    decimal: Mark | None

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
                f"{cells.iloc[bad[0]][:40]!r}{more}. Correct it."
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
        cells, written, typed = (
            each[chosen].reset_index(drop=True) for each in (self.cells, self.written, self.typed)
        )
        return replace(self, cells=cells, written=written, typed=typed, lines=self.lines[chosen], files=files)

    def mark(self, cells: pd.Series, name: str) -> Mark:
        """The decimal mark of some cells of the column `name`: their own, else the other columns'."""
        if not cells.str.contains("[.,]").any() or name in self.typed.select_dtypes("number"):
            return "."
        if mark := self.decimal or evident_mark(cells):
            return mark
        ambiguous = ambiguous_numbers(cells)
        if ambiguous.empty:
            return "."
        if self._usual_mark:
            return self._usual_mark
        # Three decimals throughout are common. Beside whole numbers, as 1.705 beside 973, they are not.
        uneven = cells.str.fullmatch("[^0-9]*[1-9][0-9]{1,2}[^0-9]*").any()
        if uneven or self.layout.separator == ";" or ambiguous.str.contains(",").any():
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
    source: TableSource,
    expect: Sequence[str] = (),
    *,
    names: Sequence[str] = (),
    decimal: Mark | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    most_rows: int = limits.CELLS,
    called: str = "the DataFrame",
    run_code: bool = False,
) -> Table:
    """Read a table whose header has some of the names in `expect`, or that has no header but `names`.

    A bare list, one value a line, is read as the column `expect[0]`. Messages call a DataFrame `called`.
    `file.py:function` is followed only with `run_code`, as a path may come from someone else's results file.
    """
    if not isinstance(source, pd.DataFrame) and run_code and names_function(source):
        source, called = _returned(str(source)), short_name(str(source))
    if isinstance(source, pd.DataFrame):
        limits.check_table(len(source), source.shape[1], most_rows, file := called)
        grid = read_frame(source, "with their own types")
    else:
        content, file = read_bytes(Path(source)), Path(source).name
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            grid = read_workbook(content, file, expect, names, most_rows, sheet)
        elif content.startswith(b"PAR1") and (content.endswith(b"PAR1") or ".parquet" in file):
            grid = read_parquet(content, file, most_rows)
        else:
            content, encoding = _as_utf_8(content, encoding, file)
            if JSON_SUFFIXES & set(file.lower().split(".")[1:]) or _JSON_START.match(content):
                grid = read_json(content.decode(), file, expect, most_rows)
            else:
                grid = read_delimited(content, file, expect, names, most_rows, encoding)
    return _table(grid, file, expect, decimal)


def _returned(function: str) -> pd.DataFrame:
    with blaming(function, lambda: "when called for its table"):
        frame = load_function(function)()
    if not isinstance(frame, pd.DataFrame):
        raise UserError(
            f"{short_name(function)} returned a {type(frame).__name__}. Return a pandas DataFrame."
        )
    return frame


def _as_utf_8(content: bytes, encoding: str | None, file: str) -> tuple[bytes, str]:
    """With the name of the encoding that it had."""
    tried = [encoding.lower()] if encoding else ENCODINGS
    text = UnicodeDammit(content or b"\n", user_encodings=tried)
    found = text.original_encoding or "utf-8"
    damaged = text.contains_replacement_characters and text.unicode_markup
    if damaged or not found.startswith((*tried, "utf")):
        raise UserError(
            f"{file} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as UTF-8 or, for "
            "a study's data, set data.encoding."
        )
    guessed = "Windows-1252 (if letters look wrong, set data.encoding or save it as UTF-8)"
    plain = (text.unicode_markup or "").replace("\0", "").replace("\ufeff", "")
    return plain.encode(), encoding or (guessed if found == ENCODINGS[1] else found.upper())


def _table(grid: Grid, file: str, expect: Sequence[str], decimal: Mark | None) -> Table:
    """Each column under a name of its own."""
    layout = grid.layout
    if not len(grid.lines):
        raise UserError(
            f"{file} has a header ({abridge(layout.names, 3)[:60]}) but no rows. Export the table again or, "
            "if these are ids, write one id a line."
        )
    skipped = f", {len(layout.titles)} {layout.unit}(s) above the table skipped" * bool(layout.titles)
    notes = [f"{file}: {len(grid.lines):,} rows, {layout.description}{skipped}."]
    cells, written, typed = (dict[str, pd.Series]() for _ in range(3))
    for place, (name, column) in enumerate(zip(layout.names, grid.columns, strict=True)):
        name, tidy = unicodedata.normalize("NFC", name.strip()), column.str.strip()
        if not pc.all(pc.string_is_ascii(pa.array(tidy))).as_py():
            tidy = tidy.str.normalize("NFC").astype(tidy.dtype)
        if not name and (tidy == "").all():
            continue
        if name in cells and cells[name].equals(tidy):
            notes.append(f"{file}: column {place + 1} repeats {name!r}, cell for cell, and is read once.")
            continue
        if name in cells and matching(expect, name):
            raise UserError(f"{file} has several columns called {name!r}, which differ. Rename all but one.")
        own = f"{name} (column {place + 1})" if name in cells else name or f"column {place + 1}"
        if name in cells:
            notes.append(f"{file} has several columns called {name!r}. A later one is read as {own!r}.")
        cells[own], written[own] = column if tidy.equals(column) else tidy, column
        typed |= {own: grid.typed[place]} if place in grid.typed else {}
    if not cells:
        raise UserError(f"{file} has no column of numbers or text. Save it with one value in each cell.")
    first, cite = next(iter(cells.values())), f"{file}, {layout.unit}"
    if first.iloc[-1].casefold().rstrip(":") in TOTALS and (first == first.iloc[-1]).sum() == 1:
        raise UserError(f"{cite} {grid.lines[-1]} looks like a row of totals. Delete it.")
    frames = pd.DataFrame(cells), pd.DataFrame(written), pd.DataFrame(typed, first.index)
    return Table(file, *frames, np.array(grid.lines), ((0, cite),), tuple(notes), layout, decimal)
