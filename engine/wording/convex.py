"""What an exact study found, convex or of twins, and what each of its charts says."""

import numpy as np
import pandas as pd

from ..reading.samples import per_view
from ..reading.view import View
from ..store.reader import Results
from ..study.convex import ConvexModel, ConvexUnlearn
from .answers import WHOM, Answer
from .surrogates import accuracy
from .terms import NO_GAMMA, figure, guessed_right, spanned, term


def answers(results: Results, view: View) -> list[Answer]:
    secrets, convex = per_view(results, view, "sample_leakage"), results.kind.closed_form
    advantage = secrets["advantage"]
    lead = (
        f"An auditor guesses membership right {guessed_right(advantage.max())} of the time for the most "
        f"exposed of {len(secrets):,} samples, and {guessed_right(advantage.median())} for a typical one."
    )
    knows = f"This auditor knows every other sample{'' if convex else ', the seed and the batch order'}."
    mean = f"The mean advantage is {advantage.mean():.3f}. It is exact, so it has no noise floor."
    theory: list[str | None] = []
    if secrets["gamma"].notna().any():
        forced = (
            f"The audit's accuracy alone forces a mean advantage of {secrets['bound'].mean():.3f} (Eq. 13)."
        )
        theory += [forced, first_order(secrets, results.kind.first_order), *certificates(secrets)]
    if convex:
        theory += [trials(results.table("tradeoff")), *removal(results)]
    found = [accuracy(results, view), Answer(WHOM, lead, (knows,), (mean,))]
    if said := list(filter(None, theory)):
        found.append(Answer.of("How does the paper's theory hold?", said[0], details=said[1:]))
    return found


def first_order(secrets: pd.DataFrame, column: str) -> str | None:
    both = secrets[["gamma", column]].dropna()
    if len(both) < 3 or (both.std() == 0).any():
        return None
    symbol, correlation = term(column).title, both.corr().iloc[0, 1]
    return f"Over the samples, the first-order {symbol} has a correlation of {correlation:.3f} with γ_Q."


def certificates(secrets: pd.DataFrame) -> list[str]:
    derived, tight = ((secrets[name] == "positive").sum() for name in ("certificate", "certificate_tight"))
    sampled = "lipschitz_estimate" in secrets
    said = [
        f"With L_Q {'estimated by sampling' if sampled else 'derived from the model'}, the certificate of "
        f"Lemma 3.3 is positive for {derived:,} of the {len(secrets):,} samples, and vacuous for the rest. "
        f"The tightest one, from the true approximation errors, is positive for {tight:,}."
    ]
    if sampled and (broken := (secrets["uncertainty"] < secrets["uncertainty_tight"]).sum()):
        said.append(
            f"That estimate is too low for {broken:,} samples: ignore their certificates, or raise "
            "twins.segments."
        )
    return said


def trials(points: pd.DataFrame) -> str | None:
    if "trial_error" not in points:
        return None
    farthest = max(
        ((points[f"trial_{name}"] - points[name]).abs() / points[f"trial_{name}_se"]).max()
        for name in ("error", "advantage")
    )
    return (
        f"Monte Carlo trials lie within {np.ceil(10 * farthest) / 10:.1f} standard errors of Eq. 12 and "
        f"Eq. 16, over {len(points):,} point{'s' * (len(points) > 1)}."
    )


def removal(results: Results) -> list[str]:
    honest = results.table("endpoints", eta=1.0).dropna(subset="retraining_gap")
    if honest.empty:
        return []
    gaps = ", ".join(f"{row.method} by {row.retraining_gap:.1%}" for row in honest.itertuples())
    said = [f"Honest unlearning misses retraining, as a share of the distance to it: {gaps}."]
    return said + [_guarantee(row, results) for _, row in honest.dropna(subset="residual").iterrows()]


def _guarantee(row: pd.Series, results: Results) -> str:
    start, budget = f"The certified method left a residual of {row['residual']:.3g}", row["residual_budget"]
    if row["residual"] > budget:
        return f"{start}, over its budget of {budget:.3g}, so it retrained instead."
    start, settings = f"{start}, within its budget of {budget:.3g}", results.record.settings
    if settings.section("model", ConvexModel).loss == "one_vs_rest":
        unlearn = settings.section("unlearn", ConvexUnlearn)
        certified = f"({unlearn.epsilon:g}, {unlearn.delta:g})-certified"
        return f"{start}: the removal is {certified}. That protects no retained sample."
    return f'{start}, but no certificate is claimed: Guo et al.\'s theorem needs model.loss = "one_vs_rest".'


def target(row: pd.Series) -> str:
    leak = f"gives an advantage of {figure(row['advantage'])} about sample {row['sample']}"
    if pd.isna(row["gamma"]):
        return f"{NO_GAMMA} So the audit only guesses, and it {leak}."
    return (
        f"This audit has error {figure(row['error'])} and {leak}, of which its accuracy alone forces "
        f"{figure(row['bound'])} (γ_Q = {row['gamma']:.3g})."
    )


def of_target(rows: pd.DataFrame, secret: str) -> str:
    """Of its `trend`."""
    return f"For sample {secret}, γ_Q {spanned(rows['gamma'])}." if len(rows) else NO_GAMMA


def no_forget_sets(results: Results) -> str:
    """Why `forget_trend` is empty."""
    stored = results.table("alignment", varies="forget").dropna(subset="gamma_p50")
    if stored.empty:
        return "This study has no γ_Q for other forget sets. Give it some in `forget.sizes`."
    etas, budgets, methods, protocols = (
        " or ".join(map(str, stored[axis].unique())) for axis in ("eta", "budget", "method", "protocol")
    )
    return (
        f"Other forget sets have a γ_Q only for η = {etas} and T = {budgets}, under {methods} and with "
        f"{protocols} queries. Choose among those."
    )
