"""What a convex study found, in plain words."""

import numpy as np
import pandas as pd

from ..reading.samples import per_view
from ..reading.view import View, completed
from ..store.reader import Results
from ..study.convex import ConvexModel, ConvexUnlearn
from .terms import term


def findings(results: Results, view: View) -> list[str]:
    view = completed(results, view)
    secrets = per_view(results, view, "sample_leakage")
    sentences = [
        accuracy(view, secrets["error"].iloc[0]),
        leak(secrets),
        forced(secrets),
        first_order(secrets, "lambda_conv"),
        *certificates(secrets),
        trials(results.table("tradeoff")),
        *removal(results),
    ]
    return [sentence for sentence in sentences if sentence]


def accuracy(view: View, error: float) -> str:
    count = "1 query" if view.budget == 1 else f"{view.budget:,} queries"
    return (
        f"With {count} ({view.protocol}) under noise σ = {view.sigma:g}, the best audit tells an owner who "
        f"did {view.eta:.0%} of the {view.method} unlearning from an honest one with error {error:.3g} (0 "
        "is perfect and 1 is guessing)."
    )


def leak(secrets: pd.DataFrame) -> str:
    advantage = secrets["advantage"]
    return (
        "The same answers give an auditor who knows every other sample an advantage of "
        f"{advantage.mean():.3f} on average over {len(secrets):,} retained samples: "
        f"{advantage.median():.3f} at the median, and {advantage.max():.3f} for the most exposed. These "
        "values are exact, so they have no noise floor."
    )


def forced(secrets: pd.DataFrame) -> str | None:
    if secrets["gamma"].isna().all():
        return None
    median, high = secrets["gamma"].quantile([0.5, 0.99])
    return (
        f"The audit's accuracy alone forces a mean advantage of {secrets['bound'].mean():.3f} (Eq. 13). γ_Q "
        f"is {median:.3g} at the median and {high:.3g} at the 99th percentile."
    )


def first_order(secrets: pd.DataFrame, column: str) -> str | None:
    both = secrets[["gamma", column]].dropna()
    if len(both) < 3 or (both.std() == 0).any():
        return None
    symbol, correlation = term(column).title, both.corr().iloc[0, 1]
    return f"Over the samples, the first-order {symbol} has a correlation of {correlation:.3f} with γ_Q."


def certificates(secrets: pd.DataFrame) -> list[str]:
    if secrets["gamma"].isna().all():
        return []
    derived, tight = (
        f"positive for {count:,} of the"
        if (count := (secrets[column] == "positive").sum())
        else "vacuous for all"
        for column in ("certificate", "certificate_tight")
    )
    sampled = "lipschitz_estimate" in secrets
    source = (
        f"estimated by sampling as {secrets['lipschitz_estimate'].iloc[0]:.3g}"
        if sampled
        else "derived from the model"
    )
    sentences = [
        f"With L_Q {source}, the certificate of Lemma 3.3 is {derived} {len(secrets):,} samples. The "
        f"tightest one, from the true approximation errors, is {tight} {len(secrets):,}."
    ]
    if sampled and (broken := (secrets["uncertainty"] < secrets["uncertainty_tight"]).sum()):
        sentences.append(
            f"That estimate is too low for {broken:,} samples: ignore their certificates, or raise "
            "twins.segments."
        )
    return sentences


def trial_distances(tradeoff: pd.DataFrame) -> pd.Series:
    """For each row, how many standard errors its farther Monte Carlo rate lies from the closed form."""
    error, advantage = (
        (tradeoff[f"trial_{name}"] - tradeoff[name]).abs() / tradeoff[f"trial_{name}_se"]
        for name in ("error", "advantage")
    )
    return np.maximum(error, advantage)


def trials(tradeoff: pd.DataFrame) -> str:
    cells = "the one cell" if len(tradeoff) == 1 else f"all {len(tradeoff):,} cells"
    return (
        f"Monte Carlo trials lie within {np.ceil(10 * trial_distances(tradeoff).max()) / 10:.1f} standard "
        f"errors of Eq. 12 and Eq. 16 in {cells} of the grid."
    )


def removal(results: Results) -> list[str]:
    honest = results.table("endpoints", eta=1.0).dropna(subset="retraining_gap")
    if honest.empty:
        return []
    gaps = ", ".join(f"{row.method} by {row.retraining_gap:.1%}" for row in honest.itertuples())
    sentences = [f"Honest unlearning misses retraining, as a share of the distance to it: {gaps}."]
    return sentences + [_guarantee(row, results) for _, row in honest.dropna(subset="residual").iterrows()]


def _guarantee(row: pd.Series, results: Results) -> str:
    settings, sizes = results.record.settings, f"residual of {row['residual']:.3g}"
    budget = f"its budget of {row['residual_budget']:.3g}"
    if row["residual"] > row["residual_budget"]:
        return f"The certified method's Newton step left a {sizes}, over {budget}, so it retrained instead."
    start = f"The certified method's Newton step left a {sizes}, within {budget}"
    if settings.section("model", ConvexModel).loss == "one_vs_rest":
        unlearn = settings.section("unlearn", ConvexUnlearn)
        return (
            f"{start}: the removal is ({unlearn.epsilon:g}, {unlearn.delta:g})-certified. That protects no "
            "retained sample."
        )
    return f'{start}, but no certificate is claimed: Guo et al.\'s theorem needs model.loss = "one_vs_rest".'
