"""Looking up any sample of a study by its id, and how well a forgotten one was forgotten."""

import unicodedata
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ..audit.cube import TRAINED
from ..store.margins import RETRAINED
from ..store.reader import Results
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


def own_responses(results: Results, sample: str, view: View) -> pd.DataFrame:
    """A row a surrogate, and a column for each stage at which it answered about this forgotten sample."""
    probe = int(results.table("samples", ["probe"], sample=sample, role="forget")["probe"].iloc[0])
    stored = results.table("margins", probe=probe).set_index(["method", "eta"])
    stages = [
        (BEFORE, TRAINED),
        *([(CHEAT, (view.method, view.eta))] if view.eta not in (None, 0, 1) else []),
        (HONEST, (view.method, 1.0)),
        (NEVER, RETRAINED),
        (NEVER, ("retrain", 1.0)),
    ]
    return pd.DataFrame(
        {
            stage: np.asarray(stored.loc[key, "margins"], float) / stored.loc[key, "scale"]
            for stage, endpoint in stages
            if (key := tuple(endpoint)) in stored.index
        }
    )


def _ids(results: Results) -> list[str]:
    tables = (name for name in ("samples", "unvaried_leakage") if name in results.columns)
    return pd.concat(results.remembered(name, "sample") for name in tables)["sample"].unique().tolist()


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()
