"""The findings of a surrogate or imported study, in plain words."""

import math

import pandas as pd

from ..audit.auditors.choice import AUDITORS, PAPERS
from ..audit.compliance import Z95
from ..levels import LEVEL
from ..reading.comparison import skipping_errors
from ..reading.replication import replication, top_band
from ..reading.samples import per_view
from ..reading.tradeoff import pareto
from ..reading.view import View
from ..store.reader import Results
from .answers import CAN_IT_TELL, FAIR_ERROR, UNRELIABLE, WHOM, Answer, cheat, grade
from .comparison import method_warnings
from .coverage import untested, who_was_tested
from .defences import study_defence
from .headlines import about_predicted
from .terms import QUERIES, counted, figure, guessed_right, interval, method_name, queries


def answers(results: Results, view: View) -> list[Answer]:
    point = pareto(results, view).iloc[0]
    return [_accuracy(results, view, point), _exposed(results, view, point)]


def _accuracy(results: Results, view: View, point: pd.Series) -> Answer:
    if math.isnan(point["error"]):
        why = "The study has no cheat's answers to these queries, so it measures only what they leak."
        return Answer(CAN_IT_TELL, f"That was not measured. {why}")
    assert view.eta is not None and view.budget
    lead = (
        f"{grade(point['error'], point['error_high'])} With {queries(view.budget)} "
        f"{QUERIES.get(str(view.protocol), view.protocol)}, {cheat(view.eta)} passes {point['alpha']:.0%} of "
        f"the time, and an honest owner is accused {point['alpha_prime']:.0%} of the time. Together that is "
        f"an audit error of {point['error']:.2f}."
    )
    error = (
        f"The audit error has a 95% interval of {point['error_low']:.2f} to {point['error_high']:.2f}, on a "
        "scale where 0 is perfect and 1 is guessing."
    )
    warnings = method_warnings(results, [str(view.method)])
    details = [error, _other_cheats(results, view), _skipping(results, view), _method(results, view)]
    return Answer.of(CAN_IT_TELL, lead, [*details, *warnings])


def _skipping(results: Results, view: View) -> str:
    rows = skipping_errors(results)
    if view.method not in rows.index:
        return "Whether an owner who skips some of the people can be seen was not measured."
    row = rows.loc[view.method]
    seen = "can" if row["error"] <= FAIR_ERROR else "can hardly" if row["error_high"] < 1 else "cannot"
    return (
        f"An owner who unlearns honestly but skips a quarter of the people {seen} be seen: with queries "
        f"about all of them, the error is {row['error']:.2f} ({row['error_low']:.2f} to "
        f"{row['error_high']:.2f})."
    )


def _other_cheats(results: Results, view: View) -> str | None:
    rows = pareto(results, view.without("eta")).dropna(subset="error")
    errors = [f"{row.error:.2f} for {row.eta:.0%}" for row in rows.itertuples() if row.eta != view.eta]
    return (
        f"If the cheat does another share of the work, the error is {' and '.join(errors)}."
        if errors
        else None
    )


def _method(results: Results, view: View) -> str | None:
    endpoint = results.table("endpoints", ["shift_share", "strength"], method=view.method, eta=view.eta)
    shares, people = endpoint["shift_share"], results.record.facts.forgotten_people
    if results.kind.trains and endpoint["strength"].isna().all() and (view.eta or 0) * people < 1:
        shares = shares[:0]  # This owner deletes a share of the people, which here is nobody.
    said = [f"The owner unlearns by {method_name(str(view.method))}."] if results.kind.trains else []
    said += [
        f"Doing {view.eta:.0%} of the work has {share:z.0%} of the honest effect on the forgotten samples."
        for share in shares.dropna()
        if view.eta
    ]
    return " ".join(said) or None


