"""A model behind the user's own code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import UserError
from ...progress import Progress
from ...study.code_files import sources_hash
from ...study.paths import short_name
from ...user_code.failures import blaming
from ...user_code.loading import load_function
from .queries import Features, Questionnaire


@dataclass(frozen=True)
class Function:
    function: str | Callable[[Any], Any]
    """`file.py:name`, or the function itself."""

    def __post_init__(self) -> None:
        if isinstance(self.function, str) and ".py:" not in self.function:
            raise UserError(f"--function is {self.function!r}. Write it as FILE.py:NAME.")

    @property
    def identity(self) -> str:
        if isinstance(self.function, str):
            return f"{self.function} {sources_hash(Path(self.function.rpartition(':')[0]))}"
        return f"{self.function!r} {id(self.function)}"

    @property
    def name(self) -> str:
        own = self.function
        return (
            f"the function {short_name(own) if isinstance(own, str) else getattr(own, '__name__', 'given')}"
        )

    @contextmanager
    def opened(self, queries: Questionnaire, progress: Progress) -> Iterator[Callable[[Features], Any]]:
        yield self._ask

    def _ask(self, rows: Features) -> Any:
        if isinstance(rows, pd.DataFrame) or rows.ndim == 2:
            rows = pd.DataFrame(rows).reset_index(drop=True)
        if isinstance(self.function, str):
            function = load_function(self.function)
            with blaming(self.function, lambda: f"when called with {len(rows):,} rows"):
                return _plain(function(rows))
        return _plain(self.function(rows))


def _plain(replies: Any) -> Any:
    """As a server would send them. A frame whose columns were never named is an array."""
    if isinstance(replies, pd.DataFrame):
        unnamed = isinstance(replies.columns, pd.RangeIndex)
        return replies.to_numpy().tolist() if unnamed else replies.rename(columns=str).to_dict("records")
    if isinstance(replies, list | tuple):
        return [_plain(each) for each in replies]
    if isinstance(replies, dict):
        return {str(name): _plain(value) for name, value in replies.items()}
    return replies.tolist() if hasattr(replies, "tolist") else replies
