"""A chart as a picture, as a Vega-Lite specification, or as the table behind it. All offline."""

import json
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import altair as alt
import pandas as pd
import vl_convert

from ..errors import UserError
from .theme import Chart, config

if sys.platform != "win32":
    import resource

_RENDER = """
import json, sys, vl_convert
made = getattr(vl_convert, sys.argv[1])(**json.loads(sys.stdin.buffer.read()))
sys.stdout.buffer.write(made.encode() if isinstance(made, str) else made)
"""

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
    svg = _rendered("vegalite_to_svg", styled(chart, dark))
    return svg if isinstance(svg, str) else svg.decode()


def to_png(chart: Chart, dark: bool = False) -> bytes:
    return bytes(_rendered("vegalite_to_png", styled(chart, dark), scale=2))


def to_pdf(chart: Chart) -> bytes:
    return bytes(_rendered("vegalite_to_pdf", styled(chart)))


class NoRenderer(UserError):
    pass


def _rendered(function: str, spec: dict[str, Any], **options: Any) -> Any:
    """The renderer reserves far more address space than it uses, and ends its process if that is refused.
    So under a limit it gets a process of its own."""
    options |= {"vl_spec": spec, "allowed_base_urls": []}
    if sys.platform == "win32" or resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        return getattr(vl_convert, function)(**options)
    done = subprocess.run(
        [sys.executable, "-P", "-c", _RENDER, function],
        input=json.dumps(options).encode(),
        capture_output=True,
    )
    if done.returncode:
        raise NoRenderer(
            "Charts cannot be drawn under this limit on virtual memory (ulimit -v): the renderer reserves "
            "far more than it uses. Raise the limit, or run the command on another machine."
        )
    return done.stdout


def nameless(chart: Chart) -> Chart:
    """A copy whose marks stand for nobody in particular. An SVG describes each mark with its row's values."""
    copy: Chart = chart.copy(deep=True)
    blanked: dict[int, pd.DataFrame] = {}
    for part in list(_parts(copy)):
        if "sample" in (rows := part.data):
            # In the order of their ids, the rows could still be matched to people.
            by = list(rows.select_dtypes("float")) or list(rows.columns.drop("sample"))
            part.data = blanked.setdefault(
                id(rows), rows.assign(sample="").sort_values(by, ignore_index=True)
            )
    return copy


def chart_data(chart: Chart) -> pd.DataFrame:
    """The rows that the chart was drawn from. Where layers have their own tables, `layer` numbers them."""
    frames = list({id(part.data): part.data for part in _parts(chart)}.values())
    if len(frames) < 2:
        return frames[0] if frames else pd.DataFrame()
    numbered = [frame.assign(layer=place) for place, frame in enumerate(frames, 1)]
    return pd.concat(numbered, ignore_index=True)


def _parts(chart: Any) -> Iterator[Any]:
    """Those that have a table of their own."""
    if isinstance(chart._get("data"), pd.DataFrame):
        yield chart
    for nesting in ("layer", "hconcat", "vconcat", "concat", "spec"):
        if (inner := chart._get(nesting)) is not alt.Undefined:
            for part in inner if isinstance(inner, list) else [inner]:
                yield from _parts(part)
