"""Choosing z* in an exact study: from a list, or by a click on a chart."""

from collections.abc import Callable, Hashable

import streamlit as st

from engine.charts.certificates import PICK
from engine.charts.theme import Chart
from engine.errors import UserError
from engine.reading.geometry import usual_target
from engine.store.reader import Results

from ..widgets.address import binding, choice
from ..widgets.exhibits import chart
from ..widgets.memory import once


def choose_target(study: Results) -> str:
    ids, label = once(_ids, study), "Target z\\*"
    if (given := st.query_params.get("sample")) is not None and given not in ids:
        st.selectbox(label, ids, None, width=130, **binding("sample", None))
        raise UserError(f"“{given}” is not one of this study's retained samples. Choose another target.")
    return choice("sample", label, ids, once(usual_target, study), form="list", width=130)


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
