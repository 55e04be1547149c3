"""Random bits for many models at once, the same on every device and in every stack."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...seeds import derive_seed


def _signed(word: int) -> int:
    return word - (1 << 64)


def _shifted(words: Tensor, bits: int) -> Tensor:
    """A logical shift: torch's carries the sign along."""
    return (words >> bits).bitwise_and_((1 << (64 - bits)) - 1)


def _mixed(words: Tensor) -> Tensor:
    """SplitMix64's output function (Steele, Lea and Flood, 2014), in place."""
    words.bitwise_xor_(_shifted(words, 30)).mul_(_signed(0xBF58476D1CE4E5B9))
    words.bitwise_xor_(_shifted(words, 27)).mul_(_signed(0x94D049BB133111EB))
    return words.bitwise_xor_(_shifted(words, 31))


def random_bits(seeds: Sequence[int], counters: Tensor, *purpose: str | int) -> Tensor:
    """G × n integers in [0, 2⁶³), each fixed by its model's seed, its counter and the purpose.

    `counters` is n or G × n.
    """
    salt = derive_seed(0, *purpose)
    starts = torch.tensor([seed ^ salt for seed in seeds]).to(counters.device, non_blocking=True)
    return _shifted(_mixed(starts[:, None] + counters * _signed(0x9E3779B97F4A7C15)), 1)
