"""The audit's error against what it leaks, as the budget grows."""

import streamlit as st

from engine.charts.defences import score_against_responses
from engine.charts.tradeoff import budget_chart, tradeoff_chart
from engine.reading.defences import has_score, score_curves
from engine.reading.surrogates import is_small
from engine.reading.tradeoff import LEVELS, Lens, fronts, named_for
from engine.reading.view import View, choices, completed
from engine.store.reader import Results
from engine.wording.defences import about_the_score
from engine.wording.headlines import tradeoff_headline
from engine.wording.terms import DECOYS, term

from .widgets.address import choice, row, switch
from .widgets.exhibits import chart, table
from .widgets.memory import once
from .widgets.text import caption, explain, headline, section, sentences
from .widgets.views import choose_secret, view_controls

_ESTIMATES = {"held-out": "Held out", "paper": "The paper's"}
_LEVELS = {"mean": "Mean", "p90": "p90", "p99": "p99", "sample": "One"}
_ACROSS = {"none": "Nothing", "method": "Methods", "eta": "Values of η", "protocol": "Protocols"}
_TABLE = (
    "curve", "method", "eta", "protocol", "budget", "error", "advantage", "advantage_p90", "advantage_p99",
    "advantage_low", "advantage_high", "floor", "floor_p90", "floor_p99", "auditor",
)  # fmt: skip
_MEANINGS = {
    "Audit error.": f"{term('error').meaning} Further left is a better audit.",
    "Advantage β.": f"{term('advantage').meaning} Further up is a worse leak.",
    "Each faint dot": "is one set of T queries. The line joins their centroids, and an ellipse spans one "
    "standard deviation.",
    "Trials": "score the auditor on the very models that it was fitted on.",
    "β_ref": "is the advantage that the paper's Gaussian model predicts from those models.",
    "β_LB": "is the part of the advantage that the audit's accuracy forces.",
    "A grey halo": "only marks where a floor runs. It is no interval.",
    "Upright bars and bands": "are 95% intervals.",
    "Decoys": f"{DECOYS} Only a curve's height above its dashed line is evidence of a leak.",
}


def show(study: Results) -> None:
    opening = st.container()
    view, lens = _controls(study)
    headline(once(tradeoff_headline, study, view, lens), opening)
    chart("tradeoff", tradeoff_chart, study, view, lens)
    rows = named_for(fronts(study, view, lens), lens.tail)
    unlearned = bool(rows["error"].notna().any())
    explain(_meanings(study, lens, unlearned))
    if lens.paper and not lens.across:
        caption(
            "As in the paper's Fig. 1, this β_LB comes from the trials' error, and is the column "
            "`trial_bound`. The column `bound` comes from Eq. 57's error instead."
        )
    if "auditor" in rows:
        caption(f"The auditor is the {' or '.join(rows['auditor'].dropna().unique())} one.")
    if unlearned:
        section("What each further query buys and costs")
        for place, value in zip(st.columns(2, gap="medium"), ("error", "advantage"), strict=True):
            with place:
                chart(f"{value}-by-budget", budget_chart, study, view, lens, value)
    if has_score(study, whole := completed(study, view)):
        _score_only(study, whole.without("budget"))
    with st.expander("The numbers"):
        table(
            "tradeoff-numbers", rows, [name for name in _TABLE if name in rows and rows[name].notna().any()]
        )


def _score_only(study: Results, view: View) -> None:
    section("If only the audit's score is handed over")
    if is_small(study) or switch("score", "Work it out now"):
        chart("score-only", score_against_responses, study, view)
        sentences(about_the_score(score_curves(study, view)))


def _controls(study: Results) -> tuple[View, Lens]:
    audit, look = row(), row()
    with look:
        paper = (
            study.kind.estimated
            and choice(
                "estimate",
                "Estimate",
                list(_ESTIMATES),
                shown=_ESTIMATES.__getitem__,
                help="Held-out values are scored on models that the auditor never saw. The paper fits and "
                "scores on the same models, which gives a high figure even when nothing leaks.",
            )
            == "paper"
        )
        many = study.record.facts.secrets > 1
        level = choice(
            "level",
            "Over the secrets",
            [*LEVELS, "sample"] if many else ["mean"],
            shown=_LEVELS.__getitem__,
            help="Their mean, their 90th or 99th percentile, or one of them.",
        )
        varied = [axis for axis in _ACROSS if axis == "none" or len(choices(study)[axis]) > 1]
        across = choice("across", "Side by side", varied, shown=_ACROSS.__getitem__, form="list", width=150)
    with audit:
        view = view_controls(
            study, *(axis for axis in ("method", "eta", "protocol", "sigma") if axis != across)
        )
    with look:
        sample = choose_secret(study, completed(study, view)) if level == "sample" else None
    return view, Lens(paper, "mean" if sample else level, sample, None if across == "none" else across)


def _meanings(study: Results, lens: Lens, unlearned: bool) -> dict[str, str]:
    estimated = study.kind.estimated
    applies = {
        "Audit error.": unlearned,
        "Advantage β.": True,
        "Each faint dot": estimated and unlearned and not lens.tail and not lens.across,
        "Trials": lens.paper and not lens.across,
        "β_ref": lens.paper,
        "β_LB": (lens.paper or not estimated) and not lens.across,
        "Upright bars and bands": estimated and not lens.paper and not lens.tail,
        "A grey halo": lens.paper,
        "Decoys": estimated,
    }
    return {name: meaning for name, meaning in _MEANINGS.items() if applies[name]}
