"""What each kind of study computes on demand, from what its file holds."""

from typing import Protocol, cast

import pandas as pd

from ..store.reader import Results
from . import convex, surrogates, twins
from .view import View


class Reader(Protocol):
    """A module of these functions."""

    def secret_tradeoff(self, results: Results, secret: str, view: View) -> pd.DataFrame:
        """The rows of `tradeoff` that match the view, for one secret in place of the mean."""

    def leakage(self, results: Results, view: View, table: str) -> pd.DataFrame:
        """A per-secret table (see `per_view`), or `alignment`, for a view that is not stored."""


_READERS = {"surrogates": surrogates, "convex": convex, "twins": twins}


def reader(results: Results) -> Reader:
    return cast(Reader, _READERS[results.kind.family])
