"""The comparison of defences, in plain words."""

import pandas as pd

from ..assessment.defences import assess_noise, best_defence, is_blind
from ..levels import LEVEL
from ..reading.exposed_next import ExposedNext
from .headlines import beside_floor
from .terms import queries, with_interval

_NOISE = {
    "no_leak": "but these surrogates detect no leak to begin with",
    "less": "so this auditor gains less with noise; a thinner leak takes more surrogates to find",
    "more": "so here noise leaks more at equal error",
    "same": "and sampling error can explain the difference, so noise is not shown to help",
}


def defence_headline(rows: pd.DataFrame, table: pd.DataFrame, error: float, metric: str = "advantage") -> str:
    """Of `curves`, and their `at_error`."""
    if is_blind(rows):
        return (
            "No audit here can tell this cheat from an honest owner, with or without a defence, so there is "
            "no audit error at which to compare them. Choose a cheat who does less of the work, or another "
            "method."
        )
    plain = table.iloc[0]
    if not plain["reached"]:
        others = "; ".join(table["label"][table["reached"]])
        return (
            f"Undefended random queries are not shown to reach an audit error of {error:g}."
            + f" These reach it: {others}." * bool(others)
        )
    leak = f"a mean advantage of {beside_floor(plain)}"
    if metric != "advantage":
        top = pd.Series({"advantage": plain[metric], "floor": plain["decoy_p99"]})
        leak = f"a 99th-percentile advantage of {beside_floor(top)}"
    start = f"At an audit error of {error:g}, undefended answers give {leak}."
    if (best := best_defence(table)) is None:
        return f"{start} None of the defences that a verdict can use is shown to leak less on average."
    return f"{start} “{best['label']}” leaks less, and gives {best[metric]:z.3f}."


def caveats(rows: pd.DataFrame) -> list[str]:
    """What the figures of the score, and of designed queries, leave out."""
    designs = (
        "The figures of designed queries are for those alone. A verdict adds control queries, which can "
        "leak more than the design saves."
    )
    return about_the_score(rows) + [designs] * ("designed" in set(rows["defence"]))


def about_the_score(rows: pd.DataFrame) -> list[str]:
    """The responses against their one score, at the budget of the lowest error."""
    scored = rows[rows["defence"] == "score_only"]
    if scored.empty:
        return []
    score = scored.loc[scored["error"].idxmin()]
    plain = rows[(rows["defence"] == "none") & (rows["budget"] == score["budget"])].iloc[0]
    return [
        f"With {queries(score['budget'])}, the responses give a mean advantage of "
        f"{with_interval(plain, 'advantage')}, and the audit's one score "
        f"{with_interval(score, 'advantage')}. Handing over only the score adds no error, but whoever runs "
        "the audit still sees the responses."
    ]


def about_noise(rows: pd.DataFrame) -> list[str]:
    if (found := assess_noise(rows)) is None:
        return []
    plain, noisy, fewer, repeated = (
        f"error {row['error']:.2f} and advantage {row['advantage']:z.3f}"
        for row in (found.plain, found.noisy, found.fewer, found.repeated)
    )
    return [
        f"{found.noisy['label']} takes {queries(found.noisy['budget'])} from {plain} to {noisy}. Fewer plain "
        f"queries give {fewer}, {_NOISE[found.effect]}.",
        f"Asking each query {found.repeated['repeats']} times and averaging undoes it: {repeated}.",
    ]


def guarantees(table: pd.DataFrame) -> list[str]:
    """Each different statement once, with the defences that it is about."""
    *rarer, (commonest, _) = sorted(table.groupby("guarantee")["label"], key=lambda group: len(group[1]))
    said = [f"“{'”, “'.join(labels)}”. {text}" for text, labels in rarer]
    return [*said, f"The rest. {commonest}" if rarer else commonest]


def after_leaving_out(found: ExposedNext) -> list[str]:
    rows = found.rows
    now, before, changed = (
        rows[column] < LEVEL for column in ("q_value", "q_value_before", "change_q_value")
    )
    return [
        f"Leaving out {len(found.dropped):,} samples leaves {now.sum():,} of the other {len(rows):,} leaking "
        f"significantly (q < {LEVEL}), where {before.sum():,} of them did before.",
        f"{(now & ~before).sum():,} are newly significant and {(before & ~now).sum():,} no longer are, but "
        f"lists change by chance alone: {(changed & (rows['change'] > 0)).sum():,} rose by more than "
        "sampling error.",
    ]
