"""What each chart says, in one plain sentence."""

import math

import numpy as np
import pandas as pd

from ..assessment.exposure import assess_ranking, at_noise_floor
from ..levels import LEVEL
from ..reading.alignment import alignment
from ..reading.predictions import agreement
from ..reading.replication import decoy_percentiles
from ..reading.samples import Band, per_view, q_column, ranked_as
from ..reading.selection import Selection, quantiles, ranked, selected
from ..reading.tradeoff import Lens, fronts, measured
from ..reading.view import View
from ..store.reader import Results
from .answers import UNRELIABLE
from .terms import NO_GAMMA, counted, figure, guessed_right, interval, queries, spanned, term

_LEVELS = {"": "mean", "_p50": "median", "_p90": "90th-percentile", "_p99": "99th-percentile"}
_STANDINGS = {
    "replicates": "",
    "unordered": " So go by the q-values, which use all the models, and not by the order of this list.",
    "noise": " That does not stand out from all secrets: treat this list as noise.",
}
_VARIED = {"queries": "query sets", "forget": "forget sets", "eta": "values of η"}


def tradeoff_headline(results: Results, view: View, lens: Lens) -> str:
    rows = fronts(results, view, lens)
    rows = rows[rows["curve"] == rows["curve"].iloc[0]].dropna(subset="advantage").sort_values("budget")
    if rows.empty:
        return "No auditor could be fitted here, so there is no advantage. The Overview's warnings say why."
    subject = f"the advantage about {lens.sample}" if lens.sample else f"the {_LEVELS[lens.tail]} advantage"
    if lens.across:
        return _side_by_side(rows, lens.across, subject + " by Eq. 57" * lens.paper)
    if lens.paper and results.kind.estimated:
        return _papers_view(measured(results, view, lens).iloc[-1], lens.tail)
    first, last = rows.iloc[0], rows.iloc[-1]
    leak, most = f"{subject} is {beside_floor(last)}", queries(int(last["budget"]))
    if math.isnan(last["error"]):
        return f"No cheat answered these queries, so there is no audit error. With {most}, {leak}."
    if len(rows) == 1:
        return f"With {most} the audit's error is {_error(last)}, and {leak}."
    errors = f"from {_error(first)} to {_error(last)}"
    return f"From {first['budget']} to {most} the audit's error goes {errors}; by then {leak}."


def selection_headline(results: Results, view: View, selection: Selection) -> str:
    everyone, rows = ranked(results, view, selection.by), selected(results, view, selection)
    whole, metric = counted(len(everyone), results.record.facts.secret_kind), selection.metric(results)
    values = rows[metric].dropna()
    if values.empty:
        return f"None of the {whole} passes these filters."
    which = f"Over {whole}" if len(rows) == len(everyone) else f"Over the selected {len(rows):,} of {whole}"
    start = f"{which}, the {_name(metric)} {spanned(values)}."
    if results.kind.exact:
        return f"{start} These values are exact."
    if (tested := q_column(results, selection.by)) is None:
        return f"{start} This only ranks them: it has no q-value, so it names no one as exposed."
    return f"{start} {_standing_out(results, rows[tested])}"


def sample_headline(results: Results, row: pd.Series) -> str:
    """Of a row of `samples`."""
    facts = results.record.facts
    name = f"{facts.secret_kind.capitalize()} {row['sample']}"
    if math.isnan(row["advantage"]):
        return f"{name} has no advantage in this view: no auditor could be fitted for it."
    value = f"an advantage of {figure(row['advantage'])}"
    right = f"That means guessing right {guessed_right(row['advantage'])} of the time."
    if "q_value" not in row:
        return f"{name} gives an auditor who knows every other sample {value}, exactly. {right}"
    value = f"{value} (95% interval {interval(row, 'advantage')})"
    if row["q_value"] < LEVEL and row["advantage_low"] <= 0 < row.get("advantage_steady", 0):
        return (
            f"{name} leaks: once the other samples' effects are taken out, the audit's answers follow it "
            f"more than chance explains, for a steady advantage of {figure(row['advantage_steady'])}. "
            f"Counting right guesses is rougher, and gives {value}."
        )
    if row["q_value"] < LEVEL:
        return f"{name} leaks: the audit's answers give {value}, more than chance explains. {right}"
    if row.get("exposure_q_value", 1) < LEVEL:
        return (
            f"{name} leaks to an auditor who may ask about it directly, with an advantage of "
            f"{figure(row['exposure'])}. This audit's answers give {value}, which chance can explain."
        )
    if facts.failed_checks:
        return f"{name} shows {value}. {UNRELIABLE}"
    among = f" among {counted(facts.secrets, facts.secret_kind)}" * (facts.secrets > 1)
    return (
        f"{name} shows {value} in this audit, which chance can explain{among} (q = {row['q_value']:.2f}). "
        f"That does not show that it is safe."
    )


def queries_headline(effects: pd.DataFrame) -> str:
    """Of `query_effects`."""
    telling = effects[effects["p_value"] < LEVEL]
    start = f"Of the {len(effects):,} that this audit may ask"
    if telling.empty:
        return f"{start}, no single query gives it away beyond noise."
    return (
        f"{start}, {len(telling):,} give{'s' * (len(telling) == 1)} it away. The answer to query "
        f"{telling['sample'].iloc[0]} moves by {abs(telling['p'].iloc[0]):.2f} standard deviations."
    )


