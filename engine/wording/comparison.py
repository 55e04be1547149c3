"""A comparison of methods in plain words, with what its intervals cover."""

from collections.abc import Sequence

import pandas as pd

from ..assessment import methods
from ..assessment.methods import Contest
from ..audit.intervals import Interval
from ..errors import abridge
from ..reading.auditability import beats_guessing
from ..reading.comparison import Question
from ..reading.pooling import Pooled
from ..store.reader import Results
from ..tasks.known import utilities
from .terms import error_limits

_FEW_SEEDS = 5


def pooled_findings(studies: Sequence[Results], pooled: Pooled) -> list[str]:
    """The intervals' meaning first. If any study failed its health check, only utility is compared."""
    rows, question = pooled.rows, pooled.question
    said = caveats(pooled)
    for study in studies:
        # A method may fail at one seed only, and a warning's figures are that seed's.
        warnings = *study.record.facts.failed_checks, *study.record.warnings_about(rows["method"])
        said += [f"In {study.name}: " * (len(studies) > 1) + warning for warning in warnings]
    said += utility(rows)
    if any(study.record.facts.failed_checks for study in studies):
        return said
    said += forgetting(studies[0], rows) + retained(rows) + auditability(rows, question)
    return said + equal_error(rows, question) + transcripts(rows)


def caveats(pooled: Pooled) -> list[str]:
    said = [about_intervals(int(pooled.rows["studies"].max()))]
    if pooled.differing:
        said.append(
            f"Warning: the studies differ in {abridge(pooled.differing)}, and not only in their seed. The "
            "means and intervals mix those settings."
        )
    if pooled.left_out:
        said.append(f"Left out, because some study lacks them: {abridge(pooled.left_out)}.")
    return said


def about_intervals(studies: int) -> str:
    if studies == 1:
        return (
            "This is only one study, at one seed. Its intervals leave out how much another forget set and "
            "split would change each figure, which can be far more. Before citing it, run with --seeds and "
            "compare those studies together."
        )
    few = " With so few the intervals are wide; five or more seeds narrow them." * (studies < _FEW_SEEDS)
    return f"Each figure is the mean over {studies} seeds, with Student's 95% interval.{few}"


def utility(rows: pd.DataFrame) -> list[str]:
    for name, title in (
        *((each.columns[0], each.title) for each in utilities()),
        ("validation_loss", "loss"),
    ):
        if found := Contest.of(rows, name):
            before = f" It was {found.before.value:.3f} before." if found.before else ""
            return [f"After unlearning, validation {title} is {_extremes(found)}.{before}"]
    return ["Utility is not measured: the study has no validation probes."]


def forgetting(results: Results, rows: pd.DataFrame) -> list[str]:
    if not (found := Contest.of(rows, "forget_advantage")):
        return [f"Forgetting is not measured: U-LiRA needs {_lacking(results, rows)}"]
    attack = "U-LiRA, which tells an unlearned model from a retrained one by a forgotten sample,"
    said = [
        f"{attack} gains an advantage of {_extremes(found)}."
        if found.above(0)
        else f"{attack} detects no difference for any method. That is no proof of forgetting."
    ]
    if idle := found.before:
        apart = {"lower": found.below(idle.low), "higher": found.above(idle.high)}
        changes = ", and ".join(f"{word} after {abridge(which, 8)}" for word, which in apart.items() if which)
        where = "Over these seeds" if rows["studies"].max() > 1 else "At this one seed"
        ending = f"{where} it is {changes}." if changes else "No method clearly changes that."
        said.append(f"With no unlearning at all it is {_shown(idle)}. {ending}")
    if whole := methods.changes_whole_model(rows):
        said.append(
            f"Under {abridge(whole, 8)}, samples that were never trained on give over half as much away: "
            "the whole model differs from a retrained one, not only its answers on the forget set."
        )
    if over := methods.overshoots(rows):
        said.append(
            f"Most forgotten samples end below their retrained response under {abridge(over, 8)}. That "
            "over-unlearning gives a sample away too, and counts in the advantage."
        )
    if back := Contest.of(rows.query("method != 'retrain'"), "trace_returned"):
        said.append(
            "After more training on retained texts alone, the share of the forgotten texts' trace that comes "
            f"back is {_extremes(back)}."
        )
    return said + _unresolved(rows, "forget", "forgotten")


def retained(rows: pd.DataFrame) -> list[str]:
    if not (found := Contest.of(rows, "retained_advantage")):
        return ["No secret has responses of its own, so there is no attack on retained samples."]
    chance = "" if found.above(0) else " Chance can explain that, which is no proof of safety."
    return [
        "LiRA, a standard attack on each retained sample's own response and not the study's auditor, gains "
        f"an advantage of {_extremes(found)}.{chance}",
        *_unresolved(rows, "retained", "retained"),
    ]


