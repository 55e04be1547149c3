"""The comparison of defences, in plain words."""

import pandas as pd

from ..assessment.audit import FAIR_ERROR
from ..audit.defence.guarantees import guarantee
from ..levels import LEVEL
from ..reading.defences import at_error
from ..reading.exposed_next import ExposedNext
from ..store.reader import Results
from .terms import interval, queries

_BLIND = 0.9
"""An audit whose error may be this high at every budget tells no one apart."""


def best_defence(rows: pd.DataFrame, error: float, metric: str = "advantage") -> str:
    """Of the rows of `curves`. A defence counts as leaking less only if the means' intervals are apart."""
    if rows["error_high"].min() >= _BLIND:
        return (
            "No audit here can tell this cheat from an honest owner, with or without a defence, so there is "
            "no audit error at which to compare them. Choose a cheat who does less of the work, or another "
            "method."
        )
    table = at_error(rows, error)
    plain, others = table.iloc[0], table.iloc[1:][table["reached"].iloc[1:]]
    if not plain["reached"]:
        but = f" These reach it: {'; '.join(others['label'])}." if len(others) else ""
        if round(plain["error"], 3) <= error or plain["error"] >= 1:
            return f"Undefended random queries are not shown to beat guessing.{but}"
        return f"Undefended random queries get no lower than an audit error of {plain['error']:.3f}.{but}"
    leak = f"a mean advantage of {plain['advantage']:z.3f}"
    if not plain["advantage_low"] > 0:
        leak += ", which chance can explain"
    if metric != "advantage":
        leak = (
            f"a 99th-percentile advantage of {plain[metric]:z.3f}, where noise alone gives "
            f"{plain['decoy_p99']:z.3f}"
        )
    start = f"At an audit error of {error:g}, undefended answers give {leak}."
    # A verdict on designed queries adds controls, which can leak more than the design saves.
    better = others[(others["advantage_high"] < plain["advantage_low"]) & (others["defence"] != "designed")]
    if better.empty:
        return f"{start} None of the defences that a verdict can use is shown to leak less on average."
    best = better.loc[better["advantage"].idxmin()]
    return f"{start} “{best['label']}” leaks less, and gives {best[metric]:z.3f}."


def better_queries(rows: pd.DataFrame) -> str | None:
    """Where random queries audit poorly, a comparison at their error would hide that others do well."""
    plain, best = rows.loc[rows["defence"] == "none", "error"].min(), rows.loc[rows["error"].idxmin()]
    if not best["error"] <= FAIR_ERROR < plain or best["error_high"] >= plain:
        return None
    return (
        f"Random queries get no lower than {min(plain, 1):.2f}, but “{best['label']}” reaches "
        f"{best['error']:.2f}."
    )


def about_the_score(rows: pd.DataFrame) -> list[str]:
    """The responses against their one score, at the budget of the lowest error."""
    scored = rows[rows["defence"] == "score_only"]
    if scored.empty:
        return []
    score = scored.loc[scored["error"].idxmin()]
    plain = rows[(rows["defence"] == "none") & (rows["budget"] == score["budget"])].iloc[0]
    return [
        f"With {queries(score['budget'])}, the responses give a mean advantage of {plain['advantage']:z.3f} "
        f"({interval(plain, 'advantage')}), and the audit's one score {score['advantage']:z.3f} "
        f"({interval(score, 'advantage')}). Handing over only the score adds no error, but whoever runs "
        "the audit still sees the responses."
    ]


def about_designs(rows: pd.DataFrame) -> str | None:
    if "designed" not in set(rows["defence"]):
        return None
    return (
        "The figures of designed queries are for those alone. A verdict adds control queries, which can "
        "leak more than the design saves."
    )


def about_noise(rows: pd.DataFrame) -> list[str]:
    """Whether noise left the undefended curve, and what repeating the queries does to it."""
    repeated = rows[rows["defence"] == "repeated"]
    if repeated.empty or rows["error_high"].min() >= _BLIND:
        return []
    last = repeated.iloc[-1]
    at_budget = rows[rows["budget"] == last["budget"]].drop_duplicates("defence").set_index("defence")
    plain, noisy = at_budget.loc["none"], at_budget.loc["noise"]
    matched = at_error(rows[rows["defence"] == "none"], min(noisy["error"], 1)).iloc[0]
    if plain["advantage_low"] <= 0:
        place = "but these surrogates detect no leak to begin with"
    elif noisy["advantage_high"] < matched["advantage_low"]:
        place = "so this auditor gains less with noise; a thinner leak takes more surrogates to find"
    elif noisy["advantage_low"] > matched["advantage_high"]:
        place = "so here noise leaks more at equal error"
    else:
        place = "and sampling error can explain the difference, so noise is not shown to help"
    return [
        f"{noisy['label']} takes {last['budget']} queries from error {plain['error']:.2f} and advantage "
        f"{plain['advantage']:z.3f} to {noisy['error']:.2f} and {noisy['advantage']:z.3f}. Fewer plain "
        f"queries give {matched['advantage']:z.3f} at error {matched['error']:.2f}, {place}.",
        f"Asking each query {last['repeats']} times and averaging undoes it: error {last['error']:.2f}, "
        f"advantage {last['advantage']:z.3f}.",
    ]


def guarantees(table: pd.DataFrame) -> list[str]:
    """Each different statement once, with the defences that it is about."""
    grouped = table.groupby("guarantee", sort=False)["label"]
    if len(grouped) == 1:
        return [table["guarantee"].iloc[0]]
    *rarer, commonest = sorted(grouped, key=lambda group: len(group[1]))
    return [
        *(f"“{'”, “'.join(labels)}”. {text}" for text, labels in rarer),
        f"The rest. {commonest[0]}",
    ]


def study_defence(results: Results, method: str) -> list[str]:
    """Whose responses a study's numbers are of, and what is promised about them. Empty for a plain study."""
    settings, facts = results.record.settings, results.record.facts
    if not settings.defence.active and not settings.private_stages:
        return []
    promise = guarantee(settings.root, method, facts.secret_kind, settings.defence, facts.defence_budget or 1)
    return [*filter(None, [facts.defence]), promise.statement]


def after_leaving_out(found: ExposedNext) -> list[str]:
    rows, count = found.rows, len(found.dropped)
    now, before = (rows[column] < LEVEL for column in ("q_value", "q_value_before"))
    risen = int(((rows["change_q_value"] < LEVEL) & (rows["change"] > 0)).sum())
    return [
        f"Leaving out {count:,} samples, whose mean advantage was "
        f"{found.dropped['advantage'].mean():z.3f}, leaves {now.sum():,} of the other {len(rows):,} "
        f"leaking significantly (q < {LEVEL}), where {before.sum():,} of them did before. Their highest "
        f"advantage is {rows['advantage'].max():.2f}; it was {rows['advantage_before'].max():.2f}.",
        f"{(now & ~before).sum():,} are newly significant and {(before & ~now).sum():,} no longer are, "
        f"but lists change by chance alone: {risen:,} rose by more than sampling error.",
    ]
