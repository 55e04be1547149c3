"""What a comparison shows, in plain words. Methods are ranked only where their intervals are apart."""

import pandas as pd

from ..assessment.audit import FAIR_ERROR
from ..audit.cube import TRAINED
from ..errors import abridge
from ..reading.auditability import beats_guessing
from ..reading.comparison import Question, interval
from ..store.reader import Results
from ..tasks.known import utilities
from .terms import error_limits

SHARES_APART = 0.15


def findings(results: Results, rows: pd.DataFrame, question: Question) -> list[str]:
    if failed := results.record.facts.failed_checks:
        return [*failed, *utility(rows)]
    return [
        *utility(rows),
        *forgetting(results, rows),
        *relearning(rows),
        *retained(rows),
        *auditability(rows, question),
        *skipping(rows),
        *equal_error(rows, question),
        *transcripts(rows),
    ]


def utility(rows: pd.DataFrame) -> list[str]:
    for measure in utilities():
        if (name := measure.columns[0]) in rows and len(known := _methods(rows, name)):
            worst, best = (f"{row[name]:.3f} ({row['method']})" for _, row in known.iloc[[0, -1]].iterrows())
            span = f"runs from {worst} to {best}" if len(known) > 1 else f"is {best}"
            start = [f", against {row[name]:.3f} before" for row in _trained(rows)]
            return [f"After unlearning, validation {measure.title} {span}{''.join(start)}."]
    if len(losses := _methods(rows, "validation_loss")):
        return [f"The loss on validation samples is {_extremes(losses, 'validation_loss')}."]
    return ["Utility is not measured: the study has no validation probes."]


def forgetting(results: Results, rows: pd.DataFrame) -> list[str]:
    known = _methods(rows, "forget_advantage")
    if known.empty:
        return [_no_forgetting(results, rows)]
    attack = "U-LiRA, which tells an unlearned model from a retrained one by a forgotten sample,"
    if not (known["forget_advantage_low"] > 0).any():
        found = [f"{attack} detects no difference for any method. That is no proof of forgetting."]
    else:
        found = [f"{attack} gains an advantage of {_extremes(known, 'forget_advantage', 2)}."]
    found += [_against_idling(start, known) for start in _trained(rows)]
    control = known.dropna(subset="unseen_advantage").query("forget_advantage_low > 0")
    if len(whole := control.query("2 * unseen_advantage_low > forget_advantage")):
        found.append(
            f"Under {abridge(whole['method'], 8)}, samples that were never trained on give over half as much "
            "away: the whole model differs from a retrained one, not only its answers on the forget set."
        )
    if len(over := known[known["over_unlearned"] > 0.5]):
        found.append(
            f"Most forgotten samples end below their retrained response under {abridge(over['method'], 8)}. "
            "That over-unlearning gives a sample away too, and counts in the advantage."
        )
    return found + _unresolved(known, "forget", "forgotten")


def relearning(rows: pd.DataFrame) -> list[str]:
    if (
        "trace_left" not in rows
        or (known := _methods(rows.dropna(subset="trace_left"), "trace_returned")).empty
    ):
        return []
    return [
        "After more training on retained texts alone, the share of the forgotten texts' trace that comes "
        f"back is {_extremes(known, 'trace_returned', 2)}."
    ]


def retained(rows: pd.DataFrame) -> list[str]:
    known = _methods(rows, "retained_advantage")
    if known.empty:
        return ["No secret has responses of its own, so there is no attack on retained samples."]
    attack = "LiRA, a standard attack on each retained sample's own response and not the study's auditor,"
    found = f"{attack} gains an advantage of {_extremes(known, 'retained_advantage')}."
    if not (known["retained_advantage_low"] > 0).any():
        found += " Sampling error can explain that for every method, which is not proof of safety."
    return [found, *_unresolved(known, "retained", "retained")]


def auditability(rows: pd.DataFrame, question: Question) -> list[str]:
    known, view, found = _methods(rows, "error"), question.view, []
    if question.share is not None and len(lacking := _methods(rows).query("error != error")):
        found.append(
            f"Under {abridge(lacking['method'], 8)}, the study lacks a cheat who achieved less than "
            f"{question.share:.0%} of the honest effect, or one who achieved more. Choose another share, or "
            "add values to unlearn.etas."
        )
    if known.empty:
        return found or ["Nothing was unlearned dishonestly here, so there is no audit error to compare."]
    owner = (
        f"at η = {view.eta:g}" if question.share is None else f"at {question.share:.0%} of the honest effect"
    )
    audit = f"With T = {view.budget} and the {view.protocol} protocol, the audit of an owner {owner}"
    if not beats_guessing(known):
        return [f"{audit} does no better than guessing for any method.", *found]
    shares = known["shift_share"]
    if question.share is not None:
        found.append("Each error is interpolated between two η, and its interval spans both of theirs.")
    if shares.max() - shares.min() > SHARES_APART:
        found.append(
            "These owners achieved unlike shares of the honest effect on the forget set, so they do not "
            "cheat alike. Compare them at an equal effect, with --share."
        )
    return [f"{audit} has an error of {_extremes(known, 'error', 2)}.", *found]


