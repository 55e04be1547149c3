"""How often the audit mistakes an honest owner for a dishonest one, and the reverse."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from .auditors.covariance import compliance_rules
from .blocks import Fold
from .queries import Queries
from .rule import Rule, fit_rule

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


def mistakes(
    honest: Floats,
    dishonest: Floats,
    queries: Queries,
    folds: list[Fold],
    fit: Callable[[Floats, Floats], Rule] = fit_rule,
) -> Mistakes:
    """A rule's mistakes at every budget. `queries` must hold only secrets that both endpoints answer."""

    def terms(probes: Ints, fit: Callable[[Floats, Floats], Rule], fold: Fold) -> Floats:
        both = np.stack([honest.take(probes, 1), dishonest.take(probes, 1)])
        return fit(*both.take(fold.fit, 1)).terms(both.take(fold.test, 1))

    def each_alone(probes: Ints, fold: Fold) -> Floats:
        """The diagonal rule weighs each query by itself, so one fit serves every secret and query set."""
        distinct, places = np.unique(probes, return_inverse=True)
        return terms(distinct, fit_rule, fold).take(places.reshape(probes.shape), 2)

    passes = []
    for fold in folds:
        orders = queries.shared_for(fold.fit)
        if fit is fit_rule:
            shared = each_alone(orders, fold)
        else:
            shared = np.stack([terms(order, fit, fold) for order in orders], axis=2)
        passes.append(
            [_pass_rates(*both) for both in zip(each_alone(queries.own, fold), shared, strict=True)]
        )
    honest_passes, dishonest_passes = (np.concatenate(each).T for each in zip(*passes, strict=True))
    return Mistakes(alpha=dishonest_passes, alpha_prime=1 - honest_passes)


def lowest_errors(honest: Floats, dishonest: Floats, queries: Queries, folds: list[Fold]) -> pd.DataFrame:
    """A row for each budget from 1, with the error of the auditor who errs least."""
    frames = []
    for name, fit in compliance_rules(queries.budget).items():
        made = mistakes(honest, dishonest, queries, folds, fit)
        low, high = made.interval()
        columns = {"error": made.error.mean(1), "error_low": low, "error_high": high, "error_auditor": name}
        frames.append(pd.DataFrame({"budget": np.arange(1, len(low) + 1)} | columns))
    both = pd.concat(frames, ignore_index=True)
    return both.loc[both.groupby("budget")["error"].idxmin()].reset_index(drop=True)


def _pass_rates(own: Floats, shared: Floats) -> Floats:
    """m × R × T: the share of secrets whose score is positive, from m × S × K and m × R × (T − K) terms."""
    shared = shared.cumsum(2)
    if own.shape[2] == 0:
        return (1 + np.sign(shared)) / 2
    own = own.cumsum(2) if own.shape[2] > 1 else own
    early = (1 + np.sign(own).mean(1, keepdims=True)) / 2
    late = np.empty_like(shared)
    for model, scores in enumerate(np.sort(own[:, :, -1], axis=1)):
        below = above = np.searchsorted(scores, -shared[model])
        if (scores.take(below, mode="clip") == -shared[model]).any():
            above = np.searchsorted(scores, -shared[model], "right")
        late[model] = 1 - (below + above) / (2 * len(scores))
    return np.concatenate([early.repeat(shared.shape[1], axis=1), late], axis=2)
