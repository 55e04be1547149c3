"""What a transcript could tell a curious auditor, and about whom."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Ints
from ..audit import blocks
from ..audit.auditors.judging import leaks, shared
from ..audit.estimates import Columns
from ..levels import LEVEL
from ..store.reader import Results
from .terms import Hearing

MOST_LISTED = 20


@dataclass(frozen=True)
class Exposed:
    sample: str
    advantage: float
    q_value: float


@dataclass(frozen=True)
class Leak:
    """Held out, against the stronger auditor, over the study's own secrets."""

    secrets: int
    advantage: float
    advantage_low: float
    advantage_high: float
    advantage_p99: float
    decoy_p99: float
    significant: int
    exposed: list[Exposed]
    """The most exposed of the significant ones. The others' ranks are noise."""


def transcript_leak(results: Results, hearing: Hearing, probes: Ints) -> Leak:
    cube, settings = hearing.cube, results.record.settings
    found = leaks(
        cube.at(hearing.method, 1),
        Columns.secrets(cube),
        Columns.decoys(cube, settings["audit"]["decoys"], settings["seed"]),
        shared(cube, np.sort(probes)[None]),
        blocks.folds(np.arange(cube.models), cube.block),
        [len(probes)],
    )
    values, q_values = found.secrets[0, 0], found.q_values()[0, 0]
    top = [place for place in np.argsort(-values, kind="stable") if q_values[place] < LEVEL][:MOST_LISTED]
    exposed = [Exposed(str(cube.secrets.ids[at]), float(values[at]), float(q_values[at])) for at in top]
    (summary,) = found.summary().drop(columns="advantage_auditor").to_dict("records")
    return Leak(len(values), **summary, exposed=exposed)
