"""A sample's picture, text or row."""

import json
from base64 import b64encode
from html import escape

import pandas as pd
import streamlit as st

from engine.data.columns import find_column
from engine.reading.content import load_previews, picture_bytes, why_no_content
from engine.store.reader import Results

from .exhibits import MOST_ROWS
from .memory import once
from .text import caption

_PICTURE_BYTES = 500_000
"""The most that one table sends the browser."""
_LONGEST_TEXT = 250


def show_content(study: Results, preview: pd.Series) -> None:
    """A row of `load_previews`."""
    if preview["image"] is not None:
        st.html(f'<img class="picture" alt="The sample" src="{_address(preview["image"])}">')
    elif preview["row"] is not None:
        cells = json.loads(preview["row"])
        pairs = (f"<dt>{escape(name)}</dt><dd>{escape(str(value))}</dd>" for name, value in cells.items())
        st.html(f'<dl class="row">{"".join(pairs)}</dl>')
    else:
        caption(why_no_content(study))


def with_text(study: Results, rows: pd.DataFrame, most: int | None = None) -> pd.DataFrame:
    """`rows`, with the `text` of the first `most`, if the study is of texts."""
    data = study.record.settings.given.get("data", {})
    if not (columns := [data[key] for key in ("text", "prompt", "answer") if data.get(key)]):
        return rows

    def text(row: str) -> str | None:
        cells = json.loads(row)
        return " ".join(str(cells[find_column(cells, name, "data")]) for name in columns).strip() or None

    ids = rows["sample"][:most]
    texts = load_previews(study, ids.tolist())["row"].map(text, na_action="ignore")
    return rows.assign(text=texts.set_axis(ids.index)) if texts.notna().any() else rows


def with_content(study: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """`rows`, with the `image` or the `text` of the first ones for a table, if the study has those."""
    if "text" in (rows := with_text(study, rows, MOST_ROWS)):
        return rows.assign(text=rows["text"].str[:_LONGEST_TEXT])
    if not (size := once(picture_bytes, study)):
        return rows
    ids = rows["sample"].head(min(MOST_ROWS, _PICTURE_BYTES // size))
    pictures = load_previews(study, ids.tolist())["image"].map(_address, na_action="ignore")
    return rows.assign(image=pictures.set_axis(ids.index))


def _address(png: bytes) -> str:
    return f"data:image/png;base64,{b64encode(png).decode()}"
