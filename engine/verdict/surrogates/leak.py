"""What an audit tells about the people who stay in the training set: to its runner, and to its reader."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...arrays import Ints
from ...audit.auditors.choice import Leaks, transcript_leak
from ...levels import LEVEL
from ...store.reader import Results
from .decision import VerdictTest
from .setup import AuditSetup

MOST_LISTED = 20


@dataclass(frozen=True)
class Exposed:
    sample: str
    advantage: float
    q_value: float


@dataclass(frozen=True)
class Seen:
    """What some figures tell about the study's own secrets: held out, against the study's auditor."""

    advantage: float
    advantage_low: float
    advantage_high: float
    advantage_p99: float
    decoy_p99: float
    significant: int
    auditor: str


@dataclass(frozen=True)
class Leak(Seen):
    """To whoever runs the audit, and so sees every response."""

    secrets: int
    exposed: list[Exposed]
    """The most exposed of the significant ones. The others' ranks are noise."""
    reader: Seen
    """To the certificate's reader, who is taken to learn the score in full."""
    details: Seen | None
    """To a reader of each person's result, who is taken to learn those responses in full."""


def measure_leak(results: Results, setup: AuditSetup, test: VerdictTest, asked: Ints) -> Leak:
    cube, settings, queries = setup.cube, results.record.settings, test.queries
    leak_of = partial(transcript_leak, cube, setup.method, settings=settings.audit, seed=settings.seed)
    found = leak_of(asked)
    values, q_values = found.secrets[0, 0], found.q_values()[0, 0]
    top = [place for place in np.argsort(-values, kind="stable") if q_values[place] < LEVEL][:MOST_LISTED]
    return Leak(
        **vars(_seen(found)),
        secrets=len(values),
        exposed=[Exposed(str(cube.secrets.ids[at]), float(values[at]), float(q_values[at])) for at in top],
        reader=_seen(leak_of(queries.probes[queries.scored], score=test.weights)),
        details=_seen(leak_of(queries.probes[queries.personal])) if queries.personal.any() else None,
    )


def _seen(found: Leaks) -> Seen:
    (summary,) = found.summary().rename(columns={"advantage_auditor": "auditor"}).to_dict("records")
    return Seen(**summary)
