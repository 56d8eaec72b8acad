"""Which replicas make way for a new one."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from actors.plugin.policy import Policy
from actors.plugin.registry import register
from tokens import NO_TAGS, Tags


class CachedFile(NamedTuple):
    """This describes a replica in a storage element's cache: its `name`, its `size` in bytes, and its use."""

    name: str
    size: int
    arrival: int
    """This number is higher for a replica that was admitted later."""
    last_used: float
    uses: int
    """How many jobs and outgoing transfers have asked for it since it was admitted."""
    tags: Tags = NO_TAGS


class EvictionPolicy(Policy):
    """An eviction policy says which replicas make way for a new one. Define `victims` or, more simply, `rank`."""

    kind = "eviction"
    rank: Callable[[CachedFile], Any] | None = None
    """Optionally, a function that gives a replica's place in the order of eviction, lowest first.

    It is asked again only when the replica has been used, so it is far quicker than sorting in `victims`.
    """

    def victims(self, unlocked: Iterable[CachedFile]) -> Iterable[CachedFile]:
        """Return the replicas that may go, in order. `unlocked` comes by `rank`, and then least recently used first.

        The element evicts as many as it needs, or none if all of them would not be enough.
        """
        return unlocked


@register
class LeastRecentlyUsed(EvictionPolicy):
    """Evicts the replica that has gone unused for longest."""

    name = "lru"


@register
class LeastFrequentlyUsed(EvictionPolicy):
    """Evicts the replica with the fewest uses and, among equals, the least recently used."""

    name = "lfu"
    rank = attrgetter("uses")


@register
class FirstInFirstOut(EvictionPolicy):
    """Evicts the replica that was admitted first."""

    name = "fifo"
    rank = attrgetter("arrival")


@register
class LargestFirst(EvictionPolicy):
    """Evicts the largest replica and, among equals, the least recently used."""

    name = "size"
    rank = staticmethod(lambda file: -file.size)


@register
class GreedyDualSizeFrequency(EvictionPolicy):
    """Evicts the replica with the fewest uses for its size, but gives those that were used lately a head start."""

    name = "gdsf"

    def __init__(self, settings: Any, random: np.random.Generator) -> None:
        super().__init__(settings, random)
        self._head_start = 0.0
        """The worth of the last replica to be evicted."""
        self._worths: dict[str, tuple[tuple[int, int], float]] = {}
        self.rank = self._worth

    def victims(self, unlocked: Iterable[CachedFile]) -> Iterable[CachedFile]:
        for file in unlocked:
            self._head_start = max(self._head_start, self._worth(file))
            yield file

    def _worth(self, file: CachedFile) -> float:
        """Return a replica's worth, which is worked out anew only when the replica has been used again."""
        use = file.arrival, file.uses
        if file.name not in self._worths or self._worths[file.name][0] != use:
            self._worths[file.name] = use, self._head_start + file.uses / max(file.size, 1)
        return self._worths[file.name][1]


@register
class NoEviction(EvictionPolicy):
    """Evicts nothing, so a full element refuses new replicas."""

    name = "none"

    def victims(self, unlocked: Iterable[CachedFile]) -> Iterable[CachedFile]:
        return ()