def skipping(rows: pd.DataFrame) -> list[str]:
    known = _methods(rows, "skipping_error")
    if known.empty:
        return []
    said = (
        "Against an owner who skips a quarter of the people, an audit that asks about them all has an error "
        f"of {_extremes(known, 'skipping_error', 2)}."
    )
    if len(hidden := known[known["skipping_error_low"] > FAIR_ERROR]):
        said += f" So under {abridge(hidden['method'], 8)} an honest owner can seldom be cleared."
    return [said]


def equal_error(rows: pd.DataFrame, question: Question) -> list[str]:
    if question.error is None:
        return []
    known, start = _methods(rows, "advantage_at_error"), f"At an equal error of {question.error:.3g}"
    if known.empty:
        found = []
    elif (known["advantage_at_error_low"] > 0).any():
        found = [f"{start}, the audit leaks a mean advantage of {_extremes(known, 'advantage_at_error')}."]
    else:
        found = [f"{start}, no method's audit has a detectable mean leak."]
    if len(short := _methods(rows, "error").query("budget_at_error != budget_at_error")):
        found.append(f"No budget reaches an error of {question.error:.3g} for {abridge(short['method'], 8)}.")
    return found


def transcripts(rows: pd.DataFrame) -> list[str]:
    if _methods(rows, "advantage_before").empty and _methods(rows, "exposure_before").empty:
        return ["The study has no responses from before unlearning (`original`), so only `after` is known."]
    found = []
    for name, asked in (("advantage", "the audit's queries"), ("exposure", "the sample itself as the query")):
        known = _methods(rows, f"{name}_added")
        if known.empty:
            continue
        # The largest of many gains would pass a plain 95% interval by chance; 1.5 times its width covers 16.
        margin = (known[f"{name}_added"] - known[f"{name}_added_low"]) * (1.5 if len(known) > 1 else 1)
        clear = known[known[f"{name}_added"] > margin]
        before = _shown(known.iloc[-1], f"{name}_before")
        start = f"With {asked}, the study's auditor gains {before} about retained data before"
        gain = "nothing detectable"
        if len(clear):
            gain = f"most after {clear['method'].iloc[-1]}: {_shown(clear.iloc[-1], f'{name}_added')}"
        found.append(f"{start} unlearning. Seeing the answers after it as well adds {gain}.")
    return found


def _against_idling(trained: pd.Series, known: pd.DataFrame) -> str:
    idle = interval(trained, "forget_advantage")
    apart = {
        "lower": known["forget_advantage_high"] < idle.low,
        "higher": known["forget_advantage_low"] > idle.high,
    }
    verdicts = [
        f"{word} after {abridge(known['method'][which], 8)}" for word, which in apart.items() if which.any()
    ]
    where = "Over these seeds" if trained["studies"] > 1 else "At this one seed"
    ending = f"{where} it is {', and '.join(verdicts)}." if verdicts else "No method clearly changes that."
    return f"With no unlearning at all it is {_shown(trained, 'forget_advantage', 2)}. {ending}"


def _no_forgetting(results: Results, rows: pd.DataFrame) -> str:
    start = "Forgetting is not measured: U-LiRA needs"
    if not results.record.facts.forget:
        return f"{start} responses on the forget set. Give those probes the role `forget`."
    if "retrain" in rows["method"].tolist():
        return f"{start} a method to compare with `retrain`, which is its reference."
    if not results.kind.trains:
        return f"{start} models trained without the forget set. Import their responses as `retrained`."
    return (
        f"{start} models trained without the forget set. Add `retrain` to unlearn.methods and run the study "
        "again; its finished work is reused."
    )


def _unresolved(known: pd.DataFrame, role: str, noun: str) -> list[str]:
    levels = [
        text for text, name in (("1%", "1pct"), ("0.1%", "0_1pct")) if known[f"{role}_tpr_{name}"].hasnans
    ]
    count = known[f"{role}_negatives"].max()
    return [
        f"The {count:,} negatives on {noun} samples cannot resolve an FPR of {level}, "
        "so that TPR is left out. More surrogates would."
        for level in levels[:1]
    ]


def _extremes(known: pd.DataFrame, name: str, digits: int = 3) -> str:
    least, most = known.iloc[0], known.iloc[-1]
    first, last = (f"{_shown(row, name, digits)} for {row['method']}" for row in (least, most))
    if len(known) == 1:
        return first
    overlap = interval(least, name).high >= interval(most, name).low
    return f"{first} up to {last}" + (", which is no clear difference" if overlap else "")


def _shown(row: pd.Series, name: str, digits: int = 3) -> str:
    if name.endswith("error"):
        error = interval(row, name)
        return "guessing" if error.value >= 1 else f"{error.value:.2f} ({error_limits(error)})"
    value, low, high = (f"{each:z.{digits}f}" for each in interval(row, name))
    return f"{value} ({low} to {high})"


def _methods(rows: pd.DataFrame, having: str | None = None) -> pd.DataFrame:
    """The methods' rows; those that have a column, in its ascending order, if one is named."""
    methods = rows[rows["method"] != TRAINED.method]
    return methods if having is None else methods.dropna(subset=having).sort_values(having)


def _trained(rows: pd.DataFrame) -> list[pd.Series]:
    return [row for _, row in rows[rows["method"] == TRAINED.method].iterrows()]
