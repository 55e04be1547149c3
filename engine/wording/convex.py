"""What an exact study found, convex or of twins, and what each of its charts says."""

import numpy as np
import pandas as pd

from ..assessment.audit import Audit, assess_audit
from ..reading.samples import per_view
from ..reading.view import View
from ..store.reader import Results
from ..study.convex import ConvexModel, ConvexUnlearn
from .answers import CAN_IT_TELL, GRADES, WHOM, Answer, cheat
from .terms import asked, figure, guessed_right, method_name, rate, term


def answers(results: Results, view: View) -> list[Answer]:
    """Of a convex study or of twins."""
    secrets, convex = per_view(results, view, "sample_leakage"), results.kind.closed_form
    theory = [
        forced(secrets),
        first_order(secrets, results.kind.first_order),
        *certificates(secrets),
        *([trials(results.table("tradeoff")), *removal(results)] if convex else []),
    ]
    found = [_accuracy(view, assess_audit(results, view)), _exposed(secrets, convex)]
    if said := list(filter(None, theory)):
        found.append(Answer.of("How does the paper's theory hold?", said[0], details=said[1:]))
    return found


def _accuracy(view: View, audit: Audit | None) -> Answer:
    assert audit is not None
    lead = (
        f"{GRADES[audit.grade]} {cheat(audit.cheat).capitalize()} passes the best audit "
        f"{rate(audit.passes)} of the time, and an honest owner is accused as often."
    )
    details = (
        f"With {asked(view)}, the audit error is {audit.error.value:.3g}, where 0 is perfect and 1 is "
        "guessing.",
        f"The owner unlearns by {method_name(str(view.method))}, and each answer carries noise of "
        f"σ = {view.sigma:g}.",
    )
    return Answer.of(CAN_IT_TELL, lead, details=details)


def _exposed(secrets: pd.DataFrame, convex: bool) -> Answer:
    advantage = secrets["advantage"]
    lead = (
        f"An auditor guesses membership right {guessed_right(advantage.max())} of the time for the most "
        f"exposed of {len(secrets):,} samples, and {guessed_right(advantage.median())} for a typical one."
    )
    knows = f"This auditor knows every other sample{'' if convex else ', the seed and the batch order'}."
    exact = (
        f"The advantage is {advantage.mean():.3f} on average, {advantage.median():.3f} at the median and "
        f"{advantage.max():.3f} at most. These values are exact, so they have no noise floor."
    )
    return Answer(WHOM, lead, (knows,), (exact,))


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


def trial_agreement(points: pd.DataFrame) -> str | None:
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
    return (
        "If every query told equally much about this sample, four times the queries would undo twice the "
        f"noise, and the curves on the right would coincide. A query's typical effect here is {values}."
    )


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


def no_forget_sets(results: Results, view: View) -> str:
    """Why `forget_trend` is empty."""
    stored = results.table("alignment", ["method", "eta", "protocol", "budget"], varies="forget")
    if stored.empty:
        return "This study unlearned no other forget sets. Give it some in `forget.sizes`."
    if view.method not in set(stored["method"]):
        return f"Other forget sets were unlearned only by {stored['method'].iloc[0]}. Choose that method."
    if view.protocol not in set(stored["protocol"]):
        return "These queries depend on the forget set, so they cannot be held fixed while it varies."
    etas, budgets = (
        ", ".join(f"{value:g}" for value in sorted(set(stored[axis]))) for axis in ("eta", "budget")
    )
    if view.eta in set(stored["eta"]) and view.budget in set(stored["budget"]):
        return "Here no cheat's answers differ from the honest ones (c = 0), so γ_Q is undefined."
    return f"Other forget sets were unlearned only for η = {etas} and T = {budgets}. Choose among those."


def over_forget(rows: pd.DataFrame) -> str:
    means = rows.groupby("forget_share")[["gamma_p50", "gamma_p99"]].mean()
    first, last = means.iloc[0], means.iloc[-1]
    start = f"With {means.index[0]:.1%} of the data forgotten by {rows['method'].iloc[0]}, the median γ_Q is "
    start += f"{first['gamma_p50']:.3g} and the 99th percentile {first['gamma_p99']:.3g}"
    if len(means) == 1:
        return f"{start}."
    return (
        f"{start}; with {means.index[-1]:.1%}, they are {last['gamma_p50']:.3g} and {last['gamma_p99']:.3g}."
    )
