"""The file that holds the coins, and the hash that commits the auditor to them."""

from pathlib import Path
from typing import Any, Literal

from ...tasks.base import Task
from ...tasks.known import stored_task
from ..envelope import Envelope, Part

COINS_FILE, ENROL_FILE, QUERIES_FILE = "secret.json", "enrol.csv", "queries.csv"
ABOUT_FILE = "ABOUT.txt"

Pairing = Literal["natural", "marked", "controls"]


class Record(Part):
    sample: str
    label: str
    features: list[str]
    references: list[float]
    """Its score under each reference model, the most useful first. Empty unless it is in a pair."""


class Coins(Envelope):
    """All that `ask` and a verdict need."""

    WHAT = "a file of canaries"
    COMMAND = "canary new"
    SORTED_KEYS = False

    format: Literal[1] = 1
    salt: str
    seeded: bool
    design: Pairing
    level: float
    tolerance: float
    response: str | None = None
    """What the first release wrote in place of `task`."""
    task: dict[str, Any] | None = None
    classes: list[str]
    types: dict[str, str]
    """The features' columns in order, each with its pandas type."""
    unlike_in: str | None
    """The column in which deleted and control records differ, if they do."""
    enrol_hash: str | None
    pairs: list[tuple[int, int]]
    """The places in `records` of each enrolled record and its partner."""
    copies: list[tuple[int, int]] | None = None
    """The places of their near copies, pair for pair. The first release asked none."""
    ordinary: list[int] | None = None
    """The places of real rows that are in no pair, if there were enough."""
    records: list[Record]
    """In the order of the queries."""
    frame: str | None = None
    """Their features as the model is asked about them: see `cells.packed`."""

    @property
    def stored_task(self) -> Task:
        return stored_task(self.task, self.response)


def read_coins(path: Path, committed: str | None = None) -> Coins:
    """From the folder or the file. `committed` is the hash that was handed over beforehand."""
    return Coins.read(path / COINS_FILE if path.is_dir() else path, committed)
