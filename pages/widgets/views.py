"""The selectors of method, η, protocol, budget, σ and secret."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from engine.reading.people import find_sample
from engine.reading.selection import ranked
from engine.reading.view import AXES, View, choices, completed
from engine.store.reader import Results
from engine.wording.terms import method_name, term

from .address import binding, choice, parsed, remember, row
from .memory import once
from .text import plain

_LISTED = 200


def choose_view(study: Results, *axes: str, prefix: str = "") -> View:
    """A row of selectors for the given axes, or for all. The view leaves the other axes open."""
    with row():
        return view_controls(study, *axes, prefix=prefix)


def view_controls(
    study: Results,
    *axes: str,
    prefix: str = "",
    defaults: View | None = None,
    among: pd.DataFrame | None = None,
) -> View:
    """As `choose_view`, inside a row of the caller's. Given `among`, only its rows' values are offered."""
    view = View()
    for axis in (axis for axis in AXES if axis in (axes or AXES)):
        if options := choices(study, view).get(axis):
            label, meaning = term(axis)
            if axis == "method":
                meaning = plain(f"{meaning} Here: {', '.join(map(method_name, options))}.")
            everywhere = options
            if among is not None:
                options = [each for each in options if (among[axis] == each).any()]
            if axis in study.record.facts.continuous:
                options = sorted({*options, parsed(prefix + axis, type(options[0]), options[0])})
            usual = getattr(defaults, axis, None), getattr(completed(study, view), axis)
            default = next((each for each in usual if each in options), options[0])
            long = axis in ("budget", "sigma") and len(options) > 4
            value = choice(
                prefix + axis,
                label,
                options,
                default,
                form="slider" if long else "auto",
                help=meaning,
                elsewhere=everywhere,
            )
            view = replace(view, **{axis: value})
            among = None if among is None else among[among[axis] == value]
    return view


def choose_secret(study: Results, view: View) -> str:
    """The address's `sample`, else the most exposed. It may be no secret, or an id that the study lacks."""
    listed = ranked(study, view, "advantage")["sample"].head(_LISTED).tolist()
    given = st.query_params.get("sample")
    secret = once(find_sample, study, given) or given if given else listed[0]
    if secret != given:
        # Pinned, so that another view shows the same secret.
        st.query_params["sample"] = secret
    remember("sample", secret)
    st.selectbox(
        study.record.facts.secret_kind.capitalize(),
        listed if secret in listed else [secret, *listed],
        help=f"The {_LISTED} most exposed, highest first.",
        width=170,
        **binding("sample", secret),
    )

    def looked_up() -> None:
        if st.session_state["lookup"].strip():
            st.query_params["sample"] = st.session_state["lookup"]
        st.session_state["lookup"] = ""

    st.text_input(
        "Look up any id", key="lookup", on_change=looked_up, placeholder="Type it, then Enter", width=190
    )
    return secret
