"""The dashboard: `streamlit run app.py`, or `unlearn-audit app`."""

import streamlit as st

from pages.frame import navigate
from pages.widgets.streamlit_patches import forbid_address_lookups, keep_downloads


def main() -> None:
    navigate()


forbid_address_lookups()
keep_downloads()
# As a plain script beside pages/, this file would be skipped by a cold deep link.
app = st.App(main)
