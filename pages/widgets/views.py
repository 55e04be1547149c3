"""The selectors of method, η, protocol, budget, σ and secret."""

from dataclasses import replace

import streamlit as st

from engine.reading.selection import ranked
from engine.reading.view import AXES, View, choices, completed
from engine.store.reader import Results
from engine.wording.terms import term

from .address import binding, choice, parsed, row
from .text import does_not_apply

_LISTED = 200


def require_audit(study: Results) -> None:
    if not study.kind.audits:
        does_not_apply(
            f"“{study.name}” is a study of kind {study.record.kind}, which audits no unlearning.",
            "unlearn-audit run quick",
        )


def choose_view(study: Results, *axes: str, prefix: str = "", defaults: View | None = None) -> View:
    """A row of selectors for the given axes, or for all. The view leaves the other axes open."""
    with row():
        return view_controls(study, *axes, prefix=prefix, defaults=defaults)


def view_controls(study: Results, *axes: str, prefix: str = "", defaults: View | None = None) -> View:
    """As `choose_view`, inside a row of the caller's."""
    require_audit(study)
    view = View()
    for axis in (axis for axis in AXES if axis in (axes or AXES)):
        if options := choices(study, view).get(axis):
            label, meaning = term(axis)
            if axis in study.record.facts.continuous:
                options = sorted({*options, parsed(prefix + axis, type(options[0]), options[0])})
            wanted = getattr(defaults, axis, None)
            default = wanted if wanted in options else getattr(completed(study, view), axis)
            long = axis in ("budget", "sigma") and len(options) > 4
            value = choice(
                prefix + axis, label, options, default, form="slider" if long else "auto", help=meaning
            )
            view = replace(view, **{axis: value})
    return view


def choose_secret(study: Results, view: View) -> str:
    """The address's `sample`, else the most exposed. It may be an id that the study lacks."""
    listed = ranked(study, view, "advantage")["sample"].head(_LISTED).tolist()
    if not st.query_params.get("sample"):
        # Pinned, so that another view shows the same secret.
        st.query_params["sample"] = listed[0]
    secret = st.query_params["sample"]
    st.selectbox(
        study.record.facts.secret_kind.capitalize(),
        listed if secret in listed else [secret, *listed],
        accept_new_options=True,
        help="The most exposed come first. Type the id of any other.",
        width=190,
        **binding("sample", secret),
    )
    return secret
