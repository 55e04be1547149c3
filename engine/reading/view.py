"""Which audit of a study to look at."""

import math
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

from ..errors import UserError, abridge
from ..store.reader import Results


@dataclass(frozen=True)
class View:
    """None leaves an axis open. Only convex studies have σ."""

    method: str | None = None
    eta: float | None = None
    protocol: str | None = None
    budget: int | None = None
    sigma: float | None = None

    def given(self) -> dict[str, Any]:
        return {axis: value for axis, value in asdict(self).items() if value is not None}

    def without(self, *axes: str) -> "View":
        return replace(self, **dict.fromkeys(axes))

    def __str__(self) -> str:
        names = {
            "method": "method ",
            "eta": "η = ",
            "protocol": "protocol ",
            "budget": "T = ",
            "sigma": "σ = ",
        }
        return ", ".join(
            names[axis] + (f"{value:g}" if isinstance(value, float) else str(value))
            for axis, value in self.given().items()
        )


AXES = ("method", "eta", "protocol", "budget", "sigma")


def choices(results: Results, view: View | None = None) -> dict[str, list[Any]]:
    """The values of each axis that the study has. Budgets are those of the view's protocol."""
    found = _choices(results, None if view is None else view.protocol)
    return {axis: list(values) for axis, values in found.items()}


@lru_cache(maxsize=32)
def _choices(results: Results, protocol: str | None) -> dict[str, list[Any]]:
    if not results.kind.audits:
        raise UserError(
            f"The study {results.name!r} is of kind {results.record.kind!r} and audits no unlearning. Try "
            "`unlearn-audit attributes`, or make a study that does with `unlearn-audit run quick`."
        )
    axes = [axis for axis in AXES if axis in results.columns["tradeoff"]]
    values = results.remembered("tradeoff", *axes)
    if protocol in values["protocol"].to_numpy():
        budgets = values.loc[values["protocol"] == protocol, "budget"]
    else:
        budgets = values["budget"]
    found = {
        axis: (budgets if axis == "budget" else values[axis]).dropna().unique().tolist() for axis in axes
    }
    return {axis: each if axis in ("method", "protocol") else sorted(each) for axis, each in found.items()}


def checked(results: Results, view: View) -> View:
    """The view with the study's own spelling of each given value; a value that it lacks is an error.

    On an axis that the study calls continuous, its reader computes and checks any other value.
    """
    available, exact = choices(results, view), {}
    for axis, value in view.given().items():
        if not available.get(axis):
            raise UserError(
                f"--{axis} does not apply to {results.name!r}, a {results.record.kind} study. Leave it out."
            )
        matches = [each for each in available[axis] if _same(each, value)]
        if not matches and axis in results.record.facts.continuous:
            matches = [value]
        if not matches:
            raise UserError(
                f"The study {results.name!r} has no {axis} {value!r}. Choose from: "
                f"{_listed(axis, available[axis])}."
            )
        exact[axis] = matches[0]
    return View(**exact)


def completed(results: Results, view: View | None = None) -> View:
    """Open axes take the first method and protocol, the middle η and σ, and the largest budget."""
    view = checked(results, view or View())
    view = replace(view, protocol=view.protocol or choices(results)["protocol"][0])
    view = checked(results, view)
    position = {"method": lambda _: 0, "budget": lambda _: -1}
    defaults = {
        axis: values[position.get(axis, lambda count: (count - 1) // 2)(len(values))]
        for axis, values in choices(results, view).items()
        if values
    }
    return View(**(defaults | view.given()))


def _same(stored: object, given: object) -> bool:
    if isinstance(stored, float) and isinstance(given, int | float):
        return math.isclose(stored, given, rel_tol=1e-5)
    return stored == given


def _listed(axis: str, values: list[Any]) -> str:
    if axis == "budget" and len(values) > 2 and values[-1] - values[0] == len(values) - 1:
        return f"{values[0]} to {values[-1]}"
    return abridge((f"{value:g}" if isinstance(value, float) else value for value in values), 20)
