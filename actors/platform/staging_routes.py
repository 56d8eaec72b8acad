"""The way of an input from a storage element to each compute element, in the form that estimates need."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from actors.platform.fitting import Column
from actors.platform.hardware import ComputeSpec, StorageSpec
from actors.platform.links import Hop
from actors.platform.memo import Memo
from actors.platform.topology import Topology
from tokens import Address, Endpoint

_LOCAL_HOPS = 2
"""A row has room at least for a storage element's link and a backbone."""


class Way(NamedTuple):
    """Through the site's cache if it has one, and on to the element's fastest worker."""

    latency: float
    pace: float
    """Seconds a byte."""
    hops: tuple[int, ...]
    """The numbers of the hops on it that other transfers share."""


class Ways(NamedTuple):
    """The same as columns, with a row for each compute element. Rows of hops are filled up with 0."""

    latency: Column
    pace: Column
    hops: NDArray[np.intp]

    def where_quicker(self, other: "Ways", size: int) -> "Ways":
        """For each element, the one of the two that would deliver that many bytes first."""
        rows = other.latency + size * other.pace < self.latency + size * self.pace
        hops = np.zeros((len(rows), max(self.hops.shape[1], other.hops.shape[1])), dtype=np.intp)
        hops[~rows, : self.hops.shape[1]], hops[rows, : other.hops.shape[1]] = self.hops[~rows], other.hops[rows]
        return Ways(np.where(rows, other.latency, self.latency), np.where(rows, other.pace, self.pace), hops)


class StagingRoutes:
    def __init__(
        self,
        topology: Topology,
        elements: Sequence[ComputeSpec],
        storage: Mapping[Address, StorageSpec],
        caches: Mapping[str, StorageSpec],
        prefetches: bool,
    ) -> None:
        """`caches` has the largest storage element of each site that keeps what its jobs fetch."""
        self._topology = topology
        self._elements = elements
        self._storage = storage
        self._caches = caches
        links = [*topology.links, *(link for element in topology.inside.values() for link in element.links(None))]
        hops = dict.fromkeys(link.hop(way) for link in links if link.sharing != "none" for way in (True, False))
        self._numbers: dict[Hop, int] = {hop: number for number, hop in enumerate(hops, 1)}
        self.hop_paces = [0.0, *(1 / hop.link.idle_bandwidth for hop in hops)]
        """Seconds a byte on each hop, by its number."""
        self.cache_sizes = [caches[each.site].capacity if each.site in caches else -1 for each in elements]
        """For each compute element, the largest file that its site could keep."""
        self.prefetches = [prefetches and size > 0 for size in self.cache_sizes]
        """For each compute element, whether inputs come while their job queues."""
        self.to_one = Memo(self._find_way)
        """By holder and position."""
        self.to_all = Memo(self._find_ways, 2**22 // (len(elements) + 1))
        """By holder."""

    def _find_way(self, key: tuple[Address, int]) -> Way:
        holder, element = self._storage[key[0]], self._elements[key[1]]
        source, cache = Endpoint(holder.site, holder.address), self._caches.get(element.site)
        if cache is None or not cache.capacity or holder.site == element.site:
            legs = [self._topology.route(source, element.reader)]
        else:
            middle = Endpoint(cache.site, cache.address)
            legs = [self._topology.route(source, middle), self._topology.route(middle, element.reader)]
        return Way(
            sum([leg.latency for leg in legs]),
            sum([1 / leg.bandwidth for leg in legs]),
            tuple([self._numbers[hop] for leg in legs for hop in leg.hops if hop in self._numbers]),
        )

    def _find_ways(self, holder: Address) -> Ways:
        ways = [self._find_way((holder, position)) for position in range(len(self._elements))]
        hops = np.zeros((len(ways), max([_LOCAL_HOPS, *(len(way.hops) for way in ways)])), dtype=np.intp)
        for row, way in zip(hops, ways, strict=True):
            row[: len(way.hops)] = way.hops
        return Ways(np.array([way.latency for way in ways]), np.array([way.pace for way in ways]), hops)
