"""Finding a table's column, or its rows, from what the user typed."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ..arrays import Bools
from ..errors import UserError, abridge, suggest
from .numerals import parse_numbers


def matching(names: Iterable[str], wanted: str) -> list[str]:
    """The names that are `wanted`: exactly if there are any, else in any letter case."""
    wanted = unicodedata.normalize("NFC", wanted.strip())
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    return [wanted] if wanted in alike else alike


def is_id_name(name: str) -> bool:
    return bool(re.fullmatch(r"(?i:(.*[ _.-])?(id|uuid)|sample)|.*[a-z](Id|ID)", name))


def find_column(names: Iterable[str], wanted: str, key: str) -> str:
    """The table's own spelling of the column that the setting `key` names."""
    names = list(names)
    found = matching(names, wanted)
    if len(found) > 1:
        raise UserError(f"{key} names {wanted!r}, which could be any of {abridge(found)}. Spell it exactly.")
    if not found:
        headless = np.isfinite(parse_numbers(pd.Series(names), ".")).any()
        raise UserError(
            f"{key} names the column {wanted!r}, which the table lacks. {suggest(wanted, names)}"
            + " If the table has no header, list its columns' names in data.columns." * bool(headless)
        )
    return found[0]


def rows_having(table: pd.DataFrame, column: str, values: str | Sequence[str], key: str) -> Bools:
    """Which rows have one of `values` in `column`. 2 and 2.0 are the same value; each must occur."""
    name = find_column(table.columns, column, key)
    codes, distinct = pd.factorize(table[name], sort=True)
    numbers = parse_numbers(pd.Series(distinct), ".")
    chosen = np.zeros(len(distinct), bool)
    for value in [values] if isinstance(values, str) else values:
        same, number = distinct.isin(matching(distinct, value)), parse_numbers(pd.Series([value]), ".")[0]
        if number.is_integer() or not same.any():  # The codes 1.1 and 1.10 differ.
            same |= numbers == number
        if not same.any():
            raise UserError(f"{key}: no row has {value!r} in the column {name!r}. {suggest(value, distinct)}")
        chosen |= same
    return chosen[codes]
