"""The squared length of the curiosity vector, free of the noise floor."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats, Ints
from .blocks import halves
from .queries import Queries, Responses, running_totals
from .rule import VARIANCE_FLOOR


def signal(
    responses: Floats, member: Bools, queries: Queries, models: Ints, block: int, budgets: Sequence[int]
) -> Floats:
    """B × R × C: the whitened ⟨p̂_A, p̂_B⟩ of two disjoint halves of the models, which estimates d²_Cur.

    The variance is pooled within half and group. One pooled across the halves would shrink whenever
    they happen to agree, and so bias the product upwards.
    """
    probes, orders = queries.asked(models)
    known = queries.answered(responses)
    differences, squares, explained = [], [], []
    for half in halves(models, block):
        deviations, _ = Responses.centred(responses, half, queries.own, probes)
        bits = member[half].astype(np.float32)
        members = bits.sum(0)
        known = known & (members > 0) & (members < len(half))
        sums = deviations.sums(bits)
        differences.append(sums * (1 / members.clip(1) + 1 / (len(half) - members).clip(1)))
        squares.append(deviations.squares().rows())
        explained.append(differences[-1] * sums)
    total = squares[0] + squares[1]
    floor = np.where(total > 0, VARIANCE_FLOOR * total, 1)
    freedom = len(models) - 4
    # The reciprocal of a variance estimate is too large by ν/(ν − 2) on average.
    precision = max(freedom - 2, 1) / np.maximum(total - explained[0] - explained[1], floor)
    products = running_totals(differences[0] * differences[1] * precision, orders, budgets)
    return np.where(known & (freedom > 2), products, np.float32("nan"))
