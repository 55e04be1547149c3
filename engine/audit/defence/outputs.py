"""Defences that change each answer as it is released."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_ndtr, ndtr

from ...arrays import Floats
from ...study.defence import DefenceSettings, OutputPrivacy
from ...tasks.classification.task import rounded


def release(margins: Floats, defence: DefenceSettings, budget: int, random: np.random.Generator) -> Floats:
    """The margins as an auditor who may ask `budget` queries gets them."""
    margins = coarsened(margins, defence)
    if noise := output_noise(defence.private, budget) if defence.private else defence.noise:
        return margins + np.float32(noise) * random.standard_normal(margins.shape, np.float32)
    return margins


def coarsened(margins: Floats, defence: DefenceSettings) -> Floats:
    """The margins after rounding or clipping, and before any noise."""
    if defence.labels_only or defence.decimals is not None:
        return rounded(expit(margins.astype(np.float64)), defence.decimals or 0)
    return margins.clip(-defence.private.clip, defence.private.clip) if defence.private else margins


def output_noise(private: OutputPrivacy, budget: int) -> float:
    """The least σ that makes `budget` answers (ε, δ)-DP, each with sensitivity 2C.

    Gaussian mechanisms compose exactly, to one whose means are μ = 2C√T/σ deviations apart, and its δ at
    ε is known in closed form (Balle and Wang 2018, Theorem 8). Opacus's accountants would need torch.
    """
    epsilon = private.epsilon

    def excess(log_mu: float) -> float:
        mu = np.exp(log_mu)
        delta = ndtr(mu / 2 - epsilon / mu) - np.exp(epsilon + log_ndtr(-mu / 2 - epsilon / mu))
        return float(delta - private.delta)

    return float(2 * private.clip * np.sqrt(budget) / np.exp(brentq(excess, -80, 6, xtol=1e-12)))


def describe(defence: DefenceSettings) -> str:
    """The defence in a few words, to follow "with"."""
    parts = [
        f"noise of σ = {defence.noise:g}" * (defence.noise > 0),
        f"rounding to {10.0**-defence.decimals:g}" if defence.decimals else "",
        "labels only" * defence.labels_only,
        f"output DP at ε = {defence.private.epsilon:g}" if defence.private else "",
        "an allowed list of queries" * (defence.allowed is not None),
        "only the score handed over" * defence.score_only,
    ]
    return " and ".join(filter(None, parts))