def _exposed(results: Results, view: View, point: pd.Series) -> Answer:
    defence = study_defence(results, str(view.method))
    if math.isnan(point["advantage"]):
        return Answer.of(WHOM, "That could not be measured. The study's warnings say why.", defence)
    facts, secrets = (
        results.record.facts,
        per_view(results, view, "sample_leakage").dropna(subset="advantage"),
    )
    named, leaks = secrets[secrets["q_value"] < LEVEL], point["advantage_low"] > 0
    tested = f"the {counted(len(secrets), facts.secret_kind)} tested"
    if len(named):
        lead = _named(results, named, tested)
    elif leaks:
        lead = f"The answers leak a little about many of {tested}, but not enough about any one to name it."
    elif facts.failed_checks:
        return Answer(WHOM, UNRELIABLE)
    else:
        lead = (
            f"No leak was detected about {tested}. That does not show that they are safe: an auditor with "
            f"more than {facts.models:,} surrogate models may find one."
        )
    shown = named["advantage"].mean() if len(named) else point["advantage_high"]
    if (direct := direct_leak(secrets)) and direct > shown:
        lead += (
            " An auditor who may ask about a sample itself learns more, and on average guesses right "
            f"{guessed_right(direct)} of the time."
        )
    if others := untested(results):
        lead += f" Another {others:,} retained samples were not tested."
    details = [
        *defence,
        _mean(point) if leaks or not facts.failed_checks else None,
        _tail(results, view) if len(named) else None,
        _exposure(results, secrets),
        _auditor(results, point),
        about_predicted(results, view) if others else None,
        who_was_tested(results),
    ]
    return Answer.of(WHOM, lead, details)


def _mean(point: pd.Series) -> str:
    start = (
        f"The mean advantage is {figure(point['advantage'])} (95% interval {interval(point, 'advantage')})"
    )
    if point["advantage_low"] > 0:
        return f"{start}, which means guessing right {guessed_right(point['advantage'])} of the time."
    return (
        f"{start}, which chance can explain. An advantage of 0.4 would mean guessing right 70% of the time."
    )


def _tail(results: Results, view: View) -> str:
    sure = f"About {LEVEL:.0%} of those named may be false alarms (q < {LEVEL})."
    band = top_band(results)
    if (top := replication(results, view, "advantage", band)) is None:
        return sure
    return (
        f"{sure} The top of a list is partly luck: the {100 - band.low:g}% that score highest on one half of "
        f"the models have an advantage of {top.shown:.2f} there, and {top.replicated:z.2f} on the other half."
    )


def direct_leak(secrets: pd.DataFrame) -> float | None:
    """The mean advantage from asking about each sample itself, if chance cannot explain it."""
    mean = float(secrets["exposure"].mean())
    return mean if mean > Z95 * secrets["exposure"].sem() else None


def _exposure(results: Results, secrets: pd.DataFrame) -> str | None:
    exposure = secrets["exposure"].dropna()
    if len(exposure) < 2:
        return None
    mean, width = exposure.mean(), Z95 * exposure.sem()
    if mean <= width and results.record.facts.failed_checks:
        return None
    named = int((secrets["exposure_q_value"] < LEVEL).sum()) if "exposure_q_value" in secrets else 0
    return (
        f"An auditor who may ask about a sample itself gains a mean advantage of {mean:z.3f} "
        f"({mean - width:z.3f} to {mean + width:z.3f}){f', and exposes {named:,}' if named else ''}."
    )


def _auditor(results: Results, point: pd.Series) -> str:
    name = point.get("auditor", PAPERS)
    said = (
        f"These figures are for the {name} auditor with {results.record.facts.models:,} surrogate models"
        + (f". It {AUDITORS[name].about}." if name in AUDITORS and AUDITORS[name].about else ".")
    )
    if (sets := results.record.settings.audit.repeats) > 1 and point["protocol"] in ("random", "target"):
        said += f" They are means over {sets:,} sets of queries, and one set alone may name fewer."
    if name != PAPERS and pd.notna(point.get("advantage_diagonal")):
        said += f" The paper's auditor gains {figure(point['advantage_diagonal'])}."
    return said


def _named(results: Results, named: pd.DataFrame, tested: str) -> str:
    facts, worst = results.record.facts, named["advantage"].max()
    secret = "holds" if facts.secret_kind == "property" else "is in the training data"
    start = (
        f"The same answers reveal whether a {facts.secret_kind} {secret} for {len(named):,} of {tested}. At "
        "worst, an"
    )
    if facts.secrets == 1:
        start = f"The same answers reveal whether the {facts.secret_kind} {secret}. An"
    return (
        f"{start} auditor guesses right about {guessed_right(worst)} of the time, where a coin gets 50%. "
        f"That is called an advantage of {worst:.2f}."
    )
