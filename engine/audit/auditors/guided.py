"""The guided auditor: "member" where (responses)ᵀ Σ̂⁻¹ guide > 0, with Σ̂ the responses' covariance.

No membership bit enters, so every model is a test model, and a poor guide can only cost power.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints
from ..blocks import Fold
from ..guide import Effects, Prediction
from ..queries import Queries, own_responses
from .base import Auditor, Explained, Score
from .covariance import MOST_QUERIES, whitener
from .linear import running_scores

_LEAST_UNEXPLAINED = np.float32(0.1)
"""Of an own response's variance, given the shared ones. Few models can make it look like none."""


class Whitened(NamedTuple):
    """Some queries, after the change of coordinates that gives their responses unit covariance."""

    effects: Floats
    """Queries × C."""
    responses: Floats
    """Shared queries × models, or own queries × C × models."""

    def sets(self) -> Iterator["Whitened"]:
        """Where both have a first axis over the query sets."""
        return map(Whitened, self.effects, self.responses)


class Guided(Auditor):
    name = "guided"
    about = "learns where to look from the gradients of models like the owner's"
    needs_guide = True
    explains = True

    def __init__(
        self, responses: Floats, queries: Queries, folds: list[Fold], effects: Effects | None = None
    ) -> None:
        self._models = np.union1d(*folds[0])
        # Folds remain only where the queries themselves were chosen on some of the models.
        merged = [Fold(self._models, np.concatenate([fold.test for fold in folds]))]
        super().__init__(responses, queries, folds if queries.choose else merged, effects)

    def applies(self) -> bool:
        own = self.queries.own
        return self.effects is not None and not np.isnan(self.effects(np.arange(len(own)), own)).any()

    def scores(self, fold: int, secrets: Ints, known: Bools, budgets: Sequence[int]) -> Iterator[Score]:
        tested, own = np.searchsorted(self._models, self.folds[fold].test), self._own(secrets)
        own_tested = own.responses.take(tested, axis=2)
        score, bar = np.empty((2, len(secrets), len(tested)), np.float32)
        for shared in self._shared(fold, secrets).sets():
            responses = shared.responses.take(tested, axis=1)
            if not len(own_tested):
                yield from running_scores(shared.effects, responses, np.arange(len(responses))[None], budgets)
                continue
            for own_weights, weights in _weights(own, shared, budgets):
                np.matmul(weights.T, responses[: len(weights)], out=score)
                yield score, np.einsum("kc,kcm->cm", -own_weights, own_tested[: len(own_weights)], out=bar)

    def explained(
        self, fold: int, secrets: Ints, budgets: Sequence[int], predicted: Prediction | None
    ) -> Iterator[Explained]:
        """Only the shared queries are explained: the guide knows no other secret's effect on an own one."""
        models, own = self.folds[fold].test, self._own(secrets)
        tested = np.searchsorted(self._models, models)
        own_tested = _centred(own.responses.take(tested, axis=2))
        orders, whiten, _ = self._sets[fold]
        every = self._shared(fold, secrets)
        responses = _centred(every.responses.take(tested, axis=2))
        expected, following = 0 * responses, every.effects
        if predicted is not None:
            whitened = predicted.mapped(lambda each: whiten(each[:, orders].swapaxes(0, 1)))
            expected = _centred(whitened.responses.mT.take(models, axis=2))
            following = whitened.following(every.effects.mT).mT
        for at, shared in enumerate(every.sets()):
            for own_weights, weights in _weights(own, shared, budgets):
                asked = len(weights)
                score = weights.T @ responses[at, :asked]
                if len(own_weights):
                    score += np.einsum("kc,kcm->cm", own_weights, own_tested[: len(own_weights)])
                itself = (weights * following[at, :asked]).sum(0)
                yield Explained(score, weights.T @ expected[at, :asked], itself)

    def distances(self, rows: Ints) -> Floats:
        """√(guideᵀ Σ̂⁻¹ guide) for rows of the guide, at the whole budget, averaged over the query sets."""
        own, found = self._own(rows), []
        for shared in self._shared(0, rows).sets():
            ((own_weights, weights),) = _weights(own, shared, [self.queries.budget])
            squared = (own_weights * own.effects).sum(0, float) + (weights * shared.effects).sum(0, float)
            found.append(np.sqrt(squared.clip(0)))
        return np.asarray(np.mean(found, axis=0))

    def _own(self, secrets: Ints) -> Whitened:
        if not self.queries.own.shape[1] or self.effects is None:
            return Whitened(
                *(np.empty((0, len(secrets), *more), np.float32) for more in ((), self._models.shape))
            )
        probes = self.queries.own[secrets]
        whiten, responses = _whitening(own_responses(self.responses, probes)[:, self._models].T)
        return Whitened(
            whiten(self.effects(secrets, probes)[:, None])[:, 0].T, responses.transpose(2, 0, 1).copy()
        )

    def _shared(self, fold: int, rows: Ints) -> Whitened:
        """Of all the query sets at once, because threads wait on each other at every call into NumPy."""
        assert self.effects is not None
        orders, whiten, responses = self._sets[fold]
        probes, places = np.unique(orders, return_inverse=True)
        effects = np.nan_to_num(self.effects(rows, probes[None])).T[places.reshape(orders.shape)]
        return Whitened(np.ascontiguousarray(whiten(effects.mT).mT), responses)

    @cached_property
    def _sets(self) -> list[tuple[Ints, Callable[[Floats], Floats], Floats]]:
        """For each fold: the query sets, what whitens them, and their whitened responses."""
        found = []
        for orders in (self.queries.shared_for(fold.fit) for fold in self.folds):
            whiten, responses = _whitening(self.responses.T[orders].take(self._models, axis=2).mT)
            found.append((orders, whiten, np.ascontiguousarray(responses.mT)))
        return found


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean(-1, keepdims=True))


