"""Name random streams by purpose, so that adding a method or a worker changes no other row."""

import hashlib

import numpy as np


def derive(seed: int, *purpose: object) -> int:
    """Make a 31-bit seed that depends only on `seed` and the purpose."""
    digest = hashlib.sha256("/".join(map(str, (seed, *purpose))).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1


def stream(seed: int, *purpose: object) -> np.random.Generator:
    return np.random.default_rng(derive(seed, *purpose))
