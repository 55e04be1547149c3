"""How often the audit mistakes an honest owner for a dishonest one, and the reverse."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .blocks import Fold
from .queries import Queries
from .rule import fit_rule

Z95 = 1.959964


@dataclass(frozen=True)
class Mistakes:
    """T × R × M rates, averaged over the secrets where the queries depend on them. A tie is half."""

    alpha: Floats
    """A dishonest endpoint passed (Eq. 3)."""
    alpha_prime: Floats
    """An honest endpoint was accused (Eq. 4)."""

    @property
    def error(self) -> Floats:
        """T × R: α + α′."""
        return np.asarray((self.alpha + self.alpha_prime).mean(2))

    def interval(self) -> tuple[Floats, Floats]:
        """T each: 95% limits of the mean error, from its spread over the models and over the query sets."""
        errors = self.alpha + self.alpha_prime
        _, repeats, models = errors.shape
        variance = errors.mean(1).var(1, ddof=1) / models
        if repeats > 1:
            variance += errors.mean(2).var(1, ddof=1) / repeats
        error, width = errors.mean((1, 2)), Z95 * np.sqrt(variance)
        # With no mistakes there is no spread; the rule of three says what M models cannot exclude.
        return (error - width).clip(0), np.maximum(error + width, 3 / models)


def mistakes(honest: Floats, dishonest: Floats, queries: Queries, folds: list[Fold]) -> Mistakes:
    """The rule's mistakes at every budget. `queries` must hold only secrets that both endpoints answer."""
    width = min(honest.shape[1], dishonest.shape[1])
    passes: tuple[list[Floats], list[Floats]] = ([], [])
    for fold in folds:
        shared = queries.shared_for(fold.fit)
        probes = np.union1d(shared, queries.own).astype(np.intp)
        both = [responses[:, :width][:, probes] for responses in (honest, dishonest)]
        rule = fit_rule(both[0][fold.fit], both[1][fold.fit])
        for rates, responses in zip(passes, both, strict=True):
            terms = rule.terms(responses[fold.test])
            own = terms[:, np.searchsorted(probes, queries.own)]
            rates.append(_pass_rates(own, terms[:, np.searchsorted(probes, shared)]))
    return Mistakes(alpha=np.concatenate(passes[1]).T, alpha_prime=1 - np.concatenate(passes[0]).T)


def _pass_rates(own: Floats, shared: Floats) -> Floats:
    """m × R × T: the share of secrets whose score is positive, from m × S × K and m × R × (T − K) terms."""
    shared = shared.cumsum(2)
    if own.shape[2] == 0:
        return (1 + np.sign(shared)) / 2
    own = own.cumsum(2)
    early = (1 + np.sign(own).mean(1, keepdims=True)) / 2
    late = np.empty_like(shared)
    for model, scores in enumerate(np.sort(own[:, :, -1], axis=1)):
        below = np.searchsorted(scores, -shared[model]) + np.searchsorted(scores, -shared[model], "right")
        late[model] = 1 - below / (2 * len(scores))
    return np.concatenate([early.repeat(shared.shape[1], axis=1), late], axis=2)
