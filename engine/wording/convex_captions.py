"""What each chart of an exact study says, in a sentence."""

import numpy as np
import pandas as pd

from .convex import trial_distances
from .terms import figure


def target(row: pd.Series) -> str:
    leak = f"gives an advantage of {figure(row['advantage'])} about sample {row['sample']}"
    if pd.isna(row["gamma"]):
        return (
            "Here the dishonest owner answers as the honest one does (c = 0): the auditor can only guess, "
            f"γ_Q is undefined, and the audit {leak}."
        )
    return (
        f"This audit has error {figure(row['error'])} and {leak}, of which its accuracy alone forces "
        f"{figure(row['bound'])} (γ_Q = {row['gamma']:.3g})."
    )


def trials(points: pd.DataFrame) -> str | None:
    if "trial_error" not in points:
        return None
    farthest = np.ceil(10 * trial_distances(points).max()) / 10
    longest = points[points["budget"] == points["budget"].max()]
    shortfall = (longest["trial_advantage"] - longest["fitted_advantage"]).max()
    return (
        f"All {len(points):,} Monte Carlo points lie within {farthest:.1f} standard errors of the closed "
        f"form. At T = {points['budget'].max():,}, a rule fitted on other transcripts gets up to "
        f"{max(shortfall, 0):.2f} less advantage."
    )


def collapse(points: pd.DataFrame) -> str | None:
    each = points.drop_duplicates("budget").sort_values("budget")
    if len(each) < 2:
        return None
    per_query = each["sigma"] * np.sqrt(each["signal"] / each["budget"])
    values = ", ".join(
        f"{value:.2g} at T = {budget:,}" for value, budget in zip(per_query, each["budget"], strict=True)
    )
    return f"The curves of the advantage coincide on √T/σ as far as ‖p‖/√T has settled. Here it is {values}."


def over_eta(rows: pd.DataFrame, secret: str) -> str:
    under = rows[rows["eta"] < 1]
    if under.empty:
        return "No dishonest owner answers differently here (c = 0), so γ_Q is undefined."
    first, last = under.iloc[0], under.iloc[-1]
    return (
        f"For sample {secret}, γ_Q goes from {first['gamma']:.3g} at η = {first['eta']:.2g} to "
        f"{last['gamma']:.3g} at η = {last['eta']:.2g}. It diverges because c vanishes; the advantage does "
        "not depend on η."
    )


def over_targets(rows: pd.DataFrame) -> str:
    median, high, top = rows["gamma"].quantile([0.5, 0.9, 0.99])
    return (
        f"Over the {len(rows):,} retained samples, γ_Q is {median:.3g} at the median, {high:.3g} at the 90th "
        f"percentile and {top:.3g} at the 99th."
    )


def over_queries(rows: pd.DataFrame, secret: str) -> str:
    if rows.empty:
        return "No query set sees the dishonest owner here (c = 0), so γ_Q is undefined."
    free = f"the query-free κ is {rows['kappa'].iloc[0]:.3g}"
    if len(rows) == 1:
        return f"There is one query set. For sample {secret} its γ_Q is {rows['gamma'].iloc[0]:.3g}; {free}."
    return (
        f"For sample {secret}, {len(rows):,} draws of the queries give a γ_Q from {rows['gamma'].min():.3g} "
        f"to {rows['gamma'].max():.3g}; {free}."
    )


def over_forget(rows: pd.DataFrame) -> str:
    if rows.empty:
        return (
            "No other forget sets have a γ_Q here. They need `forget.sizes`, an η other than 1, and queries "
            "that are not taken from D_u."
        )
    means = rows.groupby("forget_share")[["gamma_p50", "gamma_p99"]].mean()
    first, last = means.iloc[0], means.iloc[-1]
    start = f"With {means.index[0]:.1%} of the data forgotten by {rows['method'].iloc[0]}, the median γ_Q is "
    start += f"{first['gamma_p50']:.3g} and the 99th percentile {first['gamma_p99']:.3g}"
    if len(means) == 1:
        return f"{start}."
    return (
        f"{start}; with {means.index[-1]:.1%}, they are {last['gamma_p50']:.3g} and {last['gamma_p99']:.3g}."
    )
