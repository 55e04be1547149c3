"""A token's log-probability under a frozen output layer, without a table of all the logits.

On a small model this layer is most of the work. As its weights W are frozen, the gradient of
log softmax(W h)[token] in h is W[token] − softmax(W h) · W, so no logit is kept for the backward pass.
"""

import torch
from torch import Tensor

CPU_TILE = (256, 512)
"""Tokens and words at a time: their logits stay in a core's cache."""
GPU_LOGITS = 2**27


def log_probabilities(hidden: Tensor, weight: Tensor, tokens: Tensor) -> Tensor:
    """N values in float32, from N × D last hidden states and the V × D float32 `weight`."""
    hidden = hidden.float()
    own = (hidden * weight[tokens]).sum(1)
    if not hidden.requires_grad:
        return own - _log_normaliser(hidden, weight)
    mean_row, log_normaliser = _softmax_mean(hidden.detach(), weight)
    # The last term is zero. It gives the normaliser its gradient.
    return own - log_normaliser - ((hidden - hidden.detach()) * mean_row).sum(1)


def _log_normaliser(hidden: Tensor, weight: Tensor) -> Tensor:
    rows, words = (GPU_LOGITS // len(weight), len(weight)) if hidden.is_cuda else CPU_TILE
    found = []
    for chunk in hidden.split(rows):
        tops, sums = [], []
        for tile in weight.split(words):
            logits = chunk @ tile.T
            tops.append(logits.amax(1, keepdim=True))
            sums.append(logits.sub_(tops[-1]).exp_().sum(1, keepdim=True))
        found.append((torch.cat(tops, 1) + torch.cat(sums, 1).log()).logsumexp(1))
    return torch.cat(found)


def _softmax_mean(hidden: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """softmax(W h) · W and log Σ exp(W h), for each row h."""
    if hidden.is_cuda:
        return softmax_mean_in_chunks(hidden, weight, GPU_LOGITS // len(weight))
    # This is attention with W for both keys and values. The public function drops the normaliser.
    attend = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    mean_row, log_normaliser = attend(hidden[None, None], weight[None, None], weight[None, None], scale=1.0)
    return mean_row[0, 0], log_normaliser[0, 0]


def softmax_mean_in_chunks(hidden: Tensor, weight: Tensor, rows: int) -> tuple[Tensor, Tensor]:
    means, normalisers = [], []
    for chunk in hidden.split(rows):
        logits = chunk @ weight.T
        normalisers.append(logits.logsumexp(1))
        means.append(logits.sub_(normalisers[-1][:, None]).exp_() @ weight)
    return torch.cat(means), torch.cat(normalisers)
