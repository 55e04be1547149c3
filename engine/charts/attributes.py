"""Charts of an attribute study."""

import altair as alt
import pandas as pd

from ..kinds.attribute.names import CONTROL, IMPUTER_NAMES, NEURON
from ..store.attributes import AttackView, attribute_table
from ..store.reader import Results
from ..wording.terms import attack_name
from . import theme
from .parts import key
from .theme import Chart

_RIVALS = dict(
    zip((*IMPUTER_NAMES, CONTROL), (theme.BLUE, theme.GREEN, theme.INDIGO, theme.AMBER), strict=True)
)
_BASE_RATE = "base rate"
_BEST = "best imputer"


def ppv_over_k(results: Results, chosen: AttackView) -> Chart:
    rows = attribute_table(results, "curves", chosen.without("attack", "k"))
    base = attribute_table(results, "ppv", chosen)["base_rate"].mean()
    x = alt.X(
        "k:Q",
        title="Top k candidates",
        scale=alt.Scale(type="log", nice=False),
        axis=alt.Axis(values=[1, 10, 100, 1_000, 10_000]),
    )
    return _lines(
        rows.assign(series=rows["attack"].map(attack_name), base_rate=base), "k", x, _attack_colours(chosen)
    )


def ppv_over_known(results: Results, chosen: AttackView) -> Chart:
    rows = attribute_table(results, "ppv", chosen.without("attack", "known"))
    return _lines(
        rows.assign(series=rows["attack"].map(attack_name)),
        "known",
        _known_axis(rows),
        _attack_colours(chosen),
        chosen.k,
    )


def with_and_without_privacy(results: Results, chosen: AttackView) -> Chart:
    rows = attribute_table(results, "ppv", chosen.without("attack", "known", "private")).dropna(subset="ppv")
    own = rows[rows["attack"] == chosen.attack]
    best = rows[(rows["attack"] == rows["best_imputer"]) & ~rows["private"]]
    shown = pd.concat(
        [own.assign(series=own["private"].map({False: "plain", True: "DP-SGD"})), best.assign(series=_BEST)]
    )
    named = {"plain": theme.ADVANTAGE, "DP-SGD": theme.SKY, _BEST: theme.GREEN}
    return _lines(shown, "known", _known_axis(rows), named, chosen.k)


def ppv_over_eta(results: Results, chosen: AttackView) -> Chart:
    rows = attribute_table(results, "unlearning", chosen.without("private"))
    methods = rows["method"].unique().tolist()
    named = dict(zip(methods, theme.series_colours("method", methods), strict=True))
    x = alt.X("eta:Q", title="Share of the unlearning work done, η")
    return _lines(rows.assign(series=rows["method"]), "eta", x, named, chosen.k)


def accuracy_leads(results: Results, chosen: AttackView) -> Chart:
    """How far each attack that guesses everyone's value is ahead, on the plain and any private model."""
    rows = attribute_table(results, "accuracy", chosen.without("attack", "private")).query("role == 'attack'")
    named = {"plain": theme.ADVANTAGE} | ({"DP-SGD": theme.SKY} if rows["private"].any() else {})
    rows = rows.assign(series=rows["private"].map({False: "plain", True: "DP-SGD"}))
    # A far worse attack would squeeze the leads that matter into a dot.
    reach = 3 * max(rows["advantage_high"].max(), 0.01)
    scale = alt.Scale(domain=[-reach, reach / 2], clamp=True, nice=False)
    title = "Gain in accuracy from the model"
    base = alt.Chart(rows[["attack", "series", "advantage", "advantage_low", "advantage_high"]]).encode(
        y=alt.Y("attack:N", title=None), yOffset=alt.YOffset("series:N"), color=key("series", named)
    )
    layers = [
        base.mark_rule(strokeWidth=2).encode(
            x=alt.X("advantage_low:Q", title=title, scale=scale), x2="advantage_high:Q"
        ),
        base.mark_circle(size=70, opacity=1).encode(
            x="advantage:Q", tooltip=["attack:N", "series:N", alt.Tooltip("advantage:Q", format=".3f")]
        ),
        alt.Chart(pd.DataFrame({"none": [0]}))
        .mark_rule(color=theme.FLOOR, strokeDash=theme.FLOOR_DASH)
        .encode(x="none:Q"),
    ]
    return alt.LayerChart(layer=layers).properties(height=theme.HEIGHT)


