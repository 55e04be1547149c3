"""What differential privacy promises about a sample's advantage, and when it promises nothing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...study.defence import DefenceSettings
from ...study.privacy import Spend, spent

_NO_RETAINED_DATA = ("ga",)
"""The methods that read only D_u, and so are post-processing as far as a retained sample goes."""


@dataclass(frozen=True)
class Guarantee:
    bound: float | None
    """No auditor's advantage on any one retained sample is higher. None where nothing is promised."""
    statement: str


def advantage_bound(spend: Spend) -> float:
    """(e^ε − 1 + 2δ)/(e^ε + 1), in a form that cannot overflow."""
    pure = math.tanh(spend.epsilon / 2)
    return min(1.0, pure + spend.delta * (1 - pure))


def guarantee(
    settings: Mapping[str, Any], method: str, secret_kind: str, defence: DefenceSettings, budget: int
) -> Guarantee:
    """The tightest promise that holds for a study's stored settings, seen through `defence`."""
    cases = [case for case in (_of_model(settings, method), _of_output(defence, budget)) if case]
    if not cases:
        return Guarantee(None, "No guarantee: nothing here is differentially private.")
    if secret_kind != "sample":
        return Guarantee(
            None, f"No guarantee: the budgets are for one sample, and a secret is a {secret_kind}."
        )
    return min(cases, key=lambda case: math.inf if case.bound is None else case.bound)


def _of_output(defence: DefenceSettings, budget: int) -> Guarantee | None:
    if (private := defence.private) is None:
        return None
    bound = advantage_bound(Spend(private.epsilon, private.delta))
    return Guarantee(
        bound,
        f"Output DP (ε = {private.epsilon:g}, δ = {private.delta:g}) keeps any sample's advantage at or "
        f"below {bound:.3f}, provided that the owner gives at most {budget:,} answers in all, to all "
        f"auditors, and draws secret noise for each. It holds the audit's error above {1 - bound:.3f} just "
        "as firmly.",
    )


def _of_model(settings: Mapping[str, Any], method: str) -> Guarantee | None:
    train, unlearn = spent(settings, "train"), spent(settings, "unlearn")
    if train is None:
        reason = "No guarantee: unlearning is private, but the model that it starts from is not."
        return None if unlearn is None else Guarantee(None, reason)
    if method in _NO_RETAINED_DATA:
        total, case = train, f"DP training, then {method}, which reads no retained sample"
    elif second := train if method == "retrain" else unlearn:
        total = Spend(train.epsilon + second.epsilon, train.delta + second.delta)
        case = f"DP training composed with private {method}"
    else:
        return Guarantee(
            None,
            f"No guarantee: training is private, but {method} may then read retained samples without "
            "privacy. Use ga, or set unlearn.private.",
        )
    # A non-member's training set is as large as a member's: one sample is removed and another added.
    swap = Spend(2 * total.epsilon, min(1.0, (1 + math.exp(min(total.epsilon, 700))) * total.delta))
    bound = advantage_bound(swap)
    return Guarantee(
        bound,
        f"{case} (ε = {total.epsilon:g}, δ = {total.delta:g}), keeps any retained sample's advantage at or "
        f"below {bound:.3f}, for any number of queries, where a non-member has another sample in its place, "
        f"as here; {advantage_bound(total):.3f} where it is just left out. That assumes secret noise, and "
        "that the data's scaling and the settings reveal nothing.",
    )