def alignment_headline(results: Results, over: str, view: View, tail: str = "") -> str:
    if over == "target":
        return _over_targets(results, view)
    rows = alignment(results, over, view).dropna(subset=f"gamma{tail}")
    if rows.empty:
        return NO_GAMMA
    values = rows[f"gamma{tail}"]
    which = f"Over {len(rows)} {_VARIED[over]}, the" if len(rows) > 1 else "The"
    start = f"{which} {_LEVELS[tail]} γ_Q {spanned(values)}."
    if results.kind.exact:
        return f"{start} These values are exact."
    share = rows[f"gamma_floor{tail}"].sum() / values.sum()
    return f"{start} Noise alone gives {f'{share:.0%} ' * int(share < 1)}as much."


def _over_targets(results: Results, view: View) -> str:
    kind = results.record.facts.secret_kind
    levels = quantiles(results, view, "gamma").set_index("percentile")
    if levels["secrets"].isna().all():
        return NO_GAMMA
    rows, median, top = per_view(results, view, "sample_leakage"), levels.loc[50], levels.loc[99]
    start = (
        f"Over {counted(int(rows['gamma'].count()), kind)}, γ_Q is {figure(median['secrets'])} at "
        f"the median and {figure(top['secrets'])} at the 99th percentile"
    )
    if "decoys" not in levels:
        return f"{start}. These values are exact."
    return (
        f"{start}, where noise alone gives {figure(median['decoys'])} and {figure(top['decoys'])}. "
        f"{_standing_out(results, rows['gamma_q_value'])}"
    )


def _papers_view(point: pd.Series, tail: str) -> str:
    value, floor = point[f"advantage_in_sample{tail}"], point[f"noise_floor{tail}"]
    if math.isnan(value) or math.isnan(floor):
        return "The paper's estimate (Eq. 57) is undefined for this view."
    start = f"The paper's estimate (Eq. 57) of the {_LEVELS[tail]} advantage is {value:.2f}"
    decoys = f"decoys that no model was trained on score {floor:.2f}"
    if not tail and at_noise_floor(point):
        return f"{start}, which equals its noise floor: {decoys}. It is no evidence of a leak."
    return f"{start}, but it has a noise floor: {decoys} with no leak at all."


def _side_by_side(rows: pd.DataFrame, across: str, subject: str) -> str:
    # Protocols can end at different budgets: compare them at the largest that all reach.
    ends = rows[rows["budget"] <= rows.groupby(across)["budget"].max().min()].groupby(across).tail(1)
    leakiest = ends.loc[ends["advantage"].idxmax()]
    leak = f"{subject} is highest with {View(**{across: leakiest[across]})}, at {beside_floor(leakiest)}"
    if across == "eta" and ends["advantage"].nunique() == 1:
        leak = f"{subject}, which does not depend on η, is {beside_floor(leakiest)}"
    start = f"With {queries(int(leakiest['budget']))},"
    if ends["error"].isna().all():
        return f"{start} {leak}."
    best = ends.loc[ends["error"].idxmin()]
    lowest = f"lowest with {View(**{across: best[across]})}, at {_error(best)}"
    return f"{start} the audit's error is {lowest}; {leak}."


def beside_floor(point: pd.Series) -> str:
    value = figure(point["advantage"])
    if pd.notna(point.get("advantage_low")):
        verdict = "" if point["advantage_low"] > 0 else ", which chance can explain"
        return f"{value} (95% interval {interval(point, 'advantage')}){verdict}"
    if "floor" in point:
        return f"{value}, where noise alone gives {figure(point['floor'])}"
    return f"exactly {value}"


def _standing_out(results: Results, q_values: pd.Series) -> str:
    count = int((q_values < LEVEL).sum())
    if not count and results.record.facts.failed_checks:
        return UNRELIABLE
    who = {0: "None stands", 1: "One stands"}.get(count, f"Of them, {count:,} stand")
    return f"{who} out from the decoys (q < {LEVEL})."


def _error(point: pd.Series) -> str:
    return "guessing" if point["error"] >= 1 else f"{point['error']:.2f}"


def _name(metric: str) -> str:
    title = term(metric).title.removesuffix(" β")
    return title[0].lower() + title[1:]


def on_other_models(results: Results, view: View, by: str, band: Band) -> str | None:
    if (ranking := assess_ranking(results, view, by, band)) is None:
        return None
    found, verdict = ranking.again, _STANDINGS[ranking.standing]
    return (
        f"Chosen on {found.half} of the models, this selection shows a mean {_name(found.metric)} of "
        f"{found.shown:z.3f}; on the other {found.half} it replicates at {found.replicated:z.3f}, against "
        f"{found.everyone:z.3f} for all secrets.{verdict}"
    )


def against_decoys(results: Results, view: View, by: str, band: Band) -> str | None:
    """A sentence that sets the band's lower edge beside the same percentile of the decoys."""
    decoys = decoy_percentiles(results, view, by)
    if decoys is None or band.low == 0:
        return None
    metric = ranked_as(results, by)
    values = per_view(results, view, "sample_leakage")[metric].dropna()
    if values.empty:
        return None
    return (
        f"Percentile {band.low:g} of {_name(metric)} is "
        f"{np.percentile(values, band.low):.3f} among the secrets, and "
        f"{np.interp(band.low, decoys['percentile'], decoys['value']):.3f} among "
        "decoys that no model was trained on."
    )


def about_predicted(results: Results, view: View) -> str | None:
    if (correlation := agreement(results, view)) is None:
        return None
    return (
        "The `predicted` advantage comes from the models' gradients, and ranks every retained sample, "
        "tested or not. It is no evidence of a leak. Its rank correlation with the measured advantage is "
        f"{correlation:z.2f}, which noise in the measurement lowers."
    )
