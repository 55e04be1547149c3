"""What surrounds every page: the navigation, the study picker, the title and the handling of mistakes."""

import gc
from functools import cache, partial
from importlib import import_module
from itertools import groupby
from pathlib import Path
from types import ModuleType

import streamlit as st

from engine.errors import UserError
from engine.store.reader import Results

from .widgets.access import offer_unlocking
from .widgets.address import controls
from .widgets.links import PLACES, keep_place, link
from .widgets.studies import choose_study, is_running, opened, watch_folder
from .widgets.suitability import obstacle
from .widgets.text import alarm, inform, problem, welcome

_HERE = Path(__file__).parent / "widgets"
_HOME = "overview"


@cache
def _page(address: str) -> ModuleType:
    """Loaded when it is first shown, so that nobody waits for the libraries of the others."""
    page = import_module(f".{address}", __package__)
    gc.freeze()  # Streamlit collects garbage after every page, and would walk through all the libraries.
    return page


def navigate() -> None:
    pages = [
        st.Page(partial(draw, address), title=place.title, url_path=address)
        for address, place in PLACES.items()
    ]
    # The default page has no address of its own, so the Overview is listed twice.
    home = st.Page(partial(draw, _HOME), title=PLACES[_HOME].title, url_path="home", default=True)
    st.navigation([home, *pages], position="hidden").run()


def draw(address: str) -> None:
    title = PLACES[address].title
    st.set_page_config(f"{title} · unlearn-audit", _HERE / "icon.svg", "wide", initial_sidebar_state=252)
    st.html(_HERE / "style.css")
    controls().clear()
    with st.sidebar:
        st.html('<p class="brand">unlearn-audit</p>')
        name = choose_study()
        offer_unlocking()
        keep_place(address)
        _menu(address, name)
        watch_folder()
    st.title(title, anchor=False)
    try:
        # A canary audit has no study, so the open one's warnings do not bear on it.
        if address == "verdict" and (name is None or st.query_params.get("test") == "canaries"):
            _page(address).show(None)
        elif address == "checks":
            _page(address).show()
        elif name is None:
            welcome()
        else:
            _show(address, opened(name))
    except UserError as error:
        problem(error)
    if address == _HOME:
        _page(address).list_studies()


def _show(address: str, study: Results) -> None:
    for failure in study.record.facts.failed_checks:
        alarm(failure)
    if is_running(study.name):
        inform("This study is being run again. Until that ends, these are the figures of its last run.")
    if defence := study.record.facts.defence:
        inform(defence)
    if unsuited := obstacle(address, study):
        raise unsuited
    with st.spinner("Working it out from the stored responses…", show_time=True):
        _page(address).show(study)


def _menu(current: str, name: str | None) -> None:
    with st.container(gap=None, key="menu"):
        for section, places in groupby(PLACES.items(), lambda item: item[1].section):
            st.html(f'<p class="section">{section}</p>')
            for address, place in places:
                suits = _suits(address, name)
                with st.container(
                    key="here" if address == current else None if suits else f"unsuited-{address}"
                ):
                    link(address, None if suits else f"{place.title} :small[· does not apply]")


def _suits(address: str, name: str | None) -> bool:
    try:
        return name is None or obstacle(address, opened(name)) is None
    except UserError:
        return True
