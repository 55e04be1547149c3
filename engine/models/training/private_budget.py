"""How much noise an (ε, δ) asks for, by Opacus's Rényi accountant."""

import warnings
from dataclasses import dataclass
from functools import cache

from ...errors import UserError
from ...study.privacy import PrivateSettings

TOLERANCE = 0.002
"""The share of ε that may go unspent."""


@dataclass(frozen=True)
class Budget:
    """`steps` Gaussian steps, in each of which a sample takes part with probability `sample_rate`."""

    sample_rate: float
    steps: int
    noise_multiplier: float
    """The noise's standard deviation, in units of the clipping norm."""
    epsilon: float
    """What the accountant gives for them: never above what was asked for."""
    delta: float


def steps_per_epoch(samples: int, batch_size: int) -> int:
    """As without privacy. Its inverse is the sample rate, as in Opacus."""
    return -(-samples // batch_size)


def budget(private: PrivateSettings, samples: int, batch_size: int, epochs: int) -> Budget:
    steps = steps_per_epoch(samples, batch_size)
    return _search(private, 1 / steps, steps * epochs)


@cache
def _search(private: PrivateSettings, sample_rate: float, steps: int) -> Budget:
    # Opacus takes seconds to import, and only private studies need it.
    from opacus.accountants import RDPAccountant
    from opacus.accountants.analysis.rdp import get_privacy_spent
    from opacus.accountants.utils import get_noise_multiplier

    # Opacus's own orders stop at 63, which cannot certify an ε below about 0.1.
    offered = RDPAccountant.DEFAULT_ALPHAS + ([80, 128, 256, 512, 1024] if private.epsilon < 0.3 else [])
    with warnings.catch_warnings():
        # The search passes through noise levels for which the best order is at an end of the range.
        warnings.filterwarnings("ignore", "Optimal order")
        # The lowest orders take nearly all of the time, and most exceed ε even before the first step.
        orders = [
            order
            for order in offered
            if get_privacy_spent(orders=order, rdp=0.0, delta=private.delta)[0] <= private.epsilon
        ] or offered[-1:]
        try:
            noise = get_noise_multiplier(
                target_epsilon=private.epsilon,
                target_delta=private.delta,
                sample_rate=sample_rate,
                steps=steps,
                accountant="rdp",
                epsilon_tolerance=TOLERANCE * private.epsilon,
                alphas=orders,
            )
        except ValueError as error:
            raise UserError(
                f"No amount of noise gives ε = {private.epsilon:g} at δ = {private.delta:g} over {steps:,} "
                "steps. Raise `epsilon` or `delta` in the private section."
            ) from error
        accountant = RDPAccountant()
        accountant.history = [(noise, sample_rate, steps)]
        epsilon = float(accountant.get_epsilon(private.delta, orders))
    return Budget(sample_rate, steps, noise, epsilon, private.delta)
