"""Choosing one secret."""

import streamlit as st

from engine.reading.selection import ranked
from engine.reading.view import View
from engine.store.reader import Results

from .address import binding

_LISTED = 200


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
