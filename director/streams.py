"""Named random streams."""

from hashlib import sha256

import numpy as np


def stream(seed: int, name: str) -> np.random.Generator:
    """A generator that depends on the seed and the name alone, so no stream's use disturbs another."""
    return np.random.default_rng(int.from_bytes(sha256(f"{seed}/{name}".encode()).digest(), "big"))
