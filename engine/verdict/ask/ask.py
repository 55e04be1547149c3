"""Ask a model in batches: in memory, or into a responses file with each finished batch kept."""

import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from ...errors import UserError
from ...files import atomic
from ...progress import SILENT, Progress
from ...spreadsheet import to_csv
from .queries import Queries, Rows, read_queries

BATCH = 64


class Model(Protocol):
    """An `Endpoint` or a `Function`."""

    @property
    def identity(self) -> str:
        """Differs between models. It is stored only as a hash."""

    @property
    def name(self) -> str:
        """For a certificate. It holds no login or token."""

    def opened(self, progress: Progress) -> AbstractContextManager[Callable[[Rows], Any]]:
        """Gives a function from rows to their replies."""


@dataclass(frozen=True)
class Asking:
    """Whom to ask, and how."""

    model: Model
    classes: tuple[str, ...] = ()
    batch: int = BATCH


def answers(
    queries: Queries, model: Model, *, batch: int = BATCH, progress: Progress = SILENT
) -> pd.DataFrame:
    """The model's responses, as `ask` would write them. Nothing is written."""
    replies: list[Any] = []
    _collect(queries, model, replies, batch, progress, keep=lambda _: None)
    return _responses(queries, replies, progress)


def ask(
    source: Path,
    out: Path,
    model: Model,
    *,
    classes: tuple[str, ...] = (),
    batch: int = BATCH,
    progress: Progress = SILENT,
) -> pd.DataFrame:
    """Write the model's responses to the queries of a plan or a canary folder, and return them."""
    queries = read_queries(source, classes)
    saved = _Saved(out.with_name(f"{out.name}.unfinished"), queries.digest(model.identity))
    replies = saved.read(progress)
    try:
        _collect(queries, model, replies, batch, progress, saved.write)
    except UserError as error:
        if not replies:
            raise
        raise UserError(
            f"{error}\n{len(replies):,} of {len(queries.samples):,} replies are kept in {saved.path.name}. "
            "The same command resumes from them; delete that file if the model changes first."
        ) from None
    try:
        frame = _responses(queries, replies, progress)
    except UserError:
        saved.path.unlink()  # Batches that contradict each other would fail again.
        raise
    _write(out, to_csv(frame).encode(), progress)
    saved.path.unlink()
    return frame


def _collect(
    queries: Queries,
    model: Model,
    replies: list[Any],
    batch: int,
    progress: Progress,
    keep: Callable[[list[Any]], None],
) -> None:
    """Add the missing replies to `replies`, and call `keep` with them after each batch."""
    if batch < 1:
        raise UserError(f"--batch is {batch}. Give 1 or more.")
    progress.start("Asking", len(queries.samples), len(replies))
    with model.opened(progress) as reply_to:
        while len(replies) < len(queries.samples):
            new = _ask_batch(queries, slice(len(replies), len(replies) + batch), reply_to)
            replies += new
            keep(replies)
            progress.advance(len(new))


def _responses(queries: Queries, replies: list[Any], progress: Progress) -> pd.DataFrame:
    responses, note = queries.reader.responses(replies, queries.samples)
    progress.note(note)
    return pd.DataFrame({"sample": queries.samples, queries.reader.column: responses})


def _ask_batch(queries: Queries, part: slice, reply_to: Callable[[Rows], Any]) -> list[Any]:
    rows, samples = queries.rows[part], queries.samples[part]
    replies = reply_to(rows.reset_index(drop=True) if isinstance(rows, pd.DataFrame) else rows)
    if not isinstance(replies, list) or len(replies) != len(samples):
        given = f"{len(replies):,} rows" if isinstance(replies, list) else f"a {type(replies).__name__}"
        raise UserError(
            f"The model was asked about {len(samples):,} rows, from sample {samples[0]!r}, and replied with "
            f"{given}. It must give one row of class probabilities or one log-likelihood for each, in order."
        )
    return queries.reader.checked(replies, samples)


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
        progress.note(
            f"Resuming after {len(replies):,} replies, the last from {hours:.1f} hours ago. If the model has "
            f"changed since, delete {self.path.name} and ask again."
        )
        return replies

    def write(self, replies: list[Any]) -> None:
        with atomic(self.path) as partial:
            partial.write_text(json.dumps({self._digest: replies}))
