"""Looking up any sample of a study by its id, and how well a forgotten one was forgotten."""

import unicodedata
from difflib import get_close_matches
from functools import lru_cache

import pandas as pd

from ..arrays import Floats
from ..audit.cube import TRAINED, Endpoint
from ..data.columns import find_column
from ..store.margins import RETRAINED, load_margins, stored_endpoints
from ..store.reader import Results
from .content import unchanged_source
from .view import View

BEFORE, CHEAT, HONEST, NEVER = "Before unlearning", "The cheat", "Honest unlearning", "Never trained on it"
_MOST_SUGGESTED = 5


def find_sample(results: Results, typed: str) -> str | None:
    """The id as the study spells it. Case and outer spaces don't count, unless they tell two ids apart."""
    ids = _ids(results)
    if typed in ids:
        return typed
    alike = [each for each in ids if _folded(each) == _folded(typed)]
    return alike[0] if len(alike) == 1 else None


def similar_ids(results: Results, typed: str) -> list[str]:
    """Those that differ only by case, spaces or leading zeros, and then others that are close."""
    ids, bare = _ids(results), _folded(typed).lstrip("0")
    alike = [each for each in ids if _folded(each).lstrip("0") == bare]
    return alike[:_MOST_SUGGESTED] or get_close_matches(typed.strip(), ids, _MOST_SUGGESTED, 0.7)


def group_of(results: Results, typed: str) -> str | None:
    """The tested group that has this value in its column, or that has a member with this id."""
    if results.record.facts.secret_kind != "group":
        return None
    groups = results.query(
        "SELECT secrets.sample AS name, samples.sample AS member FROM secrets JOIN samples USING (probe)"
    )
    values, source = groups["name"].str.partition("=")[2], unchanged_source(results)
    wanted = _folded(typed)
    if source is not None and source.table is not None:
        column = find_column(source.table.columns, results.record.settings.given["secrets"]["group"], "")
        cells = source.table[column].set_axis(source.ids)
        values = cells.reindex(groups["member"]).set_axis(groups.index)
        wanted = next((_folded(cell) for row, cell in cells.items() if _folded(str(row)) == wanted), wanted)
    found = groups["name"][
        (values.map(_folded) == wanted) | (groups["member"].map(_folded) == _folded(typed))
    ]
    return found.iloc[0] if len(found) == 1 else None


def own_responses(results: Results, sample: str, view: View) -> pd.DataFrame:
    """A row a surrogate, and a column for each stage at which it answered about this forgotten sample."""
    probe = int(results.table("samples", ["probe"], sample=sample, role="forget")["probe"].iloc[0])
    found = _by_stage(results, view, f"probe = {probe}")
    return pd.DataFrame({stage: each[:, 0].astype(float) for stage, each in found.items()})


@lru_cache(maxsize=4)
def unseen_responses(results: Results, view: View) -> dict[str, Floats]:
    """For the same stages, surrogates × validation samples; empty if there are none."""
    wanted = "probe IN (SELECT probe FROM samples WHERE role = 'validation')"
    return _by_stage(results, view, wanted) if results.record.facts.validation else {}


def _by_stage(results: Results, view: View, wanted: str) -> dict[str, Floats]:
    stages = [
        (BEFORE, TRAINED),
        *([(CHEAT, Endpoint(str(view.method), view.eta))] if view.eta and view.eta != 1 else []),
        (HONEST, Endpoint(str(view.method), 1.0)),
        (NEVER, RETRAINED),
        (NEVER, Endpoint("retrain", 1.0)),
    ]
    stored = stored_endpoints(results)
    return {stage: load_margins(results, each, wanted) for stage, each in stages if each in stored}


def _ids(results: Results) -> list[str]:
    tables = (name for name in ("samples", "unvaried_leakage") if name in results.columns)
    return pd.concat(results.remembered(name, "sample") for name in tables)["sample"].unique().tolist()


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()
