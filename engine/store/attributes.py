"""The tables of an attribute study."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd

from ..errors import UserError, abridge
from ..levels import LEVEL
from .reader import Results

TABLES = ("ppv", "unlearning", "accuracy", "curves", "neurons", "exposure", "exposed", "models")

_PPV = """
    SELECT attack, known, distribution, candidates, private, k, ppv, ppv_sd, base_rate, advantage,
        * EXCLUDE (attack, known, distribution, candidates, private, k, ppv, ppv_sd, base_rate, advantage)
    FROM attribute_ppv
"""
_QUERIES = {
    "ppv": f"SELECT * EXCLUDE (method, eta) FROM ({_PPV}) WHERE method IS NULL",
    # The trained model is every method's η = 0.
    "unlearning": f"""
        SELECT method, eta, * EXCLUDE (method, eta) FROM (
            FROM ({_PPV}) WHERE method IS NOT NULL
            UNION ALL BY NAME
            SELECT plain.* EXCLUDE (method, eta), methods.method, 0::DOUBLE AS eta
            FROM attribute_ppv plain,
                (SELECT DISTINCT method FROM attribute_ppv WHERE method IS NOT NULL) methods
            WHERE plain.method IS NULL AND NOT private AND role = 'attack'
        ) ORDER BY method, distribution, known, candidates, k, attack, eta
    """,
    "exposed": """
        FROM attribute_exposed JOIN attribute_rows USING (sample)
        ORDER BY distribution, known, runs_exposed DESC, runs_attacked, sample
    """,
}


@dataclass(frozen=True)
class AttackView:
    """Which rows to read. None is any; an axis that a table lacks is no condition on it."""

    attack: str | None = None
    known: int | None = None
    distribution: str | None = None
    candidates: str | None = None
    private: bool | None = None
    k: int | None = None
    method: str | None = None
    eta: float | None = None

    def given(self) -> dict[str, Any]:
        return {axis: value for axis, value in asdict(self).items() if value is not None}

    def without(self, *axes: str) -> "AttackView":
        return replace(self, **dict.fromkeys(axes))


def attribute_table(results: Results, table: str, selection: AttackView | None = None) -> pd.DataFrame:
    """The selected rows of one of `TABLES`; there may be none."""
    if results.kind.audits:
        raise UserError(
            f"{results.name!r} is a study of kind {results.record.kind!r}, which has no attribute attacks. "
            "Make one with `unlearn-audit run attribute`."
        )
    if table == "exposed" and not lists_people(results):
        raise UserError(
            f"{results.name!r} does not say who is exposed, since an id there would give away that "
            "person's value. `--table exposure` has the counts; store.previews = true keeps the list."
        )
    rows = results.query(_QUERIES.get(table, f"FROM attribute_{TABLES[TABLES.index(table)]}"))
    for axis, value in (selection or AttackView()).given().items():
        if axis in rows:
            rows = rows[rows[axis] == value]
    return rows.reset_index(drop=True)


def check_selection(results: Results, table: str, selection: AttackView) -> None:
    """Refuse a value that the table never has, naming those that it does."""
    rows = attribute_table(results, table)
    if table == "unlearning" and rows.empty:
        raise UserError(f"{results.name!r} has no unlearned models. Run it with attribute.unlearn = true.")
    for axis, value in selection.given().items():
        if axis not in rows:
            raise UserError(f"The {table} table does not vary by {axis}. Leave out --{axis}.")
        present = rows[axis].dropna().unique().tolist()
        if present and value not in present:
            raise UserError(f"The {table} table has no {axis} = {value!r}. It has: {abridge(present, 20)}.")


def farthest_ahead(rows: pd.DataFrame) -> pd.Series | None:
    """The attack that leads what needs no model by most, of those whose lead chance cannot explain."""
    won = rows[rows["advantage_q_value"] < LEVEL]
    return won.loc[won["advantage"].idxmax()] if len(won) else None


def lists_people(results: Results) -> bool:
    return "attribute_exposed" in results.columns


def exposed_columns(exposed: pd.DataFrame) -> pd.DataFrame:
    """The `exposed` table's rows as the user wrote them, a column each."""
    return pd.DataFrame([json.loads(row) for row in exposed["row"]], index=exposed.index)
