"""Play an owner whose forest trains on loans.csv: first with the canaries, then retrained without them."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

LOANS = Path(__file__).with_name("loans.csv")


@cache
def model(*files: Path) -> Callable[[pd.DataFrame], np.ndarray]:
    rows = pd.concat(map(pd.read_csv, files)).drop(columns="customer_id")
    numbers = FunctionTransformer(lambda cells: cells.apply(pd.to_numeric, errors="coerce"))
    encoder = make_column_transformer(
        (OneHotEncoder(), ["home", "region"]), (numbers, ["age", "income", "loan"])
    )
    forest = make_pipeline(encoder, RandomForestClassifier(random_state=0))
    return forest.fit(rows.drop(columns="repaid"), rows["repaid"]).predict_proba


def before(rows: pd.DataFrame) -> np.ndarray:
    return model(LOANS, Path("canaries/enrol.csv"))(rows)


def after(rows: pd.DataFrame) -> np.ndarray:
    return model(LOANS)(rows)
