"""Two studies side by side, in plain words."""

import pandas as pd

from ..audit.auditors.choice import PAPERS
from ..reading.tradeoff import Side, pareto
from ..reading.view import completed
from .terms import figure, interval

_LIKE_ERRORS = 0.05


def paired_headline(first: Side, second: Side) -> str:
    if failed := [
        name for name, side in zip("AB", (first, second), strict=True) if side[0].record.facts.failed_checks
    ]:
        return f"{' and '.join(failed)} failed the health check, so the two cannot be ranked."
    one, other = (pareto(results, completed(results, view)).iloc[0] for results, view in (first, second))
    errors = (
        f"The audit's error is {figure(min(one['error'], 1))} in A and {figure(min(other['error'], 1))} in "
        "B. "
    )
    start = errors if pd.notna(one["error"]) and pd.notna(other["error"]) else ""
    if first[0].kind.exact != second[0].kind.exact:
        return (
            f"{start}Their leaks cannot be ranked: one auditor knows every other sample, and the other none."
        )
    if first[0].kind.exact:
        values = f"{figure(one['advantage'])} in A and {figure(other['advantage'])} in B"
        return f"{start}The mean advantage is exactly {values}."
    equal = first[0].record.facts.models == second[0].record.facts.models
    name = "advantage" if equal else "signal"
    values = f"the mean {name} is {_with_interval(one, name)} in A and {_with_interval(other, name)} in B"
    if one[f"{name}_low"] > other[f"{name}_high"] or other[f"{name}_low"] > one[f"{name}_high"]:
        return f"{start}{'A' if one[name] > other[name] else 'B'} leaks more at its budget: {values}."
    return f"{start}Neither is shown to leak more: {values}."


def caveats(first: Side, second: Side) -> list[str]:
    """What makes the two advantages unlike."""
    (one, _), (other, _) = first, second
    found = []
    if one.kind.estimated and other.kind.estimated and one.record.facts.models != other.record.facts.models:
        found.append(
            f"A has {one.record.facts.models:,} surrogates and B has {other.record.facts.models:,}. "
            "The advantage grows with their number, so the sentence above compares the signal, which does "
            "not."
        )
    if len(kinds := {results.record.facts.secret_kind for results in (one, other)}) > 1:
        found.append(f"The secrets are of different kinds: {' and '.join(sorted(kinds))}.")
    a, b = (pareto(results, completed(results, view)).iloc[0] for results, view in (first, second))
    if (
        len(auditors := {point.get("auditor", PAPERS) for point in (a, b)}) > 1
        and one.kind.estimated
        and other.kind.estimated
    ):
        found.append(
            f"Their auditors differ ({' and '.join(sorted(auditors))}), and a stronger one finds more."
        )
    if abs(a["error"] - b["error"]) > _LIKE_ERRORS:
        found.append("The audits are not equally accurate. To judge them, compare the curves at one error.")
    few, many = sorted((a, b), key=lambda point: point["budget"])
    alike = one is other and (a["method"], a["protocol"]) == (b["method"], b["protocol"])
    if alike and many.get("advantage_high", 1) < few.get("advantage_low", 0):
        found.append(
            "This auditor gains less from more responses, because it learns their weights from few models. "
            "It could ignore the later ones, so the higher figure holds for both."
        )
    return found


def _with_interval(point: pd.Series, name: str) -> str:
    return f"{figure(point[name])} ({interval(point, name)})"
