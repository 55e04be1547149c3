"""The findings of a surrogate or imported study, in plain words."""

import math

import pandas as pd

from ..audit.compliance import Z95
from ..levels import LEVEL
from ..reading.replication import replication
from ..reading.samples import Band, per_view
from ..reading.view import View, completed
from ..store.reader import Results
from .defences import study_defence

_NOUNS = {"sample": "retained samples", "group": "groups", "property": "properties"}
_QUERIES = {
    "random": "at random from unseen data",
    "forget": "from the forget set",
    "target": "at random but for the sample itself",
    "neighbours": "nearest to the sample",
    "strongest": "for their compliance signal",
    "fixed": "from your list",
}


def findings(results: Results, view: View) -> list[str]:
    view = completed(results, view)
    curve = results.table("tradeoff", **view.without("budget").given()).set_index("budget")
    point, secrets = curve.loc[view.budget], per_view(results, view, "sample_leakage")
    facts, decoys = results.record.facts, per_view(results, view, "decoy_leakage").set_index("percentile")
    sentences = [
        *study_defence(results, str(view.method)),
        accuracy(view, point, curve["error"].iloc[0]),
        mean_leak(point, facts.models, facts.secrets, facts.secret_kind),
        tail(secrets, decoys, facts.models, facts.secret_kind),
        _top_list(results, view, len(secrets)),
        papers_estimate(point),
        _exposure(secrets),
    ]
    return [sentence for sentence in sentences if sentence]


def accuracy(view: View, point: pd.Series, first_error: float) -> str | None:
    if math.isnan(point["error"]):
        return None
    count = "1 query" if view.budget == 1 else f"{view.budget} queries"
    asked = f"With {count} chosen {_QUERIES.get(str(view.protocol), view.protocol)}, the audit"
    work = "unlearning" if view.method == "imported" else f"{view.method} unlearning"
    owner = f"an owner who did {view.eta:.0%} of the {work} from an honest one"
    error = f"error {point['error']:.2f} (95% interval {point['error_low']:.2f} to {point['error_high']:.2f}"
    scale = "0 is perfect and 1 is guessing)"
    if point["error_high"] >= 1:
        return f"{asked} cannot tell {owner}: {error}; {scale}."
    trend = "" if view.budget == 1 else f", against {first_error:.2f} with one query"
    return f"{asked} tells {owner} with {error}; {scale}{trend}."


def mean_leak(point: pd.Series, models: int, secrets: int, kind: str) -> str | None:
    if math.isnan(point["advantage"]):
        return None
    scored = int(point["secrets"])
    about = (
        f"on average over {f'{scored:,} of the ' if scored < secrets else 'the '}{secrets:,} {_NOUNS[kind]}"
    )
    value = (
        f"held-out advantage of {_fixed(point['advantage'])} "
        f"({_fixed(point['advantage_low'])} to {_fixed(point['advantage_high'])}) "
        f"{about if secrets > 1 else f'about the {kind}'}"
    )
    if point["advantage_low"] > 0:
        return f"The answers leak: an auditor with {models} surrogates gains a {value}."
    return (
        f"An auditor with {models} surrogates gains a {value}, which is no detectable leak. That means "
        "not detected, not safe."
    )


def tail(secrets: pd.DataFrame, decoys: pd.DataFrame, models: int, kind: str) -> str | None:
    scored = secrets["advantage"].dropna()
    if len(scored) < 2:
        return None
    significant = int((secrets["q_value"] < LEVEL).sum())
    if not significant:
        return (
            f"None of the {len(scored):,} {_NOUNS[kind]} stands out from the decoys (q < {LEVEL}); "
            f"more than {models} surrogates may find some."
        )
    return (
        f"{significant:,} of {len(scored):,} {_NOUNS[kind]} {'leaks' if significant == 1 else 'leak'} "
        f"significantly (q < {LEVEL}). The 99th percentile of advantage is {scored.quantile(0.99):.2f}, "
        f"where the decoys' is {decoys.loc[99, 'advantage']:.2f}."
    )


def papers_estimate(point: pd.Series) -> str | None:
    """Eq. 57 beside its floor: equal if they differ by sampling error, or by nothing at two decimals."""
    value, floor = point["advantage_in_sample"], point["noise_floor"]
    if math.isnan(value) or math.isnan(floor):
        return None
    error = point["noise_floor_sd"] * math.sqrt(1 / max(point["secrets"], 1) + 1 / point["decoys"])
    start = f"The paper's estimate of the advantage (Eq. 57) is {value:.2f}"
    decoys = "decoys that no model was trained on"
    if value - floor <= max(Z95 * error, 0.005):
        return (
            f"{start}, which equals its noise floor: {decoys} score {floor:.2f}. It is no evidence of a leak."
        )
    return f"{start}, but its noise floor is {floor:.2f}: {decoys} score that much with no leak at all."


def _top_list(results: Results, view: View, secrets: int) -> str | None:
    top = replication(results, view, "advantage", Band(99)) if secrets >= 200 else None
    if top is None:
        return None
    verdict = "" if top.holds else ", which is noise"
    return (
        f"The top 1% as chosen on half of the models shows an advantage of {top.shown:.2f} there, and "
        f"{_fixed(top.replicated, 2)} on the other half{verdict}."
    )


def _exposure(secrets: pd.DataFrame) -> str | None:
    exposure = secrets["exposure"].dropna()
    if len(exposure) < 2:
        return None
    mean, width = exposure.mean(), Z95 * exposure.sem()
    return (
        f"An auditor who queries a sample itself gains a mean advantage of {_fixed(mean)} "
        f"({_fixed(mean - width)} to {_fixed(mean + width)}): its exposure."
    )


def _fixed(value: float, digits: int = 3) -> str:
    return f"{value:z.{digits}f}"
