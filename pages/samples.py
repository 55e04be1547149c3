"""The secrets, ranked and filtered, and whether the list would come out the same again."""

import streamlit as st

from engine.charts.samples import halves_chart, histogram_chart
from engine.errors import UserError
from engine.levels import LEVEL
from engine.reading.replication import top_band
from engine.reading.samples import Band, q_column, steadiest
from engine.reading.selection import Selection, labels, rankable, selected
from engine.reading.view import View
from engine.store.reader import Results
from engine.wording.chart_guides import OF_THE_AUDIT
from engine.wording.headlines import about_predicted, against_decoys, on_other_models, selection_headline
from engine.wording.terms import DECOYS, term

from .widgets.address import binding, choice, parsed, remember, row, several, spelled, switch
from .widgets.exhibits import MOST_ROWS, chart, table
from .widgets.links import go
from .widgets.memory import once
from .widgets.previews import with_content, with_text
from .widgets.text import caption, explain, headline, section, sentences
from .widgets.views import choose_view

_STOPS = (0.0, 10.0, 25.0, 50.0, 75.0, 90.0, 95.0, 98.0, 99.0, 99.5, 99.9, 100.0)
"""Closer together towards the top, where the leaks are."""


def show(study: Results) -> None:
    opening = st.container()
    view = choose_view(study)
    selection = _filters(study, view, once(rankable, study, view))
    headline(once(selection_headline, study, view, selection), opening)
    _evidence(study, view, selection)
    if selection.by == "predicted":
        sentences([once(about_predicted, study, view)])
    rows = selected(study, view, selection)
    if rows.empty:
        return
    section("Highest first")
    caption("Click a row to open it, or a heading to sort.")
    columns = [name for name in _columns(study, selection) if name != "label" or once(labels, study, view)]
    clicked = table(
        "samples", with_content(study, rows), columns, clickable=True, in_full=lambda: with_text(study, rows)
    )
    # The table's rows cannot be opened from the keyboard.
    chosen = st.selectbox("Or open one by its id", rows["sample"].head(MOST_ROWS), None, width=240)
    if clicked is not None or chosen is not None:
        go("sample", sample=chosen if clicked is None else rows["sample"].iloc[clicked])


def _filters(study: Results, view: View, metrics: list[str]) -> Selection:
    default = steadiest(study) if steadiest(study) in metrics else None
    with row():
        by = choice("by", "Rank by", metrics, default, shown=lambda name: term(name).title, form="list")
        band = _percentiles()
        known = once(labels, study, view)
        chosen = several("label", "Labels", known, width=170) if known else []
        tested = study.kind.estimated and q_column(study, by) is not None
        significant = tested and switch("significant", f"Only q < {LEVEL}", help="By this metric's own test.")
    return Selection(by, band, tuple(chosen), significant)


def _evidence(study: Results, view: View, selection: Selection) -> None:
    # The head of an unfiltered table is a top list too.
    band = top_band(study) if selection.band.everything else selection.band
    again = once(on_other_models, study, view, selection.by, band)
    if again is None:
        chart("histogram", histogram_chart, study, view, selection)
        sentences([once(against_decoys, study, view, selection.by, selection.band)])
    else:
        narrowed = " (Before the other filters.)" if selection.labels or selection.significant else ""
        which = f"Take the top {100 - band.low:g}%. " if selection.band.everything else ""
        left, right = st.columns(2, gap="medium")
        with left:
            chart("histogram", histogram_chart, study, view, selection)
        with right:
            chart("replication", halves_chart, study, view, selection.metric(study), band)
            caption(OF_THE_AUDIT["replication"])
        sentences([once(against_decoys, study, view, selection.by, band), f"{which}{again}{narrowed}"])
    title, meaning = term(selection.metric(study))
    meanings = {f"{title}.": meaning} if meaning else {}
    if study.kind.estimated and selection.by != "predicted":
        meanings["Decoys"] = DECOYS
    explain(meanings)


def _columns(study: Results, selection: Selection) -> list[str]:
    first = ["image", "sample", "text", "label", "percentile", selection.metric(study)]
    if study.kind.exact:
        return list(dict.fromkeys([*first, "advantage", "bound", "gamma", "exposure"]))
    own = q_column(study, selection.by)
    limits = ["advantage", "advantage_low", "advantage_high", "q_value"]
    rest = [*limits, "decoys"] if selection.metric(study) == "advantage" else ["decoys", own, *limits]
    return list(dict.fromkeys(filter(None, [*first, *rest, "advantage_diagonal"])))


def _percentiles() -> Band:
    band = parsed("percentile", _band, Band())
    st.select_slider(
        "Percentile",
        sorted({*_STOPS, band.low, band.high}),
        (_STOPS[0], _STOPS[-1]),
        format_func=spelled,
        width=230,
        help="Keeps the values between these percentiles of all secrets, ties included.",
        **binding("percentile", (band.low, band.high), _range),
    )
    remember("percentile", _range((band.low, band.high)))
    return band


def _band(text: str) -> Band:
    try:
        return Band.parse(text)
    except UserError as error:
        raise ValueError(text) from error


def _range(ends: tuple[float, float]) -> str:
    return spelled(ends[0]) if ends[1] == 100 else ":".join(map(spelled, ends))
