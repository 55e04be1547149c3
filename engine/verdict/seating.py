"""Which of a transcript's answers a verdict rests on, and the panel that goes with them."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints
from ..audit.blocks import unseen_folds
from ..errors import UserError
from .panel import Panel
from .terms import Hearing


def deciding(hearing: Hearing, probes: Ints) -> Ints:
    """Places in a transcript, in the study's order of probes, so that the order of the rows is no choice.

    An answer about a retained sample depends on whether the owner holds it, and is never used. Where there
    are near copies, neither are the answers on D_u, which the owner may have altered.
    """
    roles = hearing.cube.probes.roles[probes]
    used = np.flatnonzero((roles != "retained") & ((roles != "forget") | ("copy" not in roles)))
    if not len(used):
        raise UserError(
            "These are all retained samples, which a verdict cannot rest on. Ask about forget or validation "
            "samples; `unlearn-audit plan` chooses some."
        )
    return used[np.argsort(probes[used])]


def seat(
    hearing: Hearing, probes: Ints, designed_on: int, alike: Callable[[Floats], Floats] | None = None
) -> Panel:
    hearing.check_level(designed_on)
    answers: dict[float, Floats] = {
        eta: hearing.cube.at(hearing.method, eta)[:, probes].astype(np.float64) for eta in hearing.etas
    }
    if hearing.widening > 1:
        answers = {
            eta: each + (hearing.widening - 1) * (each - each.mean(0)) for eta, each in answers.items()
        }
    if alike is not None:
        answers = {eta: alike(margins) for eta, margins in answers.items()}
    return Panel(answers, unseen_folds(hearing.cube, designed_on))


def masked(hearing: Hearing, panel: Panel, probes: Ints, eta: float) -> Floats:
    """The answers of owners who stop at η, and move those on D_u by what finishing would have on average."""
    shift = panel.answers[1].mean(0) - panel.answers[eta].mean(0)
    return np.asarray(panel.answers[eta] + shift * (hearing.cube.probes.roles[probes] == "forget"))
