"""A chart as a picture, as a Vega-Lite specification, or as the table behind it. All offline."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import pandas as pd
import vl_convert

from .theme import Chart, config

# Altair's limit of 5,000 rows is one setting for all threads, so it cannot be lifted for a moment only.
alt.data_transformers.disable_max_rows()


def specification(chart: Chart) -> dict[str, Any]:
    """With its data inline, and none of Altair's own styling."""
    spec = chart.to_dict(validate=False)
    spec.get("config", {}).pop("view", None)
    return spec


def styled(chart: Chart, dark: bool = False) -> dict[str, Any]:
    spec = specification(chart)
    return spec | {"config": config(dark) | spec.get("config", {})}


def to_svg(chart: Chart, dark: bool = False) -> str:

    return vl_convert.vegalite_to_svg(styled(chart, dark), allowed_base_urls=[])


def to_png(chart: Chart, dark: bool = False) -> bytes:

    return vl_convert.vegalite_to_png(styled(chart, dark), scale=2, allowed_base_urls=[])


def to_pdf(chart: Chart) -> bytes:

    return vl_convert.vegalite_to_pdf(styled(chart), allowed_base_urls=[])


def chart_data(chart: Chart) -> pd.DataFrame:
    """The rows that the chart was drawn from. Where layers have their own tables, `layer` numbers them."""
    frames = list({id(frame): frame for frame in _frames(chart)}.values())
    if len(frames) < 2:
        return frames[0] if frames else pd.DataFrame()
    numbered = [frame.assign(layer=place) for place, frame in enumerate(frames, 1)]
    return pd.concat(numbered, ignore_index=True)


def _frames(chart: Any) -> Iterator[pd.DataFrame]:
    if isinstance(data := chart._get("data"), pd.DataFrame):
        yield data
    for nesting in ("layer", "hconcat", "vconcat", "concat", "spec"):
        if (inner := chart._get(nesting)) is not alt.Undefined:
            for part in inner if isinstance(inner, list) else [inner]:
                yield from _frames(part)
