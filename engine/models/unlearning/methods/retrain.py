"""Training from scratch without D_u: what every other method tries to imitate."""

import numpy as np

from ....seeds import generator
from ....study.unlearning import snapshot_epoch
from ...training.feed import RowSets
from ...training.trainer import fit
from ..job import Job

PUBLISHED_RATE = None


def at_eta(job: Job, eta: float) -> None:
    """Each owner drops its own ⌊η·|D_u|⌋ samples of D_u; a larger η drops those and more."""
    count, kept = snapshot_epoch(eta, len(job.forget_rows)), []
    for rows, seed in zip(job.group.rows, job.models.seeds, strict=True):
        dropped = generator(seed, "dropped").permutation(job.forget_rows)[:count]
        kept.append(rows[~np.isin(rows, dropped)])
    # The first run's initial weights, so that a scaled change in weights (Eq. 36) is still a model.
    # All else is drawn afresh: DP noise that two runs shared would cancel between them.
    fresh = job.models.copy()
    fresh.initialise(job.models.seeds)
    fresh.seeds = job.group.seeds(job.setup.seed, "retrain")
    list(fit(job.setup, fresh, job.feed, RowSets.of(kept, job.feed.device)))
    job.models.load(fresh.tensors)
