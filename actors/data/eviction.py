"""Which replicas make way for a new one."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from actors.plugin.policy import Policy
from actors.plugin.registry import register
from tokens import NO_TAGS, Tags


class CachedFile(NamedTuple):
    """A replica in a storage element's cache, with its `name`, its `size` in bytes, and how it has been used."""

    name: str
    size: int
    arrival: int
    """Higher for a replica that was admitted later."""
    last_used: float
    uses: int
    """Jobs and outgoing transfers that have asked for it since it was admitted."""
    tags: Tags = NO_TAGS


class EvictionPolicy(Policy):
    """Says which replicas make way for a new one. Define `victims` or, if one key orders them, `rank`."""

    kind = "eviction"
    rank: Callable[[CachedFile], Any] | None = None
    """Optionally, a function that gives a replica's place in the order of eviction, lowest first.

    It is asked again only when the replica has been used, so it is far quicker than sorting in `victims`.
    """

    def victims(self, unlocked: Iterable[CachedFile]) -> Iterable[CachedFile]:
        """The replicas that may go, first to go first. `unlocked` comes by `rank`, and then least recently used first.

        The element evicts as many as it needs, or none if all of them would not be enough.
        """
        return unlocked


@register
class LeastRecentlyUsed(EvictionPolicy):
    """The replica that has gone unused for longest."""

    name = "lru"


@register
class LeastFrequentlyUsed(EvictionPolicy):
    """The replica with fewest uses; among equals, the least recently used."""

    name = "lfu"
    rank = attrgetter("uses")


@register
class FirstInFirstOut(EvictionPolicy):
    """The replica that was admitted first."""

    name = "fifo"
    rank = attrgetter("arrival")


@register
class LargestFirst(EvictionPolicy):
    """The largest replica; among equals, the least recently used."""

    name = "size"
    rank = staticmethod(lambda file: -file.size)


@register
class GreedyDualSizeFrequency(EvictionPolicy):
    """The replica with the fewest uses for its size, where those that were used lately have a head start."""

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
        """It is worked out anew only when the replica has been used again."""
        use = file.arrival, file.uses
        if file.name not in self._worths or self._worths[file.name][0] != use:
            self._worths[file.name] = use, self._head_start + file.uses / max(file.size, 1)
        return self._worths[file.name][1]


@register
class NoEviction(EvictionPolicy):
    """Nothing is evicted: a full element refuses new replicas."""

    name = "none"

    def victims(self, unlocked: Iterable[CachedFile]) -> Iterable[CachedFile]:
        return ()
