"""Independent random streams, each named by what it is for."""

import hashlib

import numpy as np


def derive_seed(seed: int, *purpose: str | int) -> int:
    """A 63-bit seed that depends on `seed` and `purpose` alone, on any machine."""
    text = "/".join(str(part) for part in (seed, *purpose))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big") >> 1


def generator(seed: int, *purpose: str | int) -> np.random.Generator:
    """The stream for one purpose, such as `generator(seed, "membership", block)`."""
    return np.random.default_rng(derive_seed(seed, *purpose))
