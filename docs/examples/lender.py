"""Plays a lender who has erased 40 people and retrained, on the bundled Adult census data."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder

ADULT = Path(__file__).parents[2] / "data" / "adult" / "adult.csv.gz"
ROWS = pd.read_csv(ADULT, nrows=4_000, na_values="?").reset_index(names="person")


def erased() -> pd.DataFrame:
    return ROWS[:40]


def table() -> pd.DataFrame:
    return ROWS[40:3_000]


def test() -> pd.DataFrame:
    return ROWS[3_000:]


def build(seed: int) -> Pipeline:
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    words = make_column_selector(dtype_exclude="number")
    columns = make_column_transformer((codes, words), remainder="passthrough")
    return make_pipeline(columns, RandomForestClassifier(50, random_state=seed))


@cache
def _deployed(first_row: int) -> Pipeline:
    rows = ROWS[first_row:3_000]
    return build(seed=7).fit(rows.drop(columns=["person", "income"]), rows["income"])


def retrained(rows: pd.DataFrame) -> np.ndarray:
    return _deployed(40).predict_proba(rows)


def stale(rows: pd.DataFrame) -> np.ndarray:
    """The old model, which was left in service by mistake."""
    return _deployed(0).predict_proba(rows)
