"""The paper's estimates (Eq. 54–57), which fit and score on the same models and so have a noise floor."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..theory import transfer
from .blocks import can_fit, no_folds
from .queries import Queries, Responses, running_totals
from .rule import VARIANCE_FLOOR


def in_sample(
    honest: Floats, dishonest: Floats, member: Bools, queries: Queries, models: Ints, budgets: Sequence[int]
) -> dict[str, Floats]:
    """Each estimate by name, B × R × C for the C columns of `member`. Those that divide by c may be NaN."""
    probes, orders = queries.asked(models)
    both = [Responses.centred(responses, models, queries.own, probes) for responses in (honest, dishonest)]
    compliance, curiosity, variance = _vectors(both, member[models].astype(np.float32))
    known = can_fit(member, no_folds(models)) & queries.answered(dishonest)
    unknown = np.where(known, np.float32(0), np.float32("nan"))

    def total(terms: Floats) -> Floats:
        return running_totals(terms, orders, budgets) + unknown

    both_ways, squared = curiosity * compliance, compliance * compliance
    pp, cc = total(curiosity * curiosity / variance), total(squared / variance)
    pc = np.abs(total(both_ways / variance))
    with np.errstate(divide="ignore", invalid="ignore"):
        # ‖c‖ is 2q_e for the error of Eq. 57, so Eq. 13 is Eq. 16 at the length of p along c.
        along = pc / np.sqrt(cc)
        return {
            "error_in_sample": transfer.error(np.sqrt(cc)),
            "advantage_in_sample": transfer.advantage(np.sqrt(pp)),
            "gamma": pc / cc,
            "gamma_raw": np.abs(total(both_ways)) / total(squared),
            "r_perp": (1 - along * along / pp).clip(0),
            "bound": transfer.advantage(along),
        }


def _vectors(endpoints: list[tuple[Responses, Responses]], member: Floats) -> tuple[Floats, Floats, Floats]:
    """c and p of Eq. 54, and the variance pooled over the four cells of Eq. 52; (K + U) × C each."""
    models = len(member)
    members = member.sum(0).clip(1, max(models - 1, 1))
    both, imbalance = 1 / members + 1 / (models - members), 1 / members - 1 / (models - members)
    (honest, dishonest), means = zip(*endpoints, strict=True)
    shift = means[0].rows() - means[1].rows()
    squares = honest.squares().rows() + dishonest.squares().rows()
    sums = honest.sums(member), dishonest.sums(member)
    floor = VARIANCE_FLOOR * (squares + shift * shift * models / 2)
    residual = np.maximum(squares - both * (sums[0] ** 2 + sums[1] ** 2), np.where(floor > 0, floor, 1))
    return (
        shift + (sums[0] - sums[1]) * (imbalance / 2),
        (sums[0] + sums[1]) * (both / 2),
        residual / max(2 * models - 4, 1),
    )