def _whitening(responses: Floats) -> tuple[Callable[[Floats], Floats], Floats]:
    """What whitens along the last axis of … × models × T responses, and those, centred and whitened.

    A long list is whitened in runs, as if they were independent. A constant query is left out.
    """
    deviations = responses - responses.mean(-2, keepdims=True, dtype=np.float64)
    runs = np.split(deviations, range(MOST_QUERIES, responses.shape[-1], MOST_QUERIES), axis=-1)
    mixings = [(whitener([run]) * np.expand_dims(run.any(-2), -1)).astype(np.float32) for run in runs]

    def whiten(values: Floats) -> Floats:
        starts = range(0, MOST_QUERIES * len(mixings), MOST_QUERIES)
        parts = [
            values[..., at : at + MOST_QUERIES] @ mixing for at, mixing in zip(starts, mixings, strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    return whiten, whiten(deviations.astype(np.float32))


def _weights(own: Whitened, shared: Whitened, budgets: Sequence[int]) -> Iterator[tuple[Floats, Floats]]:
    """Σ̂⁻¹ guide at each budget, for the own and the shared queries, by the inverse of a block matrix.

    The shared responses cancel the noise that they have in common with an own one. Their correlations with
    it are shrunk as James and Stein would, because unshrunk they cost more than they gain on few models.
    """
    count, secrets, models = own.responses.shape
    if not count:
        yield from ((own.effects, shared.effects[:budget]) for budget in budgets)
        return
    links = (shared.responses @ own.responses.reshape(-1, models).T / models).reshape(
        len(shared.effects), count, secrets
    )
    counts = np.maximum(np.subtract(budgets, count), 0)
    first = (np.arange(len(links)) < counts[:, None]).astype(np.float32)
    strengths, passed = (np.tensordot(first, links * other, 1) for other in (links, shared.effects[:, None]))
    trusts = (1 - first.sum(1)[:, None, None] / models / np.maximum(strengths, np.float32(1e-12))).clip(0)
    unexplained = np.maximum(1 - trusts * trusts * strengths, _LEAST_UNEXPLAINED)
    owns = (own.effects - trusts * passed) / unexplained
    for budget, asked, trust, own_weights in zip(budgets, counts, trusts, owns, strict=True):
        yield (
            own_weights[:budget],
            shared.effects[:asked] - np.einsum("tkc,kc->tc", links[:asked], trust * own_weights),
        )
