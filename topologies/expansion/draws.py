"""Random values for generators. Every purpose has its own stream, so changing one leaves the others as they were."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, cycle, islice
from typing import Any, TypeVar

import numpy as np

from actors.platform.memo import Memo
from actors.plugin.distributions import Distribution
from director import stream
from topologies.schema.workload import Pick

T = TypeVar("T")
_PATIENCE = 50
_SHARED_PICKS = 300_000


class Draws:
    """This draws the random values of one subject, such as a series of jobs, from a stream for each purpose."""

    def __init__(self, seed: int, subject: str) -> None:
        self._seed = seed
        self._subject = subject

    def within(self, subject: str) -> "Draws":
        return Draws(self._seed, f"{self._subject}/{subject}")

    def stream(self, purpose: str) -> np.random.Generator:
        return stream(self._seed, f"{self._subject}/{purpose}")

    def values(self, purpose: str, value: Any, count: int) -> list[Any]:
        """Return `count` draws if the value is a distribution, and else the value `count` times."""
        if not isinstance(value, Distribution):
            return [value] * count
        sample = value.sample(self.stream(purpose), count)
        drawn: list[Any] = (sample.astype(np.int64) if value.quantity.whole else sample).tolist()
        return drawn

    def picks(self, purpose: str, pick: Pick, among: Sequence[T], sizes: Sequence[int]) -> list[tuple[T, ...]]:
        """Return for each size that many different items, each drawn by popularity from those not yet taken.

        Raises ValueError if there are too few.
        """
        if max(sizes, default=0) > len(among):
            raise ValueError(f"{purpose} asks for {max(sizes)} different ones among only {len(among)}")
        is_single = set(sizes) == {1}
        if pick.popularity == "in-turn":
            turns = cycle(range(len(among)))
            return _items(
                among, zip(islice(turns, len(sizes))) if is_single else (tuple(islice(turns, n)) for n in sizes)
            )
        random = self.stream(purpose)
        log_weights = log_weights_of(pick, len(among))[:: -1 if pick.popularity == "recent" else 1]
        draws = chain.from_iterable(_independent_draws(log_weights, random))
        if is_single:
            return _items(among, zip(islice(draws, len(sizes))))
        return _items(among, (_distinct(size, draws, log_weights, random) for size in sizes))


def _items(among: Sequence[T], picks: Iterable[tuple[int, ...]]) -> list[tuple[T, ...]]:
    """Turn positions into items. Equal picks become one object, which saves much with a million of them."""
    items = Memo[tuple[int, ...], tuple[T, ...]](
        lambda positions: tuple([among[each] for each in positions]), most=_SHARED_PICKS
    )
    return list(map(items.__getitem__, picks))


def log_weights_of(pick: Pick, count: int) -> np.ndarray:
    """Return the logarithm of each rank's weight, the most popular first."""
    ranks = np.arange(count)
    if pick.popularity in ("zipf", "recent"):
        return np.asarray(-(1.0 if pick.exponent is None else pick.exponent) * np.log(ranks + 1.0))
    return np.asarray(ranks * np.log1p(-(pick.p or 0.0)))


def _independent_draws(log_weights: np.ndarray, random: np.random.Generator) -> Iterator[list[int]]:
    totals = np.exp(log_weights).cumsum()
    while True:
        yield np.searchsorted(totals, random.random(1024) * totals[-1]).tolist()


def _distinct(size: int, draws: Iterator[int], log_weights: np.ndarray, random: np.random.Generator) -> tuple[int, ...]:
    taken: dict[int, None] = {}
    for index in islice(draws, size + _PATIENCE if size else 0):
        taken[index] = None
        if len(taken) == size:
            break
    if len(taken) < size:
        # The popular ones keep coming up. Ranking with Gumbel noise draws the rest by the same law, at once.
        keys = log_weights + random.gumbel(size=len(log_weights))
        keys[list(taken)] = -np.inf
        taken |= dict.fromkeys(np.argsort(-keys)[: size - len(taken)].tolist())
    return tuple(taken)
