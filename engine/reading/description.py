"""A study's models' utility, and how its settings differ from another's."""

import pandas as pd

from ..store.reader import Results
from ..study.assignments import assignments

_ROLES = ("forget", "retained", "validation")


def model_utilities(results: Results) -> pd.DataFrame:
    """A row an endpoint, with its utility, or else its losses. Empty if it has neither."""
    if not {"method", "eta"} <= set(results.columns.get("endpoints", ())):
        return pd.DataFrame()
    rows = results.table("endpoints")
    given = set(rows.dropna(axis=1, how="all"))
    utility = results.record.task.utility
    measure = utility.key if given & set(utility.columns) else "loss"
    known = [
        name
        for name in ("shift_share", *(f"{role}_{measure}" for role in _ROLES), "strength")
        if name in given
    ]
    order = rows.assign(place=pd.factorize(rows["method"])[0]).sort_values(["place", "eta"])
    return order[["method", "eta", *known]].reset_index(drop=True) if known else pd.DataFrame()


def differences(first: Results, second: Results) -> pd.DataFrame:
    """A row for each `setting` that differs, with its `first` and `second` value as text.

    Of studies of different kinds, only the settings that both have.
    """
    one, other = (dict(assignments(results.record.settings.root)) for results in (first, second))
    alike = first.kind == second.kind
    rows = [
        (name, one.get(name), other.get(name))
        for name in one | other
        if one.get(name) != other.get(name) and (alike or (name in one and name in other))
    ]
    return pd.DataFrame(rows, columns=["setting", "first", "second"], dtype="str")
