"""Ask a model in batches: in memory, or into a responses file with each finished batch kept."""

import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...errors import UserError
from ...files import atomic
from ...progress import SILENT, Progress
from ...spreadsheet import to_csv
from .queries import Features, Questionnaire, read_queries
from .repeats import Repeats

BATCH = 64
_REORDERED = (
    "The model replied otherwise about rows that were asked alone than about the same rows in a batch. It "
    "seems to reorder its replies, or to let rows affect each other, so no reply can be trusted to be its "
    "row's. Have it reply in the order of the request, or give --batch 1."
)


class _Changed(Exception):
    """The replies to resume from are another model's."""


class Model(Protocol):
    """A `Server`, a `Function` or a `Checkpoint`."""

    @property
    def identity(self) -> str:
        """Differs between models. It is stored only as a hash."""

    @property
    def name(self) -> str:
        """For a certificate. It holds no login or token."""

    def opened(
        self, queries: Questionnaire, progress: Progress
    ) -> AbstractContextManager[Callable[[Features], Any]]:
        """Gives a function from a batch of the `queries` to their replies."""


@dataclass(frozen=True)
class Asking:
    """Whom to ask, and how."""

    model: Model
    classes: tuple[str, ...] = ()
    batch: int = BATCH


def answers(queries: Questionnaire, asking: Asking, progress: Progress = SILENT) -> pd.DataFrame:
    """The model's responses, as `ask` would write them. Nothing is written."""
    replies: list[Any] = []
    reordered = _collect(queries, asking, replies, progress, keep=lambda _: None)
    return _responses(queries, replies, reordered, progress)


def ask(source: Path, out: Path, asking: Asking, progress: Progress = SILENT) -> pd.DataFrame:
    """Write the model's responses to the queries of a plan or a canary folder, and return them."""
    queries = read_queries(source, asking.classes)
    saved = _Saved(out.with_name(f"{out.name}.unfinished"), queries.digest(asking.model.identity))
    replies = saved.read(progress)
    try:
        reordered = _collect(queries, asking, replies, progress, saved.write)
    except _Changed:
        raise UserError(
            f"The model no longer gives the replies that are kept in {saved.path.name}, so it has changed "
            "since. Two models' responses must not mix. Restore that model and run this again, or delete the "
            "file to ask the present one everything."
        ) from None
    except UserError as error:
        if not replies:
            raise
        raise UserError(
            f"{error}\n{len(replies):,} of {len(queries.samples):,} replies are kept in {saved.path.name}. "
            "The same command resumes from them; delete that file to start anew."
        ) from None
    try:
        frame = _responses(queries, replies, reordered, progress)
    except UserError:
        saved.path.unlink()  # These replies would be refused again.
        raise
    _write(out, to_csv(frame).encode(), progress)
    saved.path.unlink()
    return frame


def _collect(
    queries: Questionnaire,
    asking: Asking,
    replies: list[Any],
    progress: Progress,
    keep: Callable[[list[Any]], None],
) -> bool:
    """Add the missing replies to `replies`, and say whether the model reorders them.

    `keep` is called with them after each batch.
    """
    places, batch = np.arange(len(queries.samples)), asking.batch
    if batch < 1:
        raise UserError(f"--batch is {batch}. Give 1 or more.")

    def read(replies: list[Any], rows: Ints) -> Floats:
        return (
            queries.reader.responses(replies, [queries.samples[row] for row in rows])[0] / queries.task.spread
        )

    def again(rows: Ints, size: int) -> Floats:
        parts = np.split(rows, range(size, len(rows), size))
        return read([reply for part in parts for reply in _ask_batch(queries, part, reply_to)], rows)

    with asking.model.opened(queries, progress) as reply_to:
        repeats = Repeats(again, batch)
        since = repeats.model_since(read(replies, places[: len(replies)])) if replies else "same"
        if since == "changed":
            raise _Changed
        if since == "unknown":
            progress.note(
                "The replies are too noisy to show that the model is the same, so all are asked anew."
            )
            replies.clear()
        progress.start("Asking", len(places), len(replies))
        while len(replies) < len(places):
            new = _ask_batch(queries, places[len(replies) :][:batch], reply_to)
            replies += new
            keep(replies)
            progress.advance(len(new))
        return repeats.reordered(read(replies, places))


def _responses(
    queries: Questionnaire, replies: list[Any], reordered: bool, progress: Progress
) -> pd.DataFrame:
    if reordered:
        raise UserError(_REORDERED)
    responses, note = queries.reader.responses(replies, queries.samples)
    queries.reader.check_meaning(
        [replies[row] for row in queries.ordinary], [queries.samples[row] for row in queries.ordinary]
    )
    progress.note(note)
    return pd.DataFrame({"sample": queries.samples, queries.task.scale_of(replies): responses})


def _ask_batch(queries: Questionnaire, places: Ints, reply_to: Callable[[Features], Any]) -> list[Any]:
    rows, samples = queries.rows, [queries.samples[place] for place in places]
    replies = reply_to(rows.iloc[places].set_axis(places) if isinstance(rows, pd.DataFrame) else rows[places])
    if len(samples) == 1 and (not isinstance(replies, list) or _is_one_row(replies)):
        replies = [replies]
    if not isinstance(replies, list) or len(replies) != len(samples):
        given = f"{len(replies):,} rows" if isinstance(replies, list) else f"a {type(replies).__name__}"
        raise UserError(
            f"The model was asked about {len(samples):,} rows, from sample {samples[0]!r}, and replied with "
            f"{given}. It must give one reply for each, in order."
        )
    return queries.reader.checked(replies, samples)


def _is_one_row(replies: list[Any]) -> bool:
    """Code that squeezes its output gives a single row's numbers without the list around them."""
    return len(replies) > 1 and not any(isinstance(each, list | dict | str) for each in replies)


def _write(out: Path, content: bytes, progress: Progress) -> None:
    """Responses from before a deletion can never be asked for again, so none is written over."""
    with atomic(out) as partial:
        partial.write_bytes(content)
        if out.is_file() and out.read_bytes() != content:
            names = (out.with_suffix(f".old{number}{out.suffix}") for number in count(1))
            earlier = out.rename(next(name for name in names if not name.exists()))
            progress.note(f"{out.name} existed already. It is now {earlier.name}.")


class _Saved:
    """The replies so far, beside the responses file."""

    def __init__(self, path: Path, digest: str) -> None:
        self.path, self._digest = path, digest

    def read(self, progress: Progress) -> list[Any]:
        if not self.path.exists():
            return []
        try:
            content = json.loads(self.path.read_bytes())
            replies = list(content[self._digest])
        except (OSError, ValueError, KeyError, TypeError):
            progress.note(f"{self.path.name} is from other queries or another model, so all are asked anew.")
            return []
        hours = (time.time() - self.path.stat().st_mtime) / 3600
        progress.note(f"Resuming after {len(replies):,} replies, the last from {hours:.1f} hours ago.")
        return replies

    def write(self, replies: list[Any]) -> None:
        with atomic(self.path) as partial:
            partial.write_text(json.dumps({self._digest: replies}))
