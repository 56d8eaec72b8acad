"""Named random streams."""

from hashlib import sha256

import numpy as np


def stream(seed: int, name: str) -> np.random.Generator:
    """Return a generator that depends only on the seed and the name, so that no stream's use disturbs another."""
    return np.random.default_rng(int.from_bytes(sha256(f"{seed}/{name}".encode()).digest(), "big"))
