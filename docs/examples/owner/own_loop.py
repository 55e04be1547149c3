"""A torch model with its own preprocessing and AdamW loop, in a class that has `fit` and `predict_proba`."""

import numpy as np
import pandas as pd
import torch
from torch import nn


class Network:
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, table: pd.DataFrame, labels: np.ndarray) -> None:
        torch.manual_seed(self.seed)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        numbers = pd.get_dummies(table, dtype=float)
        self.mean, self.spread = numbers.mean(), numbers.std().replace(0, 1)
        inputs, targets = self.encode(table), torch.as_tensor(codes)
        self.net = nn.Sequential(nn.Linear(len(self.mean), 64), nn.ReLU(), nn.Linear(64, len(self.classes_)))
        optimizer = torch.optim.AdamW(self.net.parameters(), lr=0.02)
        for _ in range(30):
            for batch in torch.randperm(len(inputs)).split(256):
                optimizer.zero_grad()
                nn.functional.cross_entropy(self.net(inputs[batch]), targets[batch]).backward()
                optimizer.step()

    @torch.no_grad()
    def predict_proba(self, table: pd.DataFrame) -> np.ndarray:
        return self.net(self.encode(table)).softmax(1).numpy()

    def encode(self, table: pd.DataFrame) -> torch.Tensor:
        numbers = pd.get_dummies(table, dtype=float).reindex(columns=self.mean.index, fill_value=0)
        return torch.tensor(((numbers - self.mean) / self.spread).fillna(0).to_numpy(), dtype=torch.float32)


def build(seed: int) -> Network:
    return Network(seed)
