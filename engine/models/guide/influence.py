"""Eq. 38 and 43 carried over to any differentiable model. Importing this needs no torch.

The pilots are trained on memberships of their own, so a poor guide costs power and never invents a leak.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from ...arrays import Floats, Ints

PILOTS = 8
SKETCH = 1024
"""The most numbers that a gradient is folded to."""
DAMPING = 0.3
"""Added to the curvature's diagonal, in units of one training sample's mean share of its trace."""
_CHUNK = 4096
_MOST_LEVERAGE = 0.99


class Gradients(NamedTuple):
    """Of some samples under one model."""

    features: Floats
    """φ, samples × at most `SKETCH`, in float32: the gradient of each sample's response in the weights."""
    residual: Floats
    """How fast each sample's loss falls as its response rises."""
    curvature: Floats
    """The second derivative of that loss in the response."""


class Pilot(NamedTuple):
    rows: Ints
    """The rows of the data set that it was trained on."""
    gradients: Callable[[Ints], Gradients]
    """Of any rows of the data set."""


@dataclass(frozen=True)
class Sources:
    """Whose effect on what. Every number but those of `source` is a row of the data set."""

    rows: Ints
    source: Ints
    """For each of `rows`, ascending, the index of the secret or other sample that it belongs to."""
    own: Ints
    """Each source's own probe, which is one of its rows."""
    shared: Ints
    """The probes that are not retained."""


class Effects(NamedTuple):
    """How far training on each of some sources moves the responses."""

    shared: Floats
    """Sources × shared probes."""
    own: Floats


def effects(pilots: Sequence[Pilot], sources: Sources, damping: float = DAMPING) -> Iterator[Effects]:
    return mean_effects([_Linearised(pilot, sources.shared, damping) for pilot in pilots], sources)


class Fit(Protocol):
    def effects(self, rows: Ints, source: Ints, own: Ints) -> Floats: ...


def mean_effects(fits: Sequence[Fit], sources: Sources) -> Iterator[Effects]:
    """The mean over the fits, if any, for a few thousand sources at a time. A group's sums its rows'."""
    for part in _chunks(len(sources.own) if fits else 0):
        within = slice(*np.searchsorted(sources.source, [part.start, part.stop]))
        asked = sources.rows[within], sources.source[within] - part.start, sources.own[part]
        mean = np.nan_to_num(np.asarray(sum(fit.effects(*asked) for fit in fits)) / np.float32(len(fits)))
        yield Effects(mean[:, :-1], mean[:, -1])


class _Linearised:
    """One pilot, with H = Σ r φφᵀ + λI over its training samples."""

    def __init__(self, pilot: Pilot, shared: Ints, damping: float) -> None:
        self._pilot = pilot
        roots = (
            each.features * np.sqrt(each.curvature, dtype=np.float32)[:, None]
            for each in (pilot.gradients(pilot.rows[part]) for part in _chunks(len(pilot.rows)))
        )
        self._whiten = _whitener(roots, len(pilot.rows), damping).astype(np.float32)
        self._shared = np.vstack([self._whitened(shared[part]).features for part in _chunks(len(shared))])

    def effects(self, rows: Ints, source: Ints, own: Ints) -> Floats:
        """Sources × the shared probes and then each one's own."""
        pulls, probes = np.zeros((2, len(own), len(self._whiten)), np.float32)
        for part in _chunks(len(rows)):
            features, residual, curvature = self._whitened(rows[part])
            leverage = curvature * np.einsum("ij,ij->i", features, features)
            trained = np.isin(rows[part], self._pilot.rows)
            step = residual / np.where(trained, 1 - leverage.clip(max=_MOST_LEVERAGE), 1 + leverage)
            present, starts = np.unique(source[part], return_index=True)
            pulled = features * step.astype(np.float32)[:, None]
            pulls[present] += pulled if len(starts) == len(pulled) else np.add.reduceat(pulled, starts)
            is_own = own[source[part]] == rows[part]
            probes[source[part][is_own]] = features[is_own]
        return np.column_stack([pulls @ self._shared.T, np.einsum("ij,ij->i", pulls, probes)])

    def _whitened(self, rows: Ints) -> Gradients:
        """So that φ(z)ᵀH⁻¹φ(x) is a plain dot product."""
        found = self._pilot.gradients(rows)
        return found._replace(features=found.features @ self._whiten)


def _whitener(roots: Iterator[Floats], count: int, damping: float) -> Floats:
    """A W with WWᵀ = (RᵀR + λI)⁻¹, from the `count` rows of R in parts."""
    # λ is at least what float32 leaves uncertain; and 1 where the model is sure of every sample.
    share, first = max(damping / count, 1e-6), next(roots)
    width = first.shape[1]
    if 3 * count <= width:
        # With few rows the small matrix RRᵀ will do, in a fraction of the time.
        values, vectors = np.linalg.eigh(first @ first.T.astype(np.float64))
        ridge = values.sum() * share or 1.0
        values = values.clip(0) + ridge
        basis = (vectors.T @ first / np.sqrt(values + np.sqrt(ridge * values))[:, None]).astype(np.float32)
        return np.asarray((np.eye(width, dtype=np.float32) - basis.T @ basis) / np.float32(np.sqrt(ridge)))
    hessian = np.asarray(sum(root.T @ root for root in chain([first], roots)), np.float64)
    factor = np.linalg.cholesky(hessian + (np.trace(hessian) * share or 1.0) * np.eye(width))
    return np.asarray(lapack.dtrtri(factor.T)[0])


def _chunks(count: int) -> Iterator[slice]:
    return (slice(start, min(start + _CHUNK, count)) for start in range(0, count, _CHUNK))
