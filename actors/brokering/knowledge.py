"""All that a broker knows about the compute elements, in arrays with an entry for each."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from actors.brokering.forecast import Forecast
from actors.failures.suspects import Suspects
from actors.grid import Grid
from tokens import Address, ComputeStatus, DataFile, Endpoint, Job, Locations, Notice

Column: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.intp]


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
        self._ready: dict[int, tuple[Column, Column]] = {}
        self._paths: dict[Address, tuple[Column, Column]] = {}
        self._able = lru_cache(maxsize=4096)(self._find_able)

    def learn(self, status: ComputeStatus, broker: Address, now: float) -> None:
        if status.time < self._status_times.get(status.element, 0.0):
            return
        self._status_times[status.element] = status.time
        position = self._position[status.element]
        self.suspects.hear(status.element, status.time)
        self._impaired.pop(position, None)
        if status.workers_down:
            self._impaired[position] = status.workers_down
        self._forecasts[position].update(status, dict(status.received).get(broker, 0), now)
        self._changed(position)

    def count_dispatch(self, position: int, now: float, duration: float, cores: int, number: int) -> None:
        self._forecasts[position].add(now, duration, cores, number)
        self._changed(position)

    def forget_dispatch(self, position: int, number: int) -> None:
        self._forecasts[position].forget(number)
        self._changed(position)

    def able(self, job: Job) -> list[tuple[Positions, Column]]:
        """The elements that could ever run the job, with its speed on each: for each of its user's VOs that has any."""
        sites = tuple(site for site, _ in job.site_runtimes) or None
        vos: Sequence[str | None] = self._grid.user_vos.get(job.user or "") or [None]
        if job.site is not None:
            sites, vos = (job.site,) if sites is None or job.site in sites else (), [None]
        return [able for vo in vos if len((able := self._able(job.cores, job.memory, sites, vo))[0])]

    def candidates(self, job: Job) -> tuple[Positions, Column]:
        """Those that are believed to be up, in the first VO that has any."""
        for positions, speeds in self.able(job):
            if self.suspects or self._impaired:
                speeds = speeds.copy()
                for index, position in enumerate(positions.tolist()):
                    if self.elements[position].address in self.suspects:
                        speeds[index] = 0.0
                    elif position in self._impaired:
                        speeds[index] = self.elements[position].speed_for(
                            job.cores, job.memory, self._impaired[position]
                        )
                positions, speeds = positions[speeds > 0], speeds[speeds > 0]
            if len(positions):
                return positions, speeds
        return np.empty(0, np.intp), np.empty(0)

    def ready_at(self, cores: int, now: float) -> Column:
        """When each element is expected to have that many cores for a new job."""
        if cores not in self._ready:
            self._ready[cores] = np.zeros(len(self.elements)), np.full(len(self.elements), -1.0)
        ready, good_until = self._ready[cores]
        for position in (good_until < now).nonzero()[0].tolist():
            ready[position], good_until[position] = self._forecasts[position].ready_at(cores, now)
        return ready

    def holders(self, locations: Locations) -> list[int]:
        """The elements whose site has the file."""
        sites = dict.fromkeys(
            self._grid.storage[each].site
            for each in locations.masters + locations.replicas
            if each not in self.suspects
        )
        return [position for site in sites for position in self._at_site[site]]

    def staging(self, files: tuple[DataFile, ...], locations: tuple[Locations, ...]) -> Column:
        """The time to bring each element the files that its site lacks, one after another over idle links."""
        latency, sending = np.zeros(len(self.elements)), np.zeros(len(self.elements))
        for file, where in zip(files, locations, strict=True):
            delay, bandwidth = self._path_from(where)
            lacking = np.ones(len(self.elements))
            lacking[self.holders(where)] = 0.0
            latency = np.maximum(latency, lacking * delay)
            sending += lacking * (file.size / bandwidth)
        return latency + sending

    def _path_from(self, locations: Locations) -> tuple[Column, Column]:
        """For each element, the latency and bandwidth from the source that `Grid.sources` puts first."""
        holders = locations.masters + locations.replicas
        if self._grid.rules.source == "master" or len(holders) == 1:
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
        self, cores: int, memory: int, sites: tuple[str, ...] | None, vo: str | None
    ) -> tuple[Positions, Column]:
        considered: Sequence[int] = (
            range(len(self.elements)) if sites is None else sorted(i for s in sites for i in self._at_site[s])
        )
        considered = [each for each in considered if vo in (None, self._grid.vos[self.elements[each].site])]
        speeds = np.array([self.elements[position].speed_for(cores, memory) for position in considered])
        able = np.array(considered, dtype=np.intp)[speeds > 0], speeds[speeds > 0]
        for array in able:
            array.flags.writeable = False
        return able

    def _changed(self, position: int) -> None:
        for _, good_until in self._ready.values():
            good_until[position] = -1.0
        self.load[position] = self._forecasts[position].demand / self._forecasts[position].cores
