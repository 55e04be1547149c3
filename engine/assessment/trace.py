"""How well one erased sample is forgotten, against models that never had it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from ..arrays import Floats
from ..levels import LEVEL
from ..reading.people import BEFORE, HONEST, NEVER, own_responses, unseen_responses
from ..reading.view import View
from ..store.reader import Results

_CONTROLS, _FEWEST_CONTROLS = 20, 5
Standing = Literal[
    "no_reference", "retrained", "no_controls", "no_trace", "undetected", "overshot", "remains"
]


@dataclass(frozen=True)
class Trace:
    standing: Standing
    """`no_trace` is for a sample that the models did not stand out on even before the unlearning."""
    means: dict[str, float]
    """The mean response at each stage."""
    share: float | None = None
    """What remains, only where there was a trace and it has shrunk."""


def assess_trace(results: Results, sample: str, view: View) -> Trace:
    """Unlearning moves the whole model, so the sample is set against unseen ones that it resembles."""
    own = own_responses(results, sample, view)
    means = own.mean().to_dict()
    if NEVER not in own:
        return Trace("no_reference", means)
    if own[HONEST].equals(own[NEVER]):
        return Trace("retrained", means)
    unseen = unseen_responses(results, view)
    alike = np.argsort(np.abs(unseen[NEVER].mean(0) - means[NEVER]))[:_CONTROLS] if unseen else np.arange(0)
    if len(alike) < _FEWEST_CONTROLS:
        return Trace("no_controls", means)
    left, before = (
        _excess((own[stage] - own[NEVER]).to_numpy(), (unseen[stage] - unseen[NEVER])[:, alike])
        if stage in own
        else None
        for stage in (HONEST, BEFORE)
    )
    assert left is not None
    if left < 0:
        return Trace("overshot", means)
    if before is not None and before <= 0:
        return Trace("no_trace", means)
    if left == 0:
        return Trace("undetected", means)
    return Trace("remains", means, left / before if before and left < before else None)


def _excess(own: Floats, controls: Floats) -> float:
    """How much further the sample moved than the controls did; 0 if they or the models differ as much."""
    beyond, count = own - controls.mean(1), controls.shape[1]
    among_controls = stdtrit(count - 1, 1 - LEVEL / 2) * controls.mean(0).std(ddof=1) * np.sqrt(1 + 1 / count)
    among_models = stdtrit(len(own) - 1, 1 - LEVEL / 2) * beyond.std(ddof=1) / np.sqrt(len(own))
    return float(beyond.mean()) if abs(beyond.mean()) > max(among_controls, among_models) else 0.0
