"""What each chart says, in one plain sentence."""

import math

import pandas as pd

from ..store.reader import Results
from .alignment import alignment
from .fronts import Lens, fronts, is_exact, measured
from .samples import LEVEL
from .selection import Selection, quantiles, ranked, selected
from .sentences import papers_estimate
from .terms import counted, figure, term
from .view import View

_NO_GAMMA = (
    "γ_Q is undefined here: no dishonest endpoint answers these queries differently from the honest one."
)
_LEVELS = {"": "mean", "_p50": "median", "_p90": "90th-percentile", "_p99": "99th-percentile"}


def tradeoff_headline(results: Results, view: View, lens: Lens) -> str:
    rows = fronts(results, view, lens)
    rows = rows[rows["curve"] == rows["curve"].iloc[0]].dropna(subset="advantage").sort_values("budget")
    if rows.empty:
        return "There is no advantage to show: no rule could be fitted for this view. See the Overview's warnings."
    subject = f"the advantage about {lens.sample}" if lens.sample else f"the {_LEVELS[lens.tail]} advantage"
    if lens.across:
        return _side_by_side(rows, lens.across, subject)
    if lens.paper and not is_exact(results):
        return _papers_view(measured(results, view, lens).iloc[-1], lens)
    first, last = rows.iloc[0], rows.iloc[-1]
    leak = f"{subject} is {_beside_floor(last)}"
    if math.isnan(last["error"]):
        return f"With {_queries(last)}, {leak}."
    if len(rows) == 1:
        return f"With {_queries(last)} the audit's error is {last['error']:.2f}, and {leak}."
    return (
        f"From {first['budget']} to {_queries(last)} the audit's error goes from {first['error']:.2f} to "
        f"{last['error']:.2f}; by then {leak}."
    )


def selection_headline(results: Results, view: View, selection: Selection) -> str:
    everyone, rows = ranked(results, view, selection.by), selected(results, view, selection)
    whole, values = counted(len(everyone), _kind(results)), rows[selection.metric].dropna()
    if values.empty:
        return f"None of the {whole} passes these filters."
    which = f"Over {whole}" if len(rows) == len(everyone) else f"Over the selected {len(rows):,} of {whole}"
    span = f"runs from {figure(values.min())} to {figure(values.max())}"
    start = f"{which}, {_name(selection.metric)} {span if len(values) > 1 else f'is {figure(values.max())}'}"
    if selection.q_column not in rows:
        return f"{start}. These values are exact."
    count = int((rows[selection.q_column] < LEVEL).sum())
    tested = _name("gamma" if selection.metric == "gamma" else "advantage")
    return f"{start}; {f'{count:,}' if count else 'none'} stand{'s' * (count < 2)} out from the decoys in {tested} (q < {LEVEL})."


def sample_headline(results: Results, row: pd.Series) -> str:
    """Of a row of `samples`."""
    name = f"{_kind(results).capitalize()} {row['sample']}"
    if math.isnan(row["advantage"]):
        return f"{name} has no advantage in this view: no rule could be fitted for it."
    value = f"an advantage of {figure(row['advantage'])}"
    if "q_value" not in row:
        return f"{name} gives an auditor who knows every other sample {value}, exactly."
    limits = f"(95% interval {figure(row['advantage_low'])} to {figure(row['advantage_high'])}"
    if row["q_value"] < LEVEL:
        return f"{name} leaks: the audit's answers give {value} {limits}), more than decoys explain."
    return f"{name} shows {value} {limits}; q = {row['q_value']:.2f}), which chance can explain. It is not detected, which is not to say safe."


def queries_headline(queries: pd.DataFrame) -> str:
    """Of `query_effects`."""
    telling = queries[queries["p_value"] < LEVEL]
    if telling.empty:
        return f"Of the {len(queries):,} queries that this audit may ask, no single one gives it away beyond noise."
    return (
        f"Of the {len(queries):,} queries that this audit may ask, {len(telling):,} give{'s' * (len(telling) == 1)} "
        f"it away; the answer to {telling['sample'].iloc[0]} moves by {abs(telling['p'].iloc[0]):.2f} standard deviations."
    )


