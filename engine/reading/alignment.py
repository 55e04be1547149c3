"""γ_Q's distribution over targets, query sets, forget sets and η."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import UserError, suggest
from ..store.reader import Results
from .kinds import reader
from .replication import decoy_percentiles
from .samples import samples
from .view import AXES, View, completed

OVER = ("target", "queries", "forget", "eta")
_OF_TARGET = (
    "gamma",
    "gamma_floor",
    "gamma_q_value",
    "gamma_raw",
    "r_perp",
    "lambda_conv",
    "lambda_loc",
    "kappa",
)


def alignment_view(results: Results, over: str, view: View | None = None) -> View:
    """The view that `alignment` uses. Over forget sets it defaults to the method and η that have them."""
    view = view or View()
    if over == "forget" and "alignment" in results.columns:
        stored = _stored(results, over, view.without("budget"))
        usual = completed(results, view)
        for axis in ("method", "eta", "protocol"):
            if values := stored[axis].dropna().tolist():
                value = getattr(usual, axis) if getattr(usual, axis) in values else values[0]
                view, stored = replace(view, **{axis: value}), stored[stored[axis] == value]
    whole = completed(results, view)
    return whole.without("eta") if over == "eta" and view.eta is None else whole


def alignment(results: Results, over: str, view: View | None = None) -> pd.DataFrame:
    """Over `target`, a row a secret; else a row for each value of what varies, summarising the secrets."""
    if over not in OVER:
        raise UserError(f"γ_Q cannot be shown over {over!r}. {suggest(over, OVER)}")
    view = alignment_view(results, over, view)
    if over == "target":
        rows = samples(results, view, by="gamma")
        rows = rows[["sample", "label", "percentile", *(name for name in _OF_TARGET if name in rows)]]
        if (decoys := decoy_percentiles(results, view, "gamma")) is None:
            return rows
        return rows.assign(
            decoy_at_percentile=np.interp(rows["percentile"], decoys["percentile"], decoys["value"])
        )
    rows = _stored(results, over, view) if "alignment" in results.columns else pd.DataFrame()
    if rows.empty and over != "forget":
        rows = reader(results).leakage(results, view, "alignment")
        rows = rows[rows["varies"] == over] if len(rows) else rows
    if rows.empty:
        raise UserError(
            f"The study {results.name!r} has no γ_Q over {over} for {view}. Parts of D_u (forget.sizes) are "
            "unlearned only in a study that trains its own models, with its first "
            "method and middle η, and are "
            "audited at the largest budget by protocols whose queries don't depend on D_u."
        )
    return rows[_kept(rows)].reset_index(drop=True)


def _kept(rows: pd.DataFrame) -> list[str]:
    """γ_Q's own columns even where they are NULL; keys only where they apply."""
    return [
        name for name in rows if name != "varies" and (name.startswith("gamma") or rows[name].notna().any())
    ]


def _stored(results: Results, over: str, view: View) -> pd.DataFrame:
    axes = set(AXES) & set(results.columns["alignment"])
    return results.table("alignment", varies=over, **{a: v for a, v in view.given().items() if a in axes})
