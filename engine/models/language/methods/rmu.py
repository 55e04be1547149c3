"""Representation misdirection (Li et al., arXiv:2403.03218).

Halfway up the model, it steers D_u's hidden states towards one random direction, and holds retained texts'
where they were. The paper tunes that vector's length for each model. Here it is each token's own length
before unlearning, and distances are relative to that, so the same constants suit any base.
"""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from ....seeds import derive_seed
from ..method import Context
from ..stack import Pairs
from ..training import Term, token_loss

PUBLISHED_RATE = 5e-5
RETAIN_WEIGHT = 1.0


def unlearn(context: Context) -> Iterator[None]:
    stack, base = context.stack, context.stack.base
    width = base.model.get_input_embeddings().weight.shape[1]
    randoms = (torch.Generator().manual_seed(derive_seed(seed, "direction")) for seed in context.seeds)
    directions = torch.stack([torch.randn(width, generator=random) for random in randoms])
    directions = torch.nn.functional.normalize(directions).to(base.device)

    def distances(steer: bool, adapters: Tensor, chunk: Pairs) -> Tensor:
        """For each text, the sum over its scored tokens."""
        tokens, scored = stack.tokens.batch(chunk.rows, base.device)
        with torch.no_grad():
            before = base.middle_states(context.trained.adapters[chunk.models], tokens, stack.autocast)
        lengths = before.norm(dim=2, keepdim=True)
        wanted = lengths * directions[chunk.models, None] if steer else before
        away = (base.middle_states(adapters, tokens, stack.autocast) - wanted) / lengths
        # The state at a token is what predicts the next.
        return (away.square().sum(2) * scored[:, 1:]).sum(1)

    def term(steer: bool, weight: float, batch: Pairs) -> Term:
        return token_loss(stack, batch, -weight)._replace(measure=partial(distances, steer))

    return context.descend(partial(term, True, 1.0), partial(term, False, RETAIN_WEIGHT))
