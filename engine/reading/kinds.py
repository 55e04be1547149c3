"""What each kind of study computes on demand, from what its file holds."""

from importlib import import_module
from typing import Protocol, cast

import pandas as pd

from ..errors import UserError
from ..store.reader import Results
from .view import View

READERS = {
    "surrogates": "reading.surrogates",
    "imported": "reading.surrogates",
    "convex": "reading.convex",
    "twins": "reading.twins",
    "attribute": "reading.attribute",
}


class Reader(Protocol):
    """A module of these functions."""

    def secret_tradeoff(self, results: Results, secret: str, view: View) -> pd.DataFrame:
        """The rows of `tradeoff` that match the view, for one secret in place of the mean."""

    def mean_tradeoff(self, results: Results, view: View) -> pd.DataFrame:
        """`tradeoff` at values that are not stored; only for a study with `continuous` among its facts."""

    def leakage(self, results: Results, view: View, table: str) -> pd.DataFrame:
        """A per-secret table (see `per_view`), or `alignment`, for a view that is not stored."""


def reader(results: Results) -> Reader:
    if results.record.kind not in READERS:
        raise UserError(
            f"The study {results.name!r} is of a kind that this release does not know, "
            f"{results.record.kind!r}. Upgrade unlearn-audit to read it."
        )
    return cast(Reader, import_module(f"..{READERS[results.record.kind]}", __package__))
