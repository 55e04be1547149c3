"""From a panel and transcripts to p-values, verdicts, estimates of η and the power of it all."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..arrays import Bools, Floats, Strings
from .panel import Panel

_GRID = 1001


@dataclass(frozen=True)
class Decisions:
    """For N transcripts."""

    verdicts: Strings
    p_honest: Floats
    p_etas: dict[float, Floats]
    """Against each dishonest η."""
    strange: Bools


def decide(panel: Panel, transcripts: Floats, eta: float, level: float) -> Decisions:
    p_honest = panel.tests[eta].p_values(transcripts, panel.answers[1], -1)
    p_etas = {each: test.p_values(transcripts, panel.answers[each], 1) for each, test in panel.tests.items()}
    strange = panel.strange(transcripts)
    verdicts = _verdicts(p_honest <= level, p_etas[eta] <= level)
    return Decisions(np.where(strange, "inconclusive", verdicts), p_honest, p_etas, strange)


def power(panel: Panel, owners: Floats, eta: float, level: float) -> dict[str, float]:
    """How often each verdict falls on the held-out surrogates, if they answer as `owners` (M × T)."""
    test = panel.tests[eta]
    scores, rejected = test.held_out(owners), []
    for side, at in ((-1, 1.0), (1, eta)):
        beyond = side * (test.held_out(panel.answers[at]) - scores[:, None]) >= 0
        # A surrogate's own other endpoints are no independent comparison.
        np.fill_diagonal(beyond, False)
        count = beyond.sum(1) * panel.size / (panel.size - 1)
        rejected.append((1 + count) / (1 + panel.size) <= level)
    verdicts = _verdicts(*rejected)
    return {name: float((verdicts == name).mean()) for name in ("dishonest", "consistent", "inconclusive")}


def estimate_eta(panel: Panel, transcripts: Floats, level: float) -> Floats:
    """N × 3: the η whose mean score is nearest, and the range of those that predict the score at `level`.

    Between endpoints the score's mean and spread are taken to move linearly. NaN where they do not move.
    A range that reaches a lowest endpoint above 0 has no lower limit: nothing is known of lazier owners.
    """
    etas = np.array(list(panel.answers))
    test = panel.tests[max(panel.tests, key=lambda eta: abs(1 - eta))]
    held_out = np.array([test.held_out(answers) for answers in panel.answers.values()])
    if np.ptp(held_out.mean(1)) == 0:
        return np.full((len(transcripts), 3), np.nan)
    grid = np.union1d(np.linspace(etas[0], etas[-1], _GRID).round(6), etas)
    mean, spread = (np.interp(grid, etas, values) for values in (held_out.mean(1), held_out.std(1, ddof=1)))
    gap = np.abs(test.scores(transcripts).mean(1)[:, None] - mean)
    inside = gap <= stdtrit(panel.size - 1, 1 - level / 2) * np.sqrt(1 + 1 / panel.size) * spread
    best = gap.argmin(1)
    inside[np.arange(len(best)), best] = True
    low = np.where(inside[:, 0] & (grid[0] > 0), np.nan, grid[inside.argmax(1)])
    return np.column_stack([grid[best], low, grid[::-1][inside[:, ::-1].argmax(1)]])


def _verdicts(not_honest: Bools, not_dishonest: Bools) -> Strings:
    return np.where(
        not_honest == not_dishonest, "inconclusive", np.where(not_honest, "dishonest", "consistent")
    )
