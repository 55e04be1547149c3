"""Two studies side by side, in plain words."""

from ..assessment.methods import Contest
from ..audit.auditors.choice import PAPERS
from ..reading.comparison import interval
from ..reading.tradeoff import Side, pareto
from ..reading.view import completed
from .terms import figure, with_interval

_LIKE_ERRORS = 0.05


def side_by_side(first: Side, second: Side) -> tuple[str, list[str]]:
    """Which leaks more, and what makes their advantages unlike."""
    one, other = first[0], second[0]
    a, b = (pareto(results, completed(results, view)).iloc[0] for results, view in (first, second))
    facts, name, caveats = (one.record.facts, other.record.facts), "advantage", []
    if facts[0].secret_kind != facts[1].secret_kind:
        caveats.append(f"Each secret is a {facts[0].secret_kind} in A, and a {facts[1].secret_kind} in B.")
    if abs(a["error"] - b["error"]) > _LIKE_ERRORS:
        caveats.append("The audits are not equally accurate. To judge them, compare the curves at one error.")
    if failed := [letter for letter, each in zip("AB", facts, strict=True) if each.failed_checks]:
        return f"{' and '.join(failed)} failed the health check, so the two cannot be ranked.", caveats
    if one.kind.exact != other.kind.exact:
        return (
            "Their leaks cannot be ranked: one auditor knows every other sample, and the other none.",
            caveats,
        )
    if one.kind.exact:
        return f"The mean advantage is exactly {figure(a[name])} in A and {figure(b[name])} in B.", caveats
    if facts[0].models != facts[1].models:
        name = "signal"
        caveats.append(
            f"A has {facts[0].models:,} surrogates and B has {facts[1].models:,}. The advantage grows with "
            "their number, so the sentence above compares the signal, which does not."
        )
    if len(auditors := {point.get("auditor", PAPERS) for point in (a, b)}) > 1:
        caveats.append(
            f"Their auditors differ ({', '.join(sorted(auditors))}), and a stronger one finds more."
        )
    values = f"the mean {name} is {with_interval(a, name)} in A and {with_interval(b, name)} in B"
    letter, more, less = ("A", a, b) if a[name] > b[name] else ("B", b, a)
    if not Contest({"less": interval(less, name), "more": interval(more, name)}).ranked:
        return f"Neither is shown to leak more: {values}.", caveats
    alike = one is other and (a["method"], a["protocol"]) == (b["method"], b["protocol"])
    if alike and more["budget"] < less["budget"]:
        caveats.append(
            "This auditor gains less from more responses, because it learns their weights from few models. "
            "It could ignore the later ones, so the higher figure holds for both."
        )
    return f"{letter} leaks more at its budget: {values}.", caveats
