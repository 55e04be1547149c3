"""Settings that `init` proposes for a table. A study itself never guesses them."""

import re

import numpy as np

from ..study.data import DataSettings
from .columns import matching
from .inference import FEW, survey
from .tables import Table

_MARKER = re.compile(r"[^\w\s]{1,3}|n|x|nd|nr|n\.a\.?|none|nil|missing|unknown|#\S+[!?]", re.IGNORECASE)
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid)|sample)|.*[a-z](Id|ID)")


def with_guesses(table: Table, data: DataSettings) -> tuple[DataSettings, list[str]]:
    """`data` with the table's own marks for "missing" and its id column, and a sentence on each guess."""
    settled = {found for name in (*data.drop, *data.categorical) for found in matching(table.columns, name)}
    labels = matching(table.columns, data.label or "label")
    identifier, said = data.id, []
    markers: list[str] = []
    for name in table.columns:
        if name in settled or (name in labels and data.label_above is None):
            continue
        column = table.column(name)
        if _ID_NAME.fullmatch(name) and identifier is None and column.is_unique and (column != "").all():
            identifier = name
            said.append(f"{name!r} looks like the rows' ids, so it is data.id.")
        if name in matching(table.columns, identifier or ""):
            continue
        cells = survey(table, name, (*data.missing, *markers))
        words = cells.values[cells.words].tolist()
        if len(words) == 1 and _MARKER.fullmatch(words[0]) and not np.isnan(cells.numbers).all():
            markers += words
            said.append(f"{words[0]!r} stands among the numbers of {name!r}, so it is in data.missing.")
    return data.model_copy(update={"id": identifier, "missing": (*data.missing, *markers)}), said


def possible_codes(values: np.ndarray) -> bool:
    """Whether a column of numbers could as well be codes for categories."""
    distinct = np.unique(values[~np.isnan(values)])
    return 2 < len(distinct) <= FEW and not (distinct % 1).any()
