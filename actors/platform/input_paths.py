"""The way that a file would take to each compute element, given where its copies are."""

from collections.abc import Mapping
from itertools import chain

import numpy as np
from msgspec import Struct

from actors.platform.fitting import Column, Fitting, Positions
from actors.platform.hardware import StorageSpec
from actors.platform.memo import Memo
from actors.platform.staging_routes import StagingPath, StagingRoutes, quickest_of
from tokens import Address, Locations

_REMEMBERED = 2048


class FilePaths(Struct, frozen=True, gc=False):
    """These are the paths of one file, with a row for each compute element."""

    latency: Column
    sending: Column
    """The seconds that its bytes take if the links are idle."""
    hops: Positions


class InputPaths:
    """This chooses among the holders of a file as a site would. It knows only the platform, so all brokers share it."""

    def __init__(
        self,
        routes: StagingRoutes,
        fitting: Fitting,
        storage: Mapping[Address, StorageSpec],
        reads_through: Mapping[str, str],
        *,
        masters_only: bool,
    ) -> None:
        self._routes = routes
        self._elements = fitting.elements
        self._storage = storage
        self._masters_only = masters_only
        self.has_inner_links = any(each.has_links for each in storage.values()) or any(
            each.has_links for each in self._elements
        )
        """Whether even an input that its site has may take time to reach a worker."""
        self._caches = {position: cache for site, cache in reads_through.items() for position in fitting.at_site[site]}
        """For each element that reads through another site's cache, that site."""
        self._beside = {address: fitting.at_site[each.site] for address, each in storage.items()}
        """For each storage element, the positions of the compute elements at its site."""
        self.at_hand = Memo(self._find_at_hand, routes.remembered)
        """For a file's size and its locations, this has that size for each element whose site has it, and else 0."""
        self.to_all = Memo(self._find_paths, routes.remembered)
        """For a file's size and its locations, this has its paths to all the elements."""
        self._quickest_of_several = Memo(self._find_quickest, _REMEMBERED)

    def to_one(self, size: int, where: Locations, position: int, is_there: bool) -> StagingPath:
        """Return a file's path to one element. `is_there` says whether the element's site has a copy."""
        sources = self._sources(where, self._elements[position].site if is_there else None)
        if not is_there and position in self._caches:
            sources = self._sources(where, self._caches[position]) or sources
        return self._quickest(size, sources, position)

    def _sources(self, where: Locations, site: str | None) -> tuple[Address, ...]:
        """Return the holders at a site or, without a site, those that may be asked by one which lacks the file."""
        if site is not None:
            return tuple([each for each in where.masters + where.replicas if self._storage[each].site == site])
        return where.masters if self._masters_only else where.masters + where.replicas

    def _find_at_hand(self, key: tuple[int, Locations]) -> Column:
        size, where = key
        column = np.zeros(len(self._elements))
        column.put(list(chain.from_iterable(map(self._beside.__getitem__, where.masters + where.replicas))), size)
        return column

    def _quickest(self, size: int, sources: tuple[Address, ...], position: int) -> StagingPath:
        if len(sources) == 1:
            return self._routes.to_one[sources[0], position]
        return self._quickest_of_several[size, sources, position]

    def _find_quickest(self, key: tuple[int, tuple[Address, ...], int]) -> StagingPath:
        size, sources, position = key
        paths = [self._routes.to_one[source, position] for source in sources]
        return min(paths, key=lambda path: path.latency + size * path.pace)

    def _find_paths(self, key: tuple[int, Locations]) -> FilePaths:
        """Find a file's path to each element, from its site's own copy, or else from the quickest source."""
        size, where = key
        is_remote = self._find_at_hand((1, where)) == 0
        best = quickest_of([self._routes.to_all[source] for source in self._sources(where, None)], size, is_remote)
        nearby = {position: cache for position, cache in self._caches.items() if is_remote[position]}
        if self.has_inner_links:
            nearby |= {position: self._elements[position].site for position in (~is_remote).nonzero()[0].tolist()}
        for position, site in nearby.items():
            if not (sources := self._sources(where, site)):
                continue
            path = self._quickest(size, sources, position)
            missing = max(len(path.hops) - best.hops.shape[1], 0)
            best = best._replace(hops=np.pad(best.hops, ((0, 0), (0, missing)))) if missing else best
            best.hops[position] = 0
            best.latency[position], best.pace[position] = path.latency, path.pace
            best.hops[position, : len(path.hops)] = path.hops
        return FilePaths(best.latency, size * best.pace, best.hops)