def alignment_headline(results: Results, over: str, view: View, tail: str = "") -> str:
    if over == "target":
        return _over_targets(results, view)
    rows = alignment(results, over, view).dropna(subset=f"gamma{tail}")
    if rows.empty:
        return _NO_GAMMA
    what = {"queries": "query sets", "forget": "forget sets", "eta": "values of η"}[over]
    values = rows[f"gamma{tail}"]
    start = f"Over {len(rows)} {what}, the {_LEVELS[tail]} γ_Q runs from {figure(values.min())} to {figure(values.max())}"
    if len(rows) == 1:
        start = f"The {_LEVELS[tail]} γ_Q is {figure(values.max())}"
    if is_exact(results):
        return f"{start}. These values are exact."
    floors = rows[f"gamma_floor{tail}"]
    return f"{start}. Noise alone gives {_share(floors.sum(), values.sum())}."


def _over_targets(results: Results, view: View) -> str:
    levels, rows = (
        quantiles(results, view, "gamma").set_index("percentile"),
        ranked(results, view, "advantage"),
    )
    if levels["secrets"].isna().all():
        return _NO_GAMMA
    median, top, whole = levels.loc[50], levels.loc[99], counted(int(rows["gamma"].count()), _kind(results))
    start = f"Over {whole}, γ_Q is {figure(median['secrets'])} at the median and {figure(top['secrets'])} at the 99th percentile"
    if "decoys" not in levels:
        return f"{start}. These values are exact."
    count = int((rows["gamma_q_value"] < LEVEL).sum())
    return (
        f"{start}, where noise alone gives {figure(median['decoys'])} and {figure(top['decoys'])}; "
        f"{f'{count:,}' if count else 'none'} stand{'s' * (count < 2)} out from it (q < {LEVEL})."
    )


def _papers_view(point: pd.Series, lens: Lens) -> str:
    value, floor = point[f"advantage_in_sample{lens.tail}"], point[f"noise_floor{lens.tail}"]
    if not lens.tail or math.isnan(value):
        return papers_estimate(point) or "The paper's estimate (Eq. 57) is undefined for this view."
    return (
        f"The paper's estimate (Eq. 57) of the {_LEVELS[lens.tail]} advantage is {value:.2f}, and its noise "
        f"floor, the same percentile of the decoys, is {floor:.2f}."
    )


def _side_by_side(rows: pd.DataFrame, across: str, subject: str) -> str:
    # Protocols can end at different budgets: compare them at the largest that all reach.
    ends = rows[rows["budget"] <= rows.groupby(across)["budget"].max().min()].groupby(across).tail(1)
    leakiest = ends.loc[ends["advantage"].idxmax()]
    leak = f"{subject} is highest with {View(**{across: leakiest[across]})}, at {_beside_floor(leakiest)}"
    if across == "eta" and ends["advantage"].nunique() == 1:
        leak = f"{subject}, which does not depend on η, is {_beside_floor(leakiest)}"
    if ends["error"].isna().all():
        return f"With {_queries(leakiest)}, {leak}."
    best = ends.loc[ends["error"].idxmin()]
    return (
        f"With {_queries(best)} the audit's error is lowest with {View(**{across: best[across]})}, at "
        f"{best['error']:.2f}; {leak}."
    )


def _beside_floor(point: pd.Series) -> str:
    value = figure(point["advantage"])
    if "advantage_low" in point:
        verdict = "" if point["advantage_low"] > 0 else ", which is no detectable leak"
        return f"{value} (95% interval {figure(point['advantage_low'])} to {figure(point['advantage_high'])}){verdict}"
    return (
        f"{value}, where noise alone gives {figure(point['floor'])}"
        if "floor" in point
        else f"exactly {value}"
    )


def _share(floor: float, value: float) -> str:
    return "as much" if floor >= value else f"{floor / value:.0%} as much"


def _queries(point: pd.Series) -> str:
    return "1 query" if point["budget"] == 1 else f"{point['budget']} queries"


def _name(metric: str) -> str:
    title = term(metric).title
    return f"the {title[0].lower()}{title[1:]}"


def _kind(results: Results) -> str:
    return str(results.record.facts.get("secret_kind", "sample"))
