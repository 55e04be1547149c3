"""The comparison as the command and the page show it: a row a method."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from ..audit.cube import TRAINED
from ..audit.intervals import Interval
from ..errors import UserError
from ..store.reader import Results
from ..study.unlearning import method_timing
from .auditability import at_error, at_share, usual_error
from .view import View, completed

ENDS = ("", "_low", "_high")
_LOSSES = [f"{role}_loss{end}" for role in ("retained", "forget") for end in ENDS]
_TRACES = [f"trace_{stage}{end}" for stage in ("left", "relearned", "returned") for end in ENDS]
_AUDIT = ["eta", "shift_share", *(name + end for name in ("error", "advantage") for end in ENDS)]
_STAGES = [stage + end for stage in ("before", "after", "both", "added") for end in ENDS]


@dataclass(frozen=True)
class Question:
    view: View = View()  # noqa: RUF009
    """A method keeps that method's row alone; the other axes choose the audit."""
    share: float | None = None
    """In place of η: for each method, the owner who achieved this share of the honest shift."""
    error: float | None = None
    """The audit error at which leaks are compared; by default one that most methods reach."""


def settled(results: Results, question: Question) -> Question:
    """The question with its defaults filled in."""
    if not results.kind.estimated:
        raise UserError(
            f"The study {results.name!r} is of kind {results.record.kind!r} and holds no comparison of "
            "methods. `unlearn-audit run methods` makes one."
        )
    if question.share is not None and question.view.eta is not None:
        raise UserError("--eta and --share both choose the dishonest owner. Give one of them.")
    if question.share is not None and not np.isfinite(question.share):
        raise UserError(f"--share is {question.share}. Give a share of the honest shift, such as 0.5.")
    if question.error is not None and not 0 < question.error < 1:
        raise UserError(f"--max-error is {question.error:g}. Give an error between 0 and 1, such as 0.2.")
    view = completed(results, question.view)
    view = view.without(*["method"] * (question.view.method is None), *["eta"] * (question.share is not None))
    error = question.error or usual_error(list(curves(results, Question(view, question.share)).values()))
    return Question(view, question.share, None if np.isnan(error) else error)


def compare(results: Results, question: Question | None = None) -> pd.DataFrame:
    """A row for the trained model, if the study has it, and one for each method."""
    return _compared(results, settled(results, question or Question())).copy()


# A page asks the same for its sentences, its table and each chart, and an open file never changes.
@lru_cache(maxsize=8)
def _compared(results: Results, question: Question) -> pd.DataFrame:
    view, attacks = question.view, results.remembered("comparison").set_index("method")
    endpoints = results.remembered("endpoints")
    honest = endpoints[(endpoints["eta"] == 1) | (endpoints["method"] == TRAINED.method)].set_index("method")
    audits = {
        method: _at_budget(curve, view.budget)
        | {"protocol": view.protocol, "budget": view.budget, "max_error": question.error or np.nan}
        | at_error(curve, question.error or np.nan)
        for method, curve in curves(results, question).items()
    }
    audit = pd.DataFrame.from_dict(audits, orient="index").astype({"budget": "Int64"})
    losses = [name for name in (*_LOSSES, *_TRACES) if name in honest and honest[name].notna().any()]
    utility = [name + end for name in results.record.task.utility.columns for end in ENDS]
    parts = [
        honest.reindex(columns=["strength", *utility, *losses]),
        attacks,
        audit,
        skipping_errors(results).add_prefix("skipping_"),
        *_transcripts(results, view),
        _seconds(results, attacks.index).assign(studies=1),
    ]
    methods = [name for name in attacks.index if name == TRAINED.method or name in audits]
    return pd.concat([part.reindex(methods) for part in parts], axis=1).rename_axis("method").reset_index()


def skipping_errors(results: Results) -> pd.DataFrame:
    """By method, the audit error against the owner who skips people, where the study has one."""
    columns = [f"error{end}" for end in ENDS]
    if "coverage" not in results.columns:
        return pd.DataFrame(columns=columns, dtype=float)
    return results.remembered("coverage").set_index("method")[columns]


def curves(results: Results, question: Question) -> dict[str, pd.DataFrame]:
    """For each method, its trade-off over all budgets at the question's η or share. Do not change it."""
    return _curves(results, question.view.without("budget"), question.share)


@lru_cache(maxsize=8)
def _curves(results: Results, view: View, share: float | None) -> dict[str, pd.DataFrame]:
    rows = _owners(results, view).sort_values(["eta", "budget"])
    found = {str(method): own for method, own in rows.groupby("method", sort=False)}
    found = {method: found[method] for method in results.record.facts.methods if method in found}
    if share is None:
        return found
    return {method: at_share(own, share) for method, own in found.items()}


def dishonest_owners(results: Results, question: Question) -> pd.DataFrame:
    """A row a method and η, at the question's protocol and budget."""
    return _owners(results, settled(results, question).view.without("eta")).dropna(
        subset=["shift_share", "error"]
    )


def _at_budget(curve: pd.DataFrame, budget: int | None) -> dict[str, float]:
    at = np.flatnonzero(curve["budget"].to_numpy() == budget)
    return {name: float(curve[name].iat[at[0]]) if len(at) else np.nan for name in _AUDIT}


def _owners(results: Results, view: View) -> pd.DataFrame:
    """The trade-off's rows in the view, each with the share of the honest shift that its owner achieved."""
    columns = ["method", "budget", *(name for name in _AUDIT if name != "shift_share")]
    shares = results.remembered("endpoints", "method", "eta", "shift_share")
    rows = results.table("tradeoff", columns, **view.given()).merge(shares, "left", on=["method", "eta"])
    return rows.assign(shift_share=rows["shift_share"].astype(float).mask(rows["eta"] == 0, 0.0))


def roc(results: Results, role: str) -> pd.DataFrame:
    """The points that log axes can show, for the samples of the role `forget` or `retained`."""
    return results.table("comparison_roc", role=role).query("tpr > 0")


def interval(row: pd.Series, name: str) -> Interval:
    return Interval(*(float(row[name + end]) for end in ENDS))


def _seconds(results: Results, methods: pd.Index) -> pd.DataFrame:
    """For one model. Without the method `retrain`, the first training stands in for retraining."""
    times, models = results.record.timings, results.record.facts.models
    own = [times.get(method_timing(method), np.nan) for method in methods]
    retraining = times.get(method_timing("retrain"), times.get("train", np.nan))
    return pd.DataFrame({"seconds": own, "retrain_seconds": retraining}, methods) / models


def _transcripts(results: Results, view: View) -> list[pd.DataFrame]:
    """Only the `strongest` protocol's depend on η; at a share, they are those of the middle one."""
    rows = results.table("comparison_transcripts", eta=completed(results, view).eta).set_index("method")
    own, exposure = (rows[rows["protocol"] == name] for name in (view.protocol, "exposure"))
    budget = own["budget"].astype("Int64").to_frame("transcript_budget")
    return [budget, own[_STAGES].add_prefix("advantage_"), exposure[_STAGES].add_prefix("exposure_")]
