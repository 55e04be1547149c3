"""For each method's honest endpoint: its loss, and the attacks on forgotten and on retained samples."""

import numpy as np
import pandas as pd
from scipy.special import stdtr
from scipy.stats import false_discovery_control

from ...arrays import Floats, Ints
from ...levels import LEVEL
from ...seeds import generator
from .. import blocks
from ..auditors.lira import Game, play
from ..batches import in_threads
from ..cube import TRAINED, Cube, Endpoint, choose_tracked
from ..intervals import Interval
from ..rates import Roc, attack_advantage, epsilon_low

REFERENCE = "retrain"
LEVELS = {"tpr_1pct": 0.01, "tpr_0_1pct": 0.001}
SOME_SAMPLES = 1_000
"""Of more than twice as many forgotten or validation samples, a random subset of this size is attacked."""


def attack_tables(cube: Cube, retrained: Floats | None, seed: int) -> dict[str, pd.DataFrame]:
    """`comparison` has a row a method, after one for the trained model; `comparison_roc` has their curves."""
    reference = cube.responses.get(Endpoint(REFERENCE, 1.0), retrained)
    forget, unseen = (_some(cube.probes.having(role), seed) for role in ("forget", "validation"))
    secrets = cube.secrets.tracked[cube.secrets.probe[cube.secrets.tracked] >= 0]
    own, member = cube.secrets.probe[secrets], cube.member[:, secrets]
    folds = blocks.folds(np.arange(cube.models), cube.block)

    def attacked(endpoint: Endpoint) -> tuple[dict[str, str | float], pd.DataFrame]:
        margins, curves = cube.responses[endpoint], []
        # Without a reference each game is played on no samples, which leaves its columns NULL.
        known = slice(0 if reference is None or endpoint.method == REFERENCE else None)
        other = margins if reference is None else reference
        pair, control = ((margins[:, probes[known]], other[:, probes[known]]) for probes in (forget, unseen))
        answered = own < margins.shape[1]
        row = (
            {"method": endpoint.method}
            | _loss(cube.task.loss(margins[:, unseen])).columns("validation_loss")
            | _sides(*pair)
        )
        row |= attack_advantage(play(Game.of_forgetting(*control), folds)).columns("unseen_advantage")
        games = {
            "forget": Game.of_forgetting(*pair),
            "retained": Game.of_membership(margins[:, own[answered]], member[:, answered]),
        }
        for role, game in games.items():
            trials = play(game, folds)
            roc = Roc.of(trials, generator(seed, "resampled models"))
            row |= attack_advantage(trials).columns(f"{role}_advantage")
            for name, level in LEVELS.items():
                row |= roc.tpr_at(level).columns(f"{role}_{name}")
            row[f"{role}_epsilon_low"] = epsilon_low(game, folds, cube.block)
            row |= {f"{role}_samples": game.responses.shape[2], f"{role}_negatives": roc.negatives}
            curves.append(roc.curve().assign(method=endpoint.method, role=role))
        return row, pd.concat(curves)

    endpoints = [each for each in cube.responses if each == TRAINED or each.eta == 1]
    rows, curves = zip(*in_threads(attacked, endpoints), strict=True)
    return {
        "comparison": pd.DataFrame(rows),
        "comparison_roc": pd.concat(curves, ignore_index=True)[["method", "role", "fpr", "tpr"]],
    }


def _some(probes: Ints, seed: int) -> Ints:
    return probes[choose_tracked(len(probes), SOME_SAMPLES, seed)]


def _loss(losses: Floats) -> Interval:
    return Interval.of_mean(losses.mean(1)) if losses.size else Interval()


def _sides(unlearned: Floats, retrained: Floats) -> dict[str, float]:
    """The shares of D_u whose response is above, or below, the retrained one: paired t-tests, then BH."""
    if not unlearned.size:
        return {"under_unlearned": np.nan, "over_unlearned": np.nan}
    gaps = unlearned.astype(np.float64) - retrained
    t = gaps.mean(0) * np.sqrt(len(gaps)) / gaps.std(0, ddof=1).clip(1e-12)
    differs = false_discovery_control(2 * stdtr(len(gaps) - 1, -np.abs(t))) < LEVEL
    return {"under_unlearned": (differs & (t > 0)).mean(), "over_unlearned": (differs & (t < 0)).mean()}
