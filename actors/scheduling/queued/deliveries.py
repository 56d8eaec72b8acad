"""How long a broker expects a job's inputs to take, given the bytes that it has itself sent over each link."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import filterfalse

import numpy as np
from msgspec import Struct

from actors.failures.suspects import Suspects
from actors.platform.fitting import Column
from actors.platform.grid import Platform
from actors.platform.staging_routes import StagingPath
from tokens import DataFile, Locations


class StagingEstimate(Struct, frozen=True, gc=False):
    """This has the seconds that it would take to bring a job's inputs to each element."""

    idle: Column
    """The time over idle links."""
    queueing: Column
    """The time that is added by the bytes that the broker has already sent over those links."""
    loaded: Column
    """The sum of both or, if that is longer, the wait for files that are on their way for other jobs."""


class _FilesOnTheirWay:
    """This has the files that the broker has sent towards each site's cache, and that the catalog may not list yet."""

    def __init__(self) -> None:
        self.arrivals: dict[str, dict[str, float]] = {}
        """The expected arrivals, by file and then by site."""
        self._by_arrival: list[tuple[float, str, str, int]] = []
        self._bytes: defaultdict[str, int] = defaultdict(int)

    def add(self, file: DataFile, site: str, room: int, arrival: float, now: float) -> None:
        """Forget the files that have arrived, and add this one if the cache has `room` for it beside the others.

        A file for which there is no room goes to scratch space, and serves no other job.
        """
        while self._by_arrival and self._by_arrival[0][0] <= now:
            _, name, there, size = heappop(self._by_arrival)
            self._bytes[there] -= size
            del self.arrivals[name][there]
            if not self.arrivals[name]:
                del self.arrivals[name]
        if self._bytes[site] + file.size <= room:
            self._bytes[site] += file.size
            self.arrivals.setdefault(file.name, {})[site] = arrival
            heappush(self._by_arrival, (arrival, file.name, site, file.size))


class Deliveries:
    """This estimates how long inputs take to each element, and counts the bytes that the broker's jobs will fetch.

    Each link is taken to carry those files one after another, at the bandwidth that it has when idle.
    """

    def __init__(self, grid: Platform, suspects: Suspects) -> None:
        self._grid = grid
        self._suspects = suspects
        self._routes = routes = grid.staging_routes
        self._inputs = grid.input_paths
        self._elements = grid.fitting.elements
        self._clear_at = array("d", bytes(8 * len(routes.hop_paces)))
        """When each hop is expected to have carried all that it was given."""
        self._clear_at_column = np.frombuffer(self._clear_at)
        self._hop_paces = np.array(routes.hop_paces)
        self._all_clear_at = 0.0
        self._on_way = _FilesOnTheirWay()
        self._cache_sizes = np.array(routes.cache_sizes, dtype=float).clip(0.0)
        self._zeros = np.zeros(len(self._elements))
        self._wanted: dict[str, None] = {}
        """Every file that a dispatched job has read."""
        self._wanted_bytes = self._requests = 0

    def bytes_at_hand(self, files: Sequence[DataFile], locations: Sequence[Locations]) -> Column:
        """Return how many bytes of these files each element's site has."""
        total = None
        for index, file in enumerate(files):
            own = self._inputs.at_hand[
                file.size, self._trusted(locations[index]) if self._suspects else locations[index]
            ]
            total = own if total is None else total + own
        return self._zeros if total is None else total

    def estimate(self, files: Sequence[DataFile], locations: Sequence[Locations], now: float) -> StagingEstimate:
        """Work out how long the files would take to each of the grid's elements."""
        latency = sending = queueing = self._zeros
        joining: dict[int, float] = {}
        backlog = self._clear_at_column - now if self._all_clear_at > now else None
        for index, file in enumerate(files):
            paths = self._inputs.to_all[
                file.size, self._trusted(locations[index]) if self._suspects else locations[index]
            ]
            own, behind = paths.sending, self._zeros
            if backlog is not None:
                behind = np.maximum.reduce((backlog + file.size * self._hop_paces)[paths.hops], axis=1) - own
            for site, arrival in self._on_way.arrivals.get(file.name, {}).items():
                if arrival > now:
                    own, behind = own.copy(), behind.copy()
                    for position in self._grid.fitting.at_site[site]:
                        own[position] = behind[position] = 0.0
                        joining[position] = max(joining.get(position, 0.0), arrival - now)
            latency, sending = (np.maximum(latency, paths.latency), sending + own) if index else (paths.latency, own)
            queueing = queueing if backlog is None else np.maximum(queueing, behind)
        idle = latency + sending
        loaded = idle + queueing
        for position, seconds in joining.items():
            loaded[position] = max(loaded[position], seconds)
        return StagingEstimate(idle, queueing, loaded)

    def reuse(self) -> Column:
        """Return for each element the chance that a file fetched for it is read again while its site still has it."""
        repeats = 1 - len(self._wanted) / self._requests if self._requests else 0.0
        kept: Column = np.minimum(self._cache_sizes / max(self._wanted_bytes, 1), 1.0)
        return repeats * kept

    def count(
        self,
        files: Sequence[DataFile],
        locations: Sequence[Locations],
        position: int,
        now: float,
        is_kept: bool = True,
    ) -> tuple[float, float]:
        """Count the inputs of a job that was sent to an element. Return their `idle` and `loaded` times to there."""
        latency = sending = due = 0.0
        site = self._elements[position].site
        stores = self._grid.stores_at[site]
        self._requests += len(files)
        for index, file in enumerate(files):
            where = self._trusted(locations[index]) if self._suspects else locations[index]
            if file.name not in self._wanted:
                self._wanted[file.name], self._wanted_bytes = None, self._wanted_bytes + file.size
            is_there = not stores.isdisjoint(where.masters + where.replicas)
            if is_there and not self._inputs.has_inner_links:
                continue
            if not is_there and (arrival := self._on_way.arrivals.get(file.name, {}).get(site, 0.0)) > now:
                due = max(due, arrival - now)
                continue
            path = self._inputs.to_one(file.size, where, position, is_there)
            latency, sending = max(latency, path.latency), sending + file.size * path.pace
            arrival = self._send(file.size, path, now)
            due = max(due, arrival - now, latency + sending)
            if not is_there and is_kept:
                self._on_way.add(file, site, self._routes.cache_sizes[position], arrival, now)
        return latency + sending, due

    def _send(self, size: int, path: StagingPath, now: float) -> float:
        """Queue that many bytes on each hop of a path, and return when they are expected to arrive."""
        clear_at, paces, sent = self._clear_at, self._routes.hop_paces, now + size * path.pace
        for hop in path.hops:
            clear_at[hop] = time = (clear_at[hop] if clear_at[hop] > now else now) + size * paces[hop]
            sent = time if time > sent else sent
        self._all_clear_at = max(self._all_clear_at, sent)
        return sent + path.latency

    def _trusted(self, where: Locations) -> Locations:
        """Leave out the holders that are suspected, unless no master would be left to go by."""
        if self._suspects.keys().isdisjoint(where.masters + where.replicas):
            return where
        masters, replicas = (
            tuple(filterfalse(self._suspects.__contains__, each)) for each in (where.masters, where.replicas)
        )
        return Locations(masters, replicas) if masters or (replicas and self._grid.rules.source != "master") else where
