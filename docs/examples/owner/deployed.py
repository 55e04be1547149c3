"""Stands in for the deployed model: model.py's recipe, retrained without the people in request.csv."""

import model
import numpy as np
import pandas as pd

table = pd.read_csv("train.csv", index_col="customer_id", na_values="?")
table = table.drop(pd.read_csv("request.csv")["customer_id"])
estimator = model.build(seed=0)
estimator.fit(table.drop(columns=["household", "repaid"]), table["repaid"].to_numpy())


def predict(rows: pd.DataFrame) -> np.ndarray:
    return estimator.predict_proba(rows)
