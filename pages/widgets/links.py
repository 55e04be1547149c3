"""The pages, their addresses, and links between them."""

from dataclasses import dataclass

import streamlit as st

from engine.dashboard_key import KEY
from engine.reading.view import AXES


@dataclass(frozen=True)
class Place:
    title: str
    icon: str
    section: str


PLACES = {
    "overview": Place("Overview", "home", "The audit"),
    "tradeoff": Place("Trade-off", "show_chart", "The audit"),
    "alignment": Place("Alignment", "call_split", "The audit"),
    "geometry": Place("Geometry", "change_history", "The audit"),
    "verdict": Place("Verdict", "gavel", "The audit"),
    "checks": Place("Checks", "fact_check", "The audit"),
    "samples": Place("Samples", "format_list_numbered", "Who is exposed"),
    "sample": Place("Sample", "person_search", "Who is exposed"),
    "attributes": Place("Attributes", "badge", "Who is exposed"),
    "methods": Place("Methods", "leaderboard", "What helps"),
    "defences": Place("Defences", "shield", "What helps"),
    "compare": Place("Compare", "compare_arrows", "What helps"),
}
"""By address. Each is a module of `pages` with a function `show(study)`."""
CARRIED = (KEY, "study", *AXES, "sample")
"""The parameters that follow the reader from page to page. Each page's others wait there for their return."""


def target(address: str) -> st.Page:
    """Streamlit knows a page by its address, so this stands for the one in the navigation."""
    place = PLACES[address]
    return st.Page(lambda: None, title=place.title, icon=f":material/{place.icon}:", url_path=address)


def keep_place(address: str) -> None:
    own = {name: st.query_params.get_all(name) for name in st.query_params if name not in CARRIED}
    st.session_state[_place(address)] = own


def link(address: str, label: str | None = None, **parameters: object) -> None:
    """A link to a page, on the same study and view. `label` is Markdown."""
    st.page_link(target(address), label=label, query_params=_carried(address, parameters))


def go(address: str, **parameters: object) -> None:
    """Leave for another page, on the same study and with all of this page's parameters."""
    # Streamlit puts the new parameters into this page's history first, so Back would lose any left out.
    names = [name for name in st.query_params if name == KEY or "study" not in parameters]
    kept = {name: st.query_params.get_all(name) for name in names}
    st.switch_page(
        target(address), query_params=kept | {name: [str(value)] for name, value in parameters.items()}
    )


def _place(address: str) -> str:
    return f"place-{address}-{st.query_params.get('study')}"


def _carried(address: str, parameters: dict[str, object]) -> dict[str, list[str]]:
    """A link with parameters opens just that view. One with none returns to where the page was."""
    kept = {name: st.query_params.get_all(name) for name in CARRIED if name in st.query_params}
    if not parameters:
        return kept | dict(st.session_state.get(_place(address), {}))
    return kept | {name: [str(value)] for name, value in parameters.items()}
