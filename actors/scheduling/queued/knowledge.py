"""All that a broker knows about the compute elements, in arrays with an entry for each."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from actors.failures.suspects import Suspects
from actors.platform.grid import Grid
from actors.scheduling.queued.forecast import Forecast
from tokens import Address, ComputeStatus, DataFile, Endpoint, Job, Locations, Notice

Column: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.intp]


_REMEMBERED = 2048


class Knowledge:
    def __init__(self, grid: Grid, suspects: Suspects) -> None:
        self.suspects = suspects
        self._impaired: dict[int, frozenset[int]] = {}
        self._status_times: dict[Address, float] = {}
        self.elements = list(grid.compute.values())
        self.load = np.zeros(len(self.elements))
        self.notices: dict[tuple[type[Notice], str], Notice] = {}
        self._grid = grid
        self._position = {element.address: position for position, element in enumerate(self.elements)}
        self._at_site: dict[str, list[int]] = {site: [] for site in grid.sites}
        for position, element in enumerate(self.elements):
            self._at_site[element.site].append(position)
        self._forecasts = [Forecast(element.cores, grid.rules.information_period) for element in self.elements]
        self._unreported_at: dict[str, int] = {}
        self._ready: dict[int, tuple[Column, Column]] = {}
        self._paths: dict[Address, tuple[Column, Column]] = {}
        self._beside = {address: self._at_site[each.site] for address, each in grid.storage.items()}
        self._nothing = np.zeros(len(self.elements))
        self._able = lru_cache(_REMEMBERED)(self._find_able)
        self._candidates = lru_cache(_REMEMBERED)(self._find_candidates)
        self._holding = lru_cache(_REMEMBERED)(self._find_holding)
        self._fetching = lru_cache(_REMEMBERED)(self._find_fetching)

    def learn(self, status: ComputeStatus, broker: Address, now: float) -> None:
        if status.time < self._status_times.get(status.element, 0.0):
            return
        self._status_times[status.element] = status.time
        position = self._position[status.element]
        self.suspects.hear(status.element, status.time)
        if status.workers_down != self._impaired.pop(position, frozenset()):
            self._candidates.cache_clear()
        if status.workers_down:
            self._impaired[position] = status.workers_down
        for job in self._forecasts[position].update(status, dict(status.received).get(broker, 0), now):
            self._unreported_at.pop(job, None)
        self._changed(position)

    def count_dispatch(self, job: Job, position: int, now: float, duration: float, number: int) -> None:
        self._forecasts[position].add(now, duration, job.cores, number, job.name)
        self._unreported_at[job.name] = position
        self._changed(position)

    def forget_dispatch(self, job: str) -> None:
        if (position := self._unreported_at.pop(job, None)) is not None:
            self._forecasts[position].forget(job)
            self._changed(position)

    def able(self, job: Job) -> list[tuple[Positions, Column]]:
        """The elements that could ever run the job, with its speed on each: for each of its user's VOs that has any."""
        return self._able(job.cores, job.memory, job.site, _sites_of(job), job.user)

    def candidates(self, job: Job) -> tuple[Positions, Column]:
        """Those that are believed to be up, in the first VO that has any."""
        return self._candidates(tuple(self.suspects), job.cores, job.memory, job.site, _sites_of(job), job.user)

    def ready_at(self, cores: int, now: float) -> Column:
        """When each element is expected to have that many cores for a new job."""
        if cores not in self._ready:
            self._ready[cores] = np.zeros(len(self.elements)), np.full(len(self.elements), -1.0)
        ready, good_until = self._ready[cores]
        for position in (good_until < now).nonzero()[0].tolist():
            ready[position], good_until[position] = self._forecasts[position].ready_at(cores, now)
        return ready

    def holding(self, locations: Locations) -> Column:
        """1 for each element whose site has the file, and else 0."""
        return self._holding(self._trusted(locations))

    def staging(self, files: tuple[DataFile, ...], locations: tuple[Locations, ...]) -> Column:
        """The time to bring each element the files that its site lacks, one after another over idle links."""
        latency = sending = self._nothing
        for file, where in zip(files, locations, strict=True):
            sources = where.masters[:1] if self._grid.rules.source == "master" else where.masters + where.replicas
            delay, bandwidth = self._fetching(sources, self._trusted(where))
            latency = delay if latency is self._nothing else np.maximum(latency, delay)
            sending = file.size / bandwidth if sending is self._nothing else sending + file.size / bandwidth
        return latency + sending

    def _trusted(self, locations: Locations) -> tuple[Address, ...]:
        holders = locations.masters + locations.replicas
        return tuple(filterfalse(self.suspects.__contains__, holders)) if self.suspects else holders

    def _find_holding(self, holders: tuple[Address, ...]) -> Column:
        holding = np.zeros(len(self.elements))
        holding.put([position for each in holders for position in self._beside[each]], 1.0)
        return holding

    def _find_fetching(self, sources: tuple[Address, ...], holders: tuple[Address, ...]) -> tuple[Column, Column]:
        """As `_path_from`, but where the site has the file there is no latency and no limit."""
        (latency, bandwidth), has_it = self._path_from(sources), self._holding(holders) > 0
        return np.where(has_it, 0.0, latency), np.where(has_it, np.inf, bandwidth)

    def _path_from(self, holders: tuple[Address, ...]) -> tuple[Column, Column]:
        """For each element, the latency and bandwidth from the source that `Grid.sources` puts first."""
        if len(holders) == 1:
            latency, bandwidth = self._paths_from(holders[0])[0]
        else:
            paths, distances = (np.array(each) for each in zip(*map(self._paths_from, holders), strict=True))
            nearest = np.lexsort(distances.transpose(1, 2, 0)[::-1])[:, 0]
            latency, bandwidth = paths[nearest, :, np.arange(len(self.elements))].T
        return latency, bandwidth

    def _paths_from(self, source: Address) -> tuple[Column, Column]:
        """Rows of latency and bandwidth to each element, and rows of the three parts of its site's distance."""
        if source not in self._paths:
            topology, start = self._grid.topology, Endpoint(self._grid.storage[source].site, source)
            routes = [topology.route(start, Endpoint(each.site, each.address, 0)) for each in self.elements]
            distances = [topology.between(start.site, each.site).distance for each in self.elements]
            paths = np.array([(route.latency, route.bandwidth) for route in routes])
            self._paths[source] = paths.T, np.array(distances, dtype=float).T
        return self._paths[source]

    def _find_able(
        self, cores: int, memory: int, site: str | None, sites: tuple[str, ...] | None, user: str | None
    ) -> list[tuple[Positions, Column]]:
        vos: Sequence[str | None] = self._grid.user_vos.get(user or "") or [None]
        if site is not None:
            sites, vos = (site,) if sites is None or site in sites else (), [None]
        return [able for vo in vos if len((able := self._able_in(vo, cores, memory, sites))[0])]

    def _find_candidates(self, _suspects: object, cores: int, memory: int, *rest: Any) -> tuple[Positions, Column]:
        for positions, speeds in self._able(cores, memory, *rest):
            if self.suspects or self._impaired:
                speeds = speeds.copy()
                for index, position in enumerate(positions.tolist()):
                    if self.elements[position].address in self.suspects:
                        speeds[index] = 0.0
                    elif position in self._impaired:
                        speeds[index] = self.elements[position].speed_for(cores, memory, self._impaired[position])
                positions, speeds = _with_speed(positions, speeds)
            if len(positions):
                return positions, speeds
        return np.empty(0, np.intp), np.empty(0)

    def _able_in(
        self, vo: str | None, cores: int, memory: int, sites: tuple[str, ...] | None
    ) -> tuple[Positions, Column]:
        considered: Sequence[int] = (
            range(len(self.elements)) if sites is None else sorted(i for s in sites for i in self._at_site[s])
        )
        considered = [each for each in considered if vo in (None, self._grid.vos[self.elements[each].site])]
        speeds = np.array([self.elements[position].speed_for(cores, memory) for position in considered])
        return _with_speed(np.array(considered, dtype=np.intp), speeds)

    def _changed(self, position: int) -> None:
        for _, good_until in self._ready.values():
            good_until[position] = -1.0
        self.load[position] = self._forecasts[position].demand / self._forecasts[position].cores


def _sites_of(job: Job) -> tuple[str, ...] | None:
    return tuple(site for site, _ in job.site_runtimes) if job.site_runtimes else None


def _with_speed(positions: Positions, speeds: Column) -> tuple[Positions, Column]:
    """Read-only, since policies get the remembered arrays themselves."""
    able = positions[speeds > 0], speeds[speeds > 0]
    for array in able:
        array.flags.writeable = False
    return able