def auditability(rows: pd.DataFrame, question: Question) -> list[str]:
    found, view, share, said = Contest.of(rows, "error"), question.view, question.share, []
    owner = f"at η = {view.eta or 0:g}" if share is None else f"at {share:.0%} of the honest effect"
    audit = f"With T = {view.budget} and the {view.protocol} protocol, the audit of an owner {owner}"
    if found and beats_guessing(rows):
        said.append(f"{audit} has an error of {_extremes(found, error=True)}.")
        if share is not None:
            said.append("Each error is interpolated between two η, and its interval spans both of theirs.")
        if methods.cheat_unalike(rows):
            said.append(
                "These owners achieved unlike shares of the honest effect on the forget set, so they do not "
                "cheat alike. Compare them at an equal effect, with --share."
            )
    elif found:
        said.append(f"{audit} does no better than guessing for any method.")
    if share is not None and len(lacking := rows.dropna(subset="protocol").query("error != error")):
        said.append(
            f"Under {abridge(lacking['method'], 8)}, the study lacks a cheat who achieved less than "
            f"{share:.0%} of the honest effect, or one who achieved more. Choose another share, or add "
            "values to unlearn.etas."
        )
    if skipping := Contest.of(rows, "skipping_error"):
        hidden = abridge(methods.hides_skipping(skipping), 8)
        said.append(
            "Against an owner who skips a quarter of the people, an audit that asks about them all has an "
            f"error of {_extremes(skipping, error=True)}."
            + f" Under {hidden} that owner can hardly be seen, so an honest one is hard to clear."
            * bool(hidden)
        )
    return said or ["Nothing was unlearned dishonestly here, so there is no audit error to compare."]


def equal_error(rows: pd.DataFrame, question: Question) -> list[str]:
    if question.error is None:
        return []
    said = []
    if found := Contest.of(rows, "advantage_at_error"):
        leak = (
            f"a mean advantage of {_extremes(found)}" if found.above(0) else "nothing detectable on average"
        )
        said.append(f"At an equal error of {question.error:.3g}, the audit leaks {leak}.")
    if len(short := rows.dropna(subset="error").query("budget_at_error != budget_at_error")):
        said.append(f"No budget reaches an error of {question.error:.3g} for {abridge(short['method'], 8)}.")
    return said


def transcripts(rows: pd.DataFrame) -> list[str]:
    said = []
    for name, asked in (("advantage", "the audit's queries"), ("exposure", "the sample itself as the query")):
        if added := Contest.of(rows, f"{name}_added"):
            most = methods.adds_most(added)
            before = Contest.of(rows, f"{name}_before").figures[most or [*added.figures][-1]]
            gain = f"most after {most}: {_shown(added.figures[most])}" if most else "nothing detectable"
            said.append(
                f"With {asked}, the study's auditor gains {_shown(before)} about retained data before "
                f"unlearning. Seeing the answers after it as well adds {gain}."
            )
    return said or ["Without responses from before unlearning (`original`), only `after` is known."]


def _lacking(results: Results, rows: pd.DataFrame) -> str:
    if not results.record.facts.forget:
        return "responses on the forget set. Give those probes the role `forget`."
    if "retrain" in rows["method"].tolist():
        return "a method to compare with `retrain`, which is its reference."
    return "models trained without the forget set. " + (
        "Add `retrain` to unlearn.methods and run the study again; its finished work is reused."
        if results.kind.trains
        else "Import their responses as `retrained`."
    )


def _unresolved(rows: pd.DataFrame, role: str, noun: str) -> list[str]:
    known = rows.dropna(subset=f"{role}_advantage")
    return [
        f"So few surrogates cannot resolve an FPR of {level} on {noun} samples, so that TPR is left out."
        for level, name in (("1%", "1pct"), ("0.1%", "0_1pct"))
        if known[f"{role}_tpr_{name}"].hasnans
    ][:1]


def _extremes(found: Contest, error: bool = False) -> str:
    shown = [f"{_shown(each, error)} for {method}" for method, each in found.figures.items()]
    if len(shown) == 1:
        return shown[0]
    return f"{shown[0]} up to {shown[-1]}{'' if found.ranked else ', which is no clear difference'}"


def _shown(found: Interval, error: bool = False) -> str:
    if error:
        return "guessing" if found.value >= 1 else f"{found.value:.2f} ({error_limits(found)})"
    return "{:z.3f} ({:z.3f} to {:z.3f})".format(*found)
