"""Choosing z* in an exact study: from a list, or by a click on a chart."""

from collections.abc import Callable, Hashable

import streamlit as st

from engine.charts.certificates import PICK
from engine.charts.theme import Chart
from engine.reading.geometry import usual_target
from engine.store.reader import Results

from ..widgets.address import choice
from ..widgets.exhibits import chart
from ..widgets.memory import once


def choose_target(study: Results) -> str:
    usual = once(usual_target, study)
    return choice("sample", "Target z\\*", once(_ids, study), usual, form="list", width=130)


def picking_chart(name: str, build: Callable[..., Chart], study: Results, *arguments: Hashable) -> None:
    """As `chart`; a click on one of its samples makes that sample z*."""
    # A chart remembers its last click under its key, and would ignore the same click after z* has moved.
    key = f"picking-{name}-{st.query_params.get('sample')}"

    def picked() -> None:
        points = st.session_state[key].selection.get(PICK)
        # Queries and forgotten samples can be clicked too, and are no targets.
        if points and points[0].get("sample") in once(_ids, study):
            st.query_params["sample"] = points[0]["sample"]

    chart(name, build, study, *arguments, key=key, on_select=picked)


def _ids(study: Results) -> list[str]:
    return study.remembered("sample_leakage", "sample")["sample"].unique().tolist()
