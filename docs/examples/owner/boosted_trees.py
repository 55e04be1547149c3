"""An XGBoost model. It needs numbers for its inputs and its labels, so this class encodes both."""

import numpy as np
import pandas as pd
from xgboost import XGBClassifier


class BoostedTrees:
    def __init__(self, seed: int) -> None:
        self.trees = XGBClassifier(subsample=0.8, random_state=seed)

    def fit(self, table: pd.DataFrame, labels: np.ndarray) -> None:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.columns = pd.get_dummies(table).columns
        self.trees.fit(self.encode(table), codes)

    def predict_proba(self, table: pd.DataFrame) -> np.ndarray:
        return self.trees.predict_proba(self.encode(table))

    def encode(self, table: pd.DataFrame) -> np.ndarray:
        return pd.get_dummies(table).reindex(columns=self.columns, fill_value=0).to_numpy(float)


def build(seed: int) -> BoostedTrees:
    return BoostedTrees(seed)
