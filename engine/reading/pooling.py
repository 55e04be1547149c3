"""One comparison from studies that differ in their seed, with intervals from the spread between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..audit.intervals import Interval
from ..errors import UserError, abridge
from ..store.reader import Results
from ..tasks.known import utilities
from .comparison import Question, compare, settled

_UNLIKE_BY_DESIGN = ("seed", "fingerprint")


@dataclass(frozen=True)
class Pooled:
    rows: pd.DataFrame
    """As `compare` gives them for one study."""
    question: Question
    left_out: tuple[str, ...]
    """The methods that some study lacks."""
    differing: tuple[str, ...]
    """The keys, other than the seed, in which the studies differ."""


def pool(studies: Sequence[Results], question: Question) -> Pooled:
    """The plain mean of each figure. One study gives its own rows and intervals."""
    if not studies:
        raise UserError("There is nothing to compare. Name one study, or one for each seed.")
    settings = [dict(_flat(study.record.settings.given)) for study in studies]
    _refuse_repeats(studies, settings)
    question = replace(question, view=settled(studies[0], question).view)
    # One error for all, or the leaks would be read at different points of their curves.
    errors = [error for study in studies if (error := settled(study, question).error) is not None]
    question = replace(question, error=max(errors, default=None))
    each = [compare(study, question).set_index("method") for study in studies]
    methods = pd.Index(np.concatenate([rows.index for rows in each])).unique()
    shared = [method for method in methods if all(method in rows.index for rows in each)]
    if not any(method in studies[0].record.facts.methods for method in shared):
        raise UserError("These studies have no method in common. Pool runs of one study, made with --seeds.")
    keys = sorted({key for one in settings for key in one} - set(_UNLIKE_BY_DESIGN))
    return Pooled(
        (each[0] if len(each) == 1 else _mean([rows.loc[shared] for rows in each])).reset_index(),
        question,
        tuple(methods.drop(shared)),
        tuple(key for key in keys if any(one.get(key) != settings[0].get(key) for one in settings)),
    )


def _mean(each: list[pd.DataFrame]) -> pd.DataFrame:
    """A figure that some study lacks stays empty: the mean of only those that reached it would flatter."""
    first = each[0]
    columns: dict[Any, pd.Series] = {}
    for name in first.columns:
        values = pd.concat([rows.reindex(columns=[name])[name] for rows in each], axis=1)
        if name in columns:
            continue
        if f"{name}_low" in first and f"{name}_high" in first:
            ends = [Interval.of_mean(row).within(*_range(name)) for row in _numbers(values)]
            columns |= pd.DataFrame([end.columns(name) for end in ends], first.index).to_dict("series")
        elif (values.nunique(axis=1, dropna=False) == 1).all():
            columns[name] = first[name]
        elif pd.api.types.is_numeric_dtype(first[name]):
            columns[name] = pd.Series(_numbers(values).mean(1), first.index)
        else:
            columns[name] = values.apply(lambda row: ", ".join(row.dropna().unique()) or None, axis=1)
    return pd.DataFrame(columns)[first.columns].assign(studies=len(each))


def _numbers(values: pd.DataFrame) -> np.ndarray:
    return np.asarray(values.astype("Float64").to_numpy(float, na_value=np.nan))


def _range(name: str) -> tuple[float, float]:
    for utility in utilities():
        if name in utility.columns:
            return utility.lowest, 1
    if name.startswith("trace_"):
        return -np.inf, np.inf
    if "tpr" in name:
        return 0, 1
    return (0, np.inf) if name in ("error", "skipping_error") or name.endswith("loss") else (-1, 1)


def _refuse_repeats(studies: Sequence[Results], settings: list[dict[str, Any]]) -> None:
    runs = [(one, study.record.fingerprint) for one, study in zip(settings, studies, strict=True)]
    for run in runs:
        if runs.count(run) > 1:
            names = abridge(study.name for study, other in zip(studies, runs, strict=True) if other == run)
            raise UserError(
                f"The studies {names} have the same settings and seed, so they would make the intervals too "
                "narrow. Name each run once; `run --seeds 0,1,2` makes different ones."
            )


def _flat(settings: Mapping[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        yield from _flat(value, f"{start}{key}.") if isinstance(value, Mapping) else [(start + key, value)]
