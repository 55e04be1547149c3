"""Which samples the surrogates are asked about, and in what order."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ...arrays import Ints
from ...audit.cube import Probes, choose_tracked
from ...study.surrogates import SurrogateStudy
from .roster import Roster


@dataclass(frozen=True)
class ProbeOrder:
    """Validation, forget, copied, tracked and listed samples, which all endpoints answer; then the rest."""

    rows: Ints
    prefix: int
    tracked: Ints
    """Indices of secrets."""

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(np.append(self.rows, self.prefix).astype("<i8").tobytes()).hexdigest()

    def probes(self, roster: Roster) -> Probes:
        counts = [len(roster.validation), len(roster.forget), len(roster.copies)]
        roles = np.repeat(
            ["validation", "forget", "copy", "retained"], [*counts, len(self.rows) - sum(counts)]
        )
        return Probes(roster.ids[self.rows], roles)

    def own_probes(self, roster: Roster) -> Ints:
        """For each secret its own sample's place among the probes, or −1."""
        # The extra last entry is what the row −1 finds.
        places = np.full(len(roster.ids) + 1, -1)
        places[self.rows] = np.arange(len(self.rows))
        return places[roster.own_rows]


def order_probes(roster: Roster, study: SurrogateStudy) -> ProbeOrder:
    tracked = choose_tracked(len(roster.secret_ids), study.audit.tracked, study.seed)
    listed = np.sort(_listed_rows(roster, study.audit.queries))
    first = _distinct(
        np.concatenate([roster.validation, roster.forget, roster.copies, roster.own_rows[tracked], listed])
    )
    return ProbeOrder(_distinct(np.concatenate([first, roster.own_rows])), len(first), tracked)


def _distinct(rows: Ints) -> Ints:
    rows = rows[rows >= 0]
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _listed_rows(roster: Roster, queries: str | None) -> Ints:
    if queries is None:
        return np.empty(0, np.int64)
    from ...data.tables import read_table

    known = np.concatenate([roster.validation, roster.forget, roster.copies, roster.retained])
    table = read_table(Path(queries), expect=("sample",))
    rows: Ints = known[
        table.positions("sample", roster.ids[known], what="a sample of this study", repeats=True)
    ]
    return rows
