"""Charts and tables, each with its downloads. A download is made only when it is asked for."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import ContextVar
from copy import deepcopy
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from engine.charts.export import chart_data, specification, to_png, to_svg
from engine.charts.theme import Chart, layout
from engine.spreadsheet import to_csv
from engine.wording.terms import term

from .address import controls, spelled
from .text import plain

MOST_ROWS = 2_000
_LONGEST_NAME = 150
_NARROWEST, _PADDING, _LETTER = 64, 24, 7
_FORMATS = {
    "eta": "%g",
    "sigma": "%g",
    "percentile": "%.1f",
    "q_value": "%.2g",
    "gamma_q_value": "%.2g",
    "exposure_q_value": "%.2g",
    "p_value": "%.2g",
    "strength": "%.3g",
}
_FRAMES: ContextVar[dict[int, tuple[str, pd.DataFrame]] | None] = ContextVar("frames", default=None)


def chart(name: str, build: Callable[..., Chart], *arguments: Hashable, **options: Any) -> None:
    """Draw `build(*arguments)`, which is remembered. `name` names its files, and is unique on the page.

    `options` go to `st.vega_lite_chart`.
    """
    drawn, spec = _built(build, *arguments)
    # Streamlit changes the specification that it is given.
    own = {key: dict(value) if key == "datasets" else deepcopy(value) for key, value in spec.items()}
    with st.container(gap="xxsmall"):
        st.vega_lite_chart(own, width="stretch", **options)
        with st.container(horizontal=True, horizontal_alignment="right"):
            about = _about()
            _download(name, about, "csv", lambda: _csv(chart_data(drawn), about))
            _download(name, about, "svg", lambda: to_svg(_titled(drawn, about)))
            _download(name, about, "png", lambda: to_png(_titled(drawn, about)))


def table(
    name: str,
    rows: pd.DataFrame,
    columns: Mapping[str, Any] | Sequence[str] | None = None,
    *,
    clickable: bool = False,
    of_view: bool = True,
    in_full: Callable[[], pd.DataFrame] | None = None,
    **options: Any,
) -> int | None:
    """Show `columns` (names, or names with titles or Streamlit's column settings); the download has all.

    `of_view` is false where the controls don't bear on it. `in_full` gives the download, where `rows` are
    cut short. Returns the position in `rows` of the row that was clicked.
    """
    given = columns if isinstance(columns, Mapping) else dict.fromkeys(rows if columns is None else columns)
    settings = {column: _column(rows[column], setting) for column, setting in given.items() if column in rows}
    shown, about = rows.head(MOST_ROWS)[list(settings)], _about(of_view)
    # Or the browser shows them as -0.000.
    shown = shown.apply(
        lambda each: each.mask(each.between(-0.0005, 0), 0) if each.dtype.kind == "f" else each
    )
    if clickable:
        # Streamlit keeps a selection under its key, even when the rows are others.
        content = pd.util.hash_pandas_object(shown.iloc[:, :2]).sum()
        key = f"{name}-{st.query_params.get('study')}-{content}"
        options |= {"key": key, "on_select": "rerun", "selection_mode": "single-cell"}
    with st.container(gap="xxsmall"):
        event: Any = st.dataframe(
            shown, hide_index=True, column_config=settings, placeholder="–", row_height=32, **options
        )
        with st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
            if len(rows) > MOST_ROWS:
                st.caption(f"The first {MOST_ROWS:,} of {len(rows):,} rows. The download has them all.")
            _download(name, about, "csv", lambda: _csv(in_full() if in_full else rows, about))
    return int(event.selection.cells[0][0]) if clickable and event.selection.cells else None


@lru_cache(maxsize=64)
def _built(build: Callable[..., Chart], *arguments: Hashable) -> tuple[Chart, dict[str, Any]]:
    drawn = build(*arguments)
    return drawn, for_browser(drawn)


def _about(of_view: bool = True) -> dict[str, object]:
    return {"study": st.query_params.get("study", "")} | (controls() if of_view else {})


def _csv(rows: pd.DataFrame, about: dict[str, object]) -> str:
    """With a column for each choice that the rows don't name themselves."""
    return to_csv(rows.assign(**{name: value for name, value in about.items() if name not in rows}))


def _titled(drawn: Chart, about: dict[str, object]) -> Chart:
    chosen = ", ".join(f"{name} {spelled(value)}" for name, value in about.items() if name != "study")
    return drawn.properties(title={"text": about["study"], "subtitle": chosen})


def _download(name: str, about: dict[str, object], suffix: str, make: Callable[[], str | bytes]) -> None:
    study, *chosen = (
        value if isinstance(value, str) else f"{key}{spelled(value)}" for key, value in about.items()
    )
    stem = re.sub(r"[^\w.-]+", "-", " ".join([study, name, *chosen])).strip("-.")[:_LONGEST_NAME]
    st.download_button(
        suffix.upper(),
        make,
        f"{stem}.{suffix}",
        {"csv": "text/csv", "svg": "image/svg+xml", "png": "image/png"}[suffix],
        key=f"download-{name}-{suffix}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )


def _column(values: pd.Series, setting: Any) -> Any:
    if isinstance(setting, dict):
        return setting
    name = str(values.name)
    title, meaning = setting or term(name).title, plain(term(name).meaning) or None
    # The grid sizes a column by its cells, and would clip a longer heading.
    width = max(_NARROWEST, _PADDING + _LETTER * len(title))
    if name == "text":
        return st.column_config.TextColumn(title, width=300)
    if name == "image":
        return st.column_config.ImageColumn("", width=44)
    if pd.api.types.is_integer_dtype(values):
        return st.column_config.NumberColumn(title, help=meaning, format="%,d", width=width, alignment="left")
    if not pd.api.types.is_float_dtype(values):
        return st.column_config.Column(title, help=meaning, alignment="left")
    return st.column_config.NumberColumn(
        title, help=meaning, format=_FORMATS.get(name, "%.3f"), width=width, alignment="left"
    )


def for_browser(chart: Chart) -> dict[str, Any]:
    """As Streamlit takes it, made quickly: Altair's own way takes longer than all the rest of a page.

    Its tables stay DataFrames, which Streamlit sends as Arrow. The browser colours its axes.
    """
    frames: dict[int, tuple[str, pd.DataFrame]] = {}
    token = _FRAMES.set(frames)
    try:
        spec = specification(chart)
    finally:
        _FRAMES.reset(token)
    datasets = spec.get("datasets", {}) | dict(frames.values())
    return spec | {"config": layout() | spec.get("config", {}), "datasets": datasets}


def _by_name(frame: Any) -> Any:
    if (frames := _FRAMES.get()) is None:
        return alt.to_values(frame)
    if id(frame) not in frames:
        # Named for its content, so that the browser draws afresh when that changes, and only then.
        frames[id(frame)] = blake2b(frame.to_json(orient="split").encode(), digest_size=12).hexdigest(), frame
    return {"name": frames[id(frame)][0]}


alt.data_transformers.register("unlearn_audit", _by_name)
alt.data_transformers.enable("unlearn_audit")
# Each part of a chart would be checked against the schema as it is made. The tests check the whole.
alt.utils.schemapi.disable_debug_mode()
