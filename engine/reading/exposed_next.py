"""Who is exposed next, once the most exposed samples are left out of training (`data.exclude`)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from scipy.special import ndtr

from ..audit.compliance import Z95
from ..errors import UserError
from ..store.reader import Results
from .samples import samples
from .view import View, completed


@dataclass(frozen=True)
class ExposedNext:
    rows: pd.DataFrame
    """A row for each secret of both studies, the most exposed now first."""
    dropped: pd.DataFrame
    """The earlier study's rows of the secrets that the later one lacks."""
    view: View


def exposed_next(before: Results, after: Results, view: View) -> ExposedNext:
    for study in (before, after):
        if not study.kind.estimated:
            raise UserError(f"{study.name!r} is no study of surrogates. Name two that are.")
    if before.record.facts.models != after.record.facts.models:
        raise UserError(
            "Advantage grows with the number of surrogates. Give both studies the same train.models."
        )
    if len({study.record.settings.audit.repeats for study in (before, after)}) > 1:
        raise UserError("More query sets find more leaks. Give both studies the same audit.repeats.")
    view = completed(after, completed(before, view))
    old, new = (samples(study, view).set_index("sample") for study in (before, after))
    dropped, both = old.index.difference(new.index), new.index[new.index.isin(old.index)]
    if dropped.empty or both.empty:
        raise UserError(
            f"{after.name!r} is not {before.name!r} with some secrets left out. Write them to a file with "
            "`samples --percentile 99 --format csv`, and run the study under a new name with data.exclude "
            "set to it."
        )
    rows = new.loc[both, ["label", "advantage", "advantage_low", "advantage_high", "q_value"]].assign(
        advantage_before=old["advantage"], q_value_before=old["q_value"]
    )
    change = rows["advantage"] - rows["advantage_before"]
    spread = np.hypot(*((each["advantage_high"] - each["advantage"]).max() / Z95 for each in (old, new)))
    # Real leaks vary more between runs than decoys do, so the spread of the changes is a floor too.
    p_values = (2 * ndtr(-(change - change.mean()).abs() / max(spread, change.std()))).dropna()
    q_values = pd.Series(scipy.stats.false_discovery_control(p_values), p_values.index)
    rows = rows.assign(change=change, change_q_value=q_values)
    return ExposedNext(rows.reset_index(), old.loc[dropped].reset_index(), view)
