"""The neuron attack (Jayaraman and Evans, arXiv:2209.01292).

Activations are samples × neurons, taken with the sensitive column set to t* in every row.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import QuantileTransformer

from ...arrays import Bools, Floats, Ints


def correlations(activations: Floats, sensitive: Bools) -> Floats:
    """Each neuron's Pearson correlation with "is t*"; 0 where either never varies."""
    # Subtracting a row first makes a constant neuron exactly zero, which its rounded mean would not.
    centred = activations - activations[0]
    centred -= centred.mean(axis=0)
    truth = (sensitive - sensitive.mean()).astype(centred.dtype)
    size = np.linalg.norm(centred, axis=0) * np.linalg.norm(truth)
    return np.divide(truth @ centred, size, out=np.zeros_like(size), where=size > 0)


@dataclass(frozen=True)
class NeuronAttack:
    neurons: Ints
    """The most correlated first."""
    weights: Floats
    """Their correlations on the known set, all positive."""
    scaler: QuantileTransformer | None
    """Maps their activations to quantiles of the known set's. None if no neuron rises with t*."""

    @classmethod
    def fit(cls, activations: Floats, sensitive: Bools, count: int) -> "NeuronAttack":
        """Choose up to `count` neurons on the known set."""
        found = correlations(activations, sensitive)
        best = np.argsort(-found, kind="stable")[:count]
        best = best[found[best] > 0]
        scaler = QuantileTransformer(n_quantiles=min(len(activations), 1_000), subsample=None)
        return cls(best, found[best], scaler.fit(activations[:, best]) if len(best) else None)

    def score(self, activations: Floats) -> Floats:
        """The correlation-weighted mean of the chosen neurons' quantiles, in [0, 1]."""
        if self.scaler is None:
            return np.zeros(len(activations))
        quantiles = self.scaler.transform(activations[:, self.neurons].astype(np.float64))
        return np.average(quantiles, axis=1, weights=self.weights)
