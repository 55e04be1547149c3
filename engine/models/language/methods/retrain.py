"""Fine-tuning the base again without D_u: what every other method tries to imitate."""

import numpy as np

from ....seeds import derive_seed, generator
from ....study.unlearning import snapshot_epoch
from ..method import Context
from ..training import fit


def at_eta(context: Context, eta: float) -> None:
    """Each owner drops its own ⌊η·|D_u|⌋ texts of D_u; a larger η drops those and more."""
    count, kept = snapshot_epoch(eta, len(context.forget)), []
    for adapter, rows, seed in zip(context.stack.adapters, context.rows, context.seeds, strict=True):
        kept.append(rows[~np.isin(rows, generator(seed, "dropped").permutation(context.forget)[:count])])
        # The first run's start, so that a scaled change in weights (Eq. 36) is still a model.
        adapter.copy_(context.stack.base.new_adapter(seed))
    list(fit(context.stack, context.train, kept, [derive_seed(seed, "retrain") for seed in context.seeds]))
