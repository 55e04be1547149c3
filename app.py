"""The dashboard: `streamlit run app.py`, or `unlearn-audit app`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from engine.dashboard_key import KEY, dashboard_key
from engine.locations import results_folder
from pages.frame import navigate
from pages.widgets.streamlit_patches import forbid_address_lookups, keep_downloads


def main() -> None:
    navigate()


@asynccontextmanager
async def announce_key(_app: st.App) -> AsyncIterator[None]:
    # `unlearn-audit app` hides Streamlit's welcome, and gives the address itself.
    if not st.get_option("logger.hideWelcomeMessage"):
        address = f"http://localhost:{st.get_option('server.port')}/?{KEY}={dashboard_key(results_folder())}"
        print(f"\n  With the studies of your own data: {address}", flush=True)
    yield


forbid_address_lookups()
keep_downloads()
# As a plain script beside pages/, this file would be skipped by a cold deep link.
app = st.App(main, lifespan=announce_key)