def neuron_correlations(results: Results, chosen: AttackView) -> Chart:
    """The mean over runs at each rank, where the neurons were chosen and where they were not."""
    named = {"on the known set": theme.ESTIMATE, "on the candidates": theme.ADVANTAGE}
    rows = attribute_table(results, "neurons", chosen)
    means = rows.groupby("rank")[["correlation", "held_out_correlation"]].mean().set_axis(list(named), axis=1)
    return (
        alt.Chart(means.reset_index().melt("rank", var_name="series", value_name="correlation"))
        .mark_bar()
        .encode(
            x=alt.X("rank:O", title="Neuron, by rank on the known set", axis=alt.Axis(labelAngle=0)),
            xOffset=alt.XOffset("series:N", sort=list(named)),
            y=alt.Y("correlation:Q", title="Correlation with having the value"),
            color=key("series", named),
            tooltip=["rank:O", "series:N", alt.Tooltip("correlation:Q", format=".3f")],
        )
        .properties(height=theme.HEIGHT)
    )


def _attack_colours(chosen: AttackView) -> dict[str, str]:
    rivals = {name: colour for name, colour in _RIVALS.items() if name != CONTROL or chosen.attack == NEURON}
    return {
        attack_name(name): colour for name, colour in {str(chosen.attack): theme.ADVANTAGE, **rivals}.items()
    }


def _known_axis(rows: pd.DataFrame) -> alt.X:
    ticks = alt.Axis(values=sorted(rows["known"].unique().tolist()))
    return alt.X(
        "known:Q", title="Known rows", scale=alt.Scale(type="log", nice=False, padding=12), axis=ticks
    )


def _lines(rows: pd.DataFrame, along: str, x: alt.X, named: dict[str, str], k: int | None = None) -> Chart:
    """A line for each of `named`, a band of one standard deviation over runs, and the base rate."""
    rows = rows.loc[rows["series"].isin(list(named)), ["series", along, "ppv", "ppv_sd", "base_rate"]]
    rows = rows.dropna(subset="ppv")
    rows = rows.assign(
        low=(rows["ppv"] - rows["ppv_sd"]).clip(0), high=(rows["ppv"] + rows["ppv_sd"]).clip(upper=1)
    )
    colour = key("series", named | {_BASE_RATE: theme.FLOOR}, columns=2 if len(named) > 3 else 0)
    title = "PPV" if k is None else f"PPV in the top {k}"
    base = alt.Chart(rows).encode(x=x, color=colour)
    # More than three bands turn to mud; then only the first series keeps its own.
    banded = list(named) if len(named) <= 3 else list(named)[:1]
    band = (
        base.transform_filter(alt.FieldOneOfPredicate(field="series", oneOf=banded))
        .mark_area(opacity=theme.BAND_OPACITY)
        .encode(y=alt.Y("low:Q", title=title), y2="high:Q")
    )
    line = base.mark_line(point=True).encode(
        y=alt.Y("ppv:Q", title=title),
        tooltip=[
            "series:N",
            f"{along}:Q",
            *(alt.Tooltip(f"{name}:Q", format=".3f") for name in ("ppv", "ppv_sd")),
        ],
    )
    floor = (
        alt.Chart(rows)
        .transform_aggregate(rate="mean(base_rate)")
        .transform_calculate(series=f"'{_BASE_RATE}'")
        .mark_rule(strokeDash=theme.FLOOR_DASH, strokeWidth=1.5)
        .encode(y=alt.Y("rate:Q", title=title), color=colour)
    )
    return alt.LayerChart(layer=[band, floor, line]).properties(height=theme.HEIGHT)
