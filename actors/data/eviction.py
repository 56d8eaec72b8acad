"""Which replicas make way for a new one."""

from collections.abc import Iterable
from typing import NamedTuple

from actors.plugin.policy import Policy
from actors.plugin.registry import register


class CachedFile(NamedTuple):
    name: str
    size: int
    arrival: int
    """Its place in the order in which replicas were admitted."""
    last_used: float
    uses: int
    """Jobs and outgoing transfers that have asked for it since it was admitted."""


class EvictionPolicy(Policy):
    kind = "eviction"

    def victims(self, unlocked: Iterable[CachedFile]) -> Iterable[CachedFile]:
        """The replicas that may go, first to go first. `unlocked` yields the least recently used first.

        The element evicts as many as it needs, or none if all of them would not be enough.
        """
        raise NotImplementedError


@register
class LeastRecentlyUsed(EvictionPolicy):
    """The replica that has gone unused for longest."""

    name = "lru"

    def victims(self, unlocked: Iterable[CachedFile]) -> Iterable[CachedFile]:
        return unlocked


@register
class LeastFrequentlyUsed(EvictionPolicy):
    """The replica with fewest uses; among equals, the least recently used."""

    name = "lfu"

    def victims(self, unlocked: Iterable[CachedFile]) -> Iterable[CachedFile]:
        return sorted(unlocked, key=lambda replica: replica.uses)


@register
class FirstInFirstOut(EvictionPolicy):
    """The replica that was admitted first."""

    name = "fifo"

    def victims(self, unlocked: Iterable[CachedFile]) -> Iterable[CachedFile]:
        return sorted(unlocked, key=lambda replica: replica.arrival)


@register
class NoEviction(EvictionPolicy):
    """Nothing is evicted: a full element refuses new replicas."""

    name = "none"

    def victims(self, unlocked: Iterable[CachedFile]) -> Iterable[CachedFile]:
        return ()
