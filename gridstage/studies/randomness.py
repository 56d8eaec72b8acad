"""Finds out whether a run draws random numbers.

A run is the same for every seed up to its first draw. So a run that draws nothing stands for all seeds. That cannot be
told from a scenario's text, since any policy or plug-in may draw from the generator that it is given.
"""

import pickle
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


class RandomnessWatch:
    """This tells whether any watched generator has moved on from the state in which it was first seen."""

    def __init__(self) -> None:
        self._global_states = _global_states()
        self._generators: list[tuple[np.random.Generator, object]] = []
        self._has_drawn = False

    def add(self, generator: np.random.Generator) -> None:
        # A run may make a great many generators, and none need be kept once one has been used.
        self._has_drawn = self._has_drawn or any(_state(each) != first for each, first in self._generators[-1:])
        if not self._has_drawn:
            self._generators.append((generator, _state(generator)))

    def has_drawn(self) -> bool:
        was_used = any(_state(generator) != first for generator, first in self._generators)
        return was_used or _global_states() != self._global_states


@contextmanager
def watching_randomness() -> Iterator[RandomnessWatch]:
    """Watch the generators that `numpy.random.default_rng` makes in the block, which include all streams of a run.

    That function is replaced meanwhile, so this is only for a worker process.
    """
    watch, default_rng = RandomnessWatch(), np.random.default_rng

    def watched_default_rng(seed: Any = None) -> np.random.Generator:
        watch.add(generator := default_rng(seed))
        return generator

    np.random.default_rng = watched_default_rng
    try:
        yield watch
    finally:
        np.random.default_rng = default_rng


def _state(generator: np.random.Generator) -> object:
    """Return a generator's state as a pickle, which also counts the generators that were spawned from it."""
    return pickle.dumps(generator.bit_generator)


def _global_states() -> object:
    """Return the states of the global generators. A plug-in should not draw from them, but it may."""
    return random.getstate(), pickle.dumps(np.random.get_state())
