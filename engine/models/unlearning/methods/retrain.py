"""Training from scratch without D_u: what every other method tries to imitate."""

import numpy as np

from ....seeds import generator
from ....study.unlearning import snapshot_epoch
from ...training.feed import RowSets
from ...training.trainer import fit
from ..method import Context

PUBLISHED_RATE = None


def at_eta(context: Context, eta: float) -> None:
    """Each owner drops its own ⌊η·|D_u|⌋ samples of D_u; a larger η drops those and more."""
    kept = []
    for rows, own, seed in zip(context.group.rows, context.own_forget, context.models.seeds, strict=True):
        dropped = generator(seed, "dropped").permutation(own)[: snapshot_epoch(eta, len(own))]
        kept.append(rows[~np.isin(rows, dropped)])
    # The first run's initial weights, so that a scaled change in weights (Eq. 36) is still a model.
    # All else is drawn afresh: DP noise that two runs shared would cancel between them.
    fresh = context.models.copy()
    fresh.initialise(context.models.seeds)
    fresh.seeds = context.group.seeds(context.setup.seed, "retrain")
    list(fit(context.setup, fresh, context.feed, RowSets.of(kept, context.feed.device)))
    context.models.load(fresh.tensors)
