"""SimNPO (Fan et al., arXiv:2410.07163): NPO on the mean log-likelihood, with no reference model."""

from collections.abc import Iterator

from torch import Tensor
from torch.nn.functional import logsigmoid

from ..method import Context
from ..stack import Pairs
from ..training import text_loss

PUBLISHED_RATE = 1e-5
BETA = 4.5
FORGET_WEIGHT = 0.125


def unlearn(context: Context) -> Iterator[None]:
    def loss(sums: Tensor, pairs: Pairs) -> Tensor:
        means = sums / sums.new_tensor(context.stack.tokens.counts[pairs.rows])
        return FORGET_WEIGHT * -2 / BETA * logsigmoid(-BETA * means)

    return context.descend(lambda batch: text_loss(batch, loss), context.usual_loss)
