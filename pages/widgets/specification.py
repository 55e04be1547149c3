"""A chart as Streamlit takes it, made quickly: Altair's own way takes longer than all the rest of a page."""

from contextvars import ContextVar
from hashlib import blake2b
from typing import Any

import altair as alt
import pandas as pd

from engine.charts.export import specification
from engine.charts.theme import Chart, layout

_FRAMES: ContextVar[dict[int, tuple[str, pd.DataFrame]] | None] = ContextVar("frames", default=None)


def for_browser(chart: Chart) -> dict[str, Any]:
    """Its tables stay DataFrames, which Streamlit sends as Arrow. The browser colours its axes."""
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
