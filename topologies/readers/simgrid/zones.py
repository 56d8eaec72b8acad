"""Routing through nested zones, as SimGrid does it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from actors import Hop

_FAR = 2**29


class NoRoute(ValueError):
    """A zone raises this if it has no route between two of its members."""


class Leg(NamedTuple):
    """A leg is a route between two members of a zone, from a point in the one to a point in the other."""

    start: NetPoint
    hops: tuple[Hop, ...]
    end: NetPoint


@dataclass(eq=False, repr=False)
class NetPoint:
    """A point of the network is a host, a router or a zone."""

    name: str
    parent: Zone | None

    @cached_property
    def lineage(self) -> tuple[NetPoint, ...]:
        """The zones that hold this point, from the outermost inwards, and then the point itself."""
        return (*self.parent.lineage, self) if self.parent else (self,)


@dataclass(eq=False, repr=False)
class Zone(NetPoint):
    """A plain zone has only the routes that it declares."""

    members: list[NetPoint] = field(default_factory=list)
    declared: dict[tuple[NetPoint, NetPoint], Leg] = field(default_factory=dict)

    def legs(self, source: NetPoint, destination: NetPoint) -> list[Leg]:
        if (source, destination) not in self.declared:
            raise self._no_route(source, destination)
        return [self.declared[source, destination]]

    def _no_route(self, source: NetPoint, destination: NetPoint) -> NoRoute:
        return NoRoute(f"the zone {self.name} has no route from {source.name} to {destination.name}")


class ShortestPathZone(Zone):
    """This zone chains its declared routes, for the fewest links."""

    def legs(self, source: NetPoint, destination: NetPoint) -> list[Leg]:
        """Return the declared routes that lead from one member to the other. Raises NoRoute."""
        before = self._predecessors[self._numbers[source]]
        path = [destination]
        while path[-1] is not source:
            previous = before[self._numbers[path[-1]]]
            if previous < 0:
                raise self._no_route(source, destination)
            path.append(self.members[previous])
        return [self.declared[pair] for pair in pairwise(reversed(path))]

    @cached_property
    def _numbers(self) -> dict[NetPoint, int]:
        return {member: number for number, member in enumerate(self.members)}

    @cached_property
    def _predecessors(self) -> np.ndarray:
        """The member before each on its shortest path from each other.

        Floyd-Warshall goes through them in the order of declaration, so that equal paths are decided as in SimGrid.
        """
        size = len(self.members)
        cost, before = np.full((size, size), _FAR, np.int32), np.full((size, size), -1, np.int32)
        neighbours: list[set[int]] = [set() for _ in self.members]
        for (source, destination), leg in self.declared.items():
            one, other = self._numbers[source], self._numbers[destination]
            cost[one, other], before[one, other] = len(leg.hops), one
            neighbours[one].add(other)
            neighbours[other].add(one)
        for middle in range(size):
            if len(neighbours[middle]) > 1:  # no path passes through a leaf
                through = cost[:, middle, None] + cost[middle]
                np.copyto(before, before[middle].copy(), where=through < cost)
                np.minimum(cost, through, out=cost)
        return before


@dataclass(eq=False, repr=False)
class StarZone(Zone):
    """Each host has a link up and one down, to an optional backbone. Routers stand beyond the backbone."""

    host_links: dict[NetPoint, tuple[tuple[Hop, ...], tuple[Hop, ...]]] = field(default_factory=dict)
    backbone: Hop | None = None

    def legs(self, source: NetPoint, destination: NetPoint) -> list[Leg]:
        up, down = self.host_links.get(source, ((), ()))[0], self.host_links.get(destination, ((), ()))[1]
        middle = (self.backbone,) if self.backbone and self.host_links.keys() & {source, destination} else ()
        return [Leg(source, (*up, *middle, *down), destination)]


def route(source: NetPoint, destination: NetPoint) -> tuple[Hop, ...]:
    """Cross the innermost zone that holds both points, and fill in the way to and from each gateway."""
    if source is destination:
        return ()
    one, other = next(pair for pair in zip(source.lineage, destination.lineage, strict=False) if pair[0] is not pair[1])
    assert one.parent is not None
    hops: list[Hop] = []
    for leg in one.parent.legs(one, other):
        hops += route(source, leg.start) + leg.hops
        source = leg.end
    return (*hops, *route(source, destination))
