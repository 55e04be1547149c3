"""What surrounds every page: the navigation, the study picker, the title and the handling of mistakes."""

from functools import partial
from itertools import groupby
from pathlib import Path

import streamlit as st

from engine.errors import UserError

from . import (
    alignment,
    attributes,
    compare,
    defences,
    geometry,
    methods,
    overview,
    sample,
    samples,
    tradeoff,
    verdict,
)
from .widgets.links import PLACES, link
from .widgets.studies import choose_study, opened, watch_folder
from .widgets.text import inform, problem, welcome

_HERE = Path(__file__).parent / "widgets"
_HOME = "overview"
_PAGES = {
    page.__name__.removeprefix("pages."): page
    for page in (
        alignment,
        attributes,
        compare,
        defences,
        geometry,
        methods,
        overview,
        sample,
        samples,
        tradeoff,
        verdict,
    )
}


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
    st.set_page_config(f"{title} · unlearn-audit", _HERE / "icon.svg", "wide", initial_sidebar_state=232)
    st.html(_HERE / "style.css")
    with st.sidebar:
        st.html('<p class="brand">unlearn-audit</p>')
        name = choose_study()
        _menu(address)
        watch_folder()
    st.title(title, anchor=False)
    try:
        if name is None and _PAGES[address] is verdict:
            verdict.show(None)
        elif name is None:
            welcome()
        else:
            study = opened(name)
            if defence := study.record.facts.defence:
                inform(defence)
            with st.spinner("Working it out from the stored responses…", show_time=True):
                _PAGES[address].show(study)
    except UserError as error:
        problem(error)
    if address == _HOME:
        overview.list_studies()


def _menu(current: str) -> None:
    with st.container(gap=None, key="menu"):
        for section, places in groupby(PLACES.items(), lambda item: item[1].section):
            st.html(f'<p class="section">{section}</p>')
            for address, _ in places:
                with st.container(key="here" if address == current else None):
                    link(address)
