"""Fig. 2a: the decision surface, with D_u, the queries, and the retained points by γ_Q."""

import base64
import io
from functools import lru_cache
from typing import Any

import altair as alt
import numpy as np
from PIL import Image, ImageColor

from ..arrays import Floats
from ..kinds.convex.solution import point_table, surface
from ..reading.convex import solution
from ..reading.geometry import targets
from ..reading.view import View
from ..store.reader import Results
from ..wording.terms import term
from . import theme
from .certificates import pickable, ring
from .parts import field, quantity, tooltips

_RAMPS = {
    "gamma": ["#C4B8E6", theme.ALIGNMENT, "#C218B8"],
    "advantage": ["#E3BE6B", theme.ADVANTAGE, "#C81E4B"],
}
_FORGET, _QUERIES = "Forget set D_u", "Queries"
_MOST_QUERIES = 1_000


def plane_chart(results: Results, view: View, secret: str) -> theme.Chart:
    assert view.method and view.protocol
    problem, (extent, picture) = solution(results).problem, _picture(results, view.method)
    points = point_table(problem.training, problem.space.classes)
    queries = point_table(
        problem.pools[view.protocol][: min(view.budget or 0, _MOST_QUERIES)], problem.space.classes
    )
    retained = points.merge(targets(results, view)[["sample", "gamma", "advantage"]], on="sample")
    value = "gamma" if retained["gamma"].notna().any() else "advantage"
    retained = retained.dropna(axis=1, how="all").sort_values(value)
    place = {
        axis: quantity(column, title, domain=extent[:, index].tolist(), nice=False, zero=False)
        | {"axis": {"grid": False}}
        for index, (axis, column, title) in enumerate((("x", "x1", "x₁"), ("y", "x2", "x₂")))
    }
    corners = dict(zip(("x1", "x2", "right", "top"), extent.ravel().tolist(), strict=True))
    marks = {"domain": [_FORGET, _QUERIES], "range": [theme.ERROR, theme.GREY]}
    role = field("role", "nominal") | {
        "scale": marks,
        "legend": {"title": None, "orient": "top-left", "direction": "vertical", "offset": 6},
    }
    layers: list[Any] = [
        alt.Chart(alt.InlineData(values=[corners | {"picture": picture}]))
        .mark_image(aspect=False, aria=False)
        .encode(**place, x2=field("right"), y2=field("top"), url=field("picture", "nominal")),
        alt.Chart(queries.assign(role=_QUERIES))
        .mark_point(size=7, strokeWidth=1, opacity=0.7, clip=True)
        .encode(**place, stroke=role, tooltip=tooltips(queries, sample="Query")),
        alt.Chart(points[problem.forget].assign(role=_FORGET))
        .mark_point(size=60, strokeWidth=1.8, opacity=1)
        .encode(**place, stroke=role, tooltip=tooltips(points)),
        pickable(
            alt.Chart(retained)
            .transform_calculate(magnitude=f"datum.{value}")
            .mark_point(filled=True, opacity=0.95, cursor="pointer"),
            retained,
        ).encode(
            **place, **_by_value(retained[value].to_numpy(), value), shape=_shapes(problem.space.classes)
        ),
        *ring(retained, secret, place),
    ]
    return alt.layer(*layers, height=520)


def _by_value(values: Floats, column: str) -> dict[str, Any]:
    """Colour and size, over three decades below the highest value: lower ones are as good as zero."""
    top = float(values.max()) or 1.0
    channel, scale = (
        field(column),
        {"type": "symlog", "constant": top / 1000, "domain": [0, top]},
    )
    legend = {
        "title": term(column).title,
        "values": [0, top / 100, top / 10, top],
        "format": ".2~r",
        "gradientLength": 190,
    }
    return {
        "fill": channel
        | {"scale": scale | {"range": _RAMPS[column], "interpolate": "lab"}, "legend": legend},
        # A field and a domain of its own, or hiding its legend would hide the colours' too.
        "size": channel
        | {
            "field": "magnitude",
            "scale": scale | {"domain": [0, 1.001 * top], "range": [26, 100]},
            "legend": None,
        },
    }


def _shapes(classes: tuple[str, ...]) -> Any:
    legend = {
        "title": "Class",
        "orient": "bottom",
        "symbolFillColor": theme.GREY,
        "labelLimit": 70,
        "columns": 4,
    }
    return field("label", "nominal") | {
        "scale": {"domain": list(classes), "range": list(theme.SHAPES)},
        "legend": legend if len(classes) <= len(theme.SHAPES) else None,
    }


@lru_cache(maxsize=8)
def _picture(results: Results, method: str) -> tuple[Floats, str]:
    """Grey where the model is unsure, darker on the class boundaries. Its transparency suits both themes."""
    found = surface(solution(results), method)
    boundary = np.zeros(found.predicted.shape, bool)
    for axis in (0, 1):
        boundary |= np.diff(found.predicted, axis=axis, prepend=found.predicted.take([0], axis)) != 0
    opacity = np.where(boundary, 0.9, 0.04 + 0.45 * (1 - found.confidence))
    picture = Image.new("RGBA", list(found.predicted.shape), ImageColor.getrgb(theme.GREY))
    picture.putalpha(Image.fromarray((255 * opacity).astype(np.uint8)))
    file = io.BytesIO()
    picture.save(file, "PNG")
    return found.extent, "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
