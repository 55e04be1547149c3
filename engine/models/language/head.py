"""A token's log-probability under a frozen output layer, without a table of all the logits.

On a small model this layer is most of the work. As its weights W are frozen, the gradient of
log softmax(W h)[token] in h is W[token] − softmax(W h) · W, so no logit is kept for the backward pass.
"""

import torch
from torch import Tensor

CPU_LOGITS, GPU_LOGITS = 2**19, 2**27
"""Held at a time."""


def log_probabilities(hidden: Tensor, weight: Tensor, tokens: Tensor) -> Tensor:
    """N values in float32, from N × D last hidden states and the V × D float32 `weight`."""
    hidden = hidden.float()
    mean_row, log_normaliser = _softmax_mean(hidden.detach(), weight, hidden.requires_grad)
    # The last term is zero. It gives the normaliser its gradient.
    return (hidden * weight[tokens]).sum(1) - log_normaliser - ((hidden - hidden.detach()) * mean_row).sum(1)


def _softmax_mean(hidden: Tensor, weight: Tensor, with_mean: bool) -> tuple[Tensor, Tensor]:
    """softmax(W h) · W, or else 0, and log Σ exp(W h), for each row h. It takes some words at a time."""
    top = hidden.new_full((len(hidden), 1), -torch.inf)
    total, rows = torch.zeros_like(top), torch.zeros_like(hidden)
    for tile in weight.split(max(1, (GPU_LOGITS if hidden.is_cuda else CPU_LOGITS) // len(hidden))):
        logits = _linear(hidden, tile)
        former, top = top, torch.maximum(top, logits.amax(1, keepdim=True))
        shrink, terms = (former - top).exp_(), logits.sub_(top).exp_()
        total.mul_(shrink).add_(terms.sum(1, keepdim=True))
        if with_mean:
            rows.mul_(shrink).add_(_linear(terms, tile.T))
    return rows / total, (top + total.log())[:, 0]


def _linear(inputs: Tensor, weight: Tensor) -> Tensor:
    """`inputs @ weight.T`. On AMD's processors oneDNN is twice as fast as MKL, which torch would use."""
    if inputs.is_cuda or not torch.backends.mkldnn.is_available():
        return inputs @ weight.T
    product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, None, "none", [], "")
    return product
