"""A few figures in a row, each with its floor or interval beneath it."""

from collections.abc import Sequence

import streamlit as st

from engine.wording.key_figures import KeyFigure

from .text import plain


def cards(figures: Sequence[KeyFigure], columns: int | None = None) -> None:
    width = columns or max(len(figures), 1)
    for start in range(0, len(figures), width):
        for place, figure in zip(
            st.columns(width, gap="xsmall"), figures[start : start + width], strict=False
        ):
            with place.container(border=True, gap=None, height="stretch"):
                st.metric(plain(figure.title), plain(figure.value), help=plain(figure.meaning))
                st.caption(plain(figure.beside))
