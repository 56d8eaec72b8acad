"""A window policy's view of where one job could run."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from math import inf
from operator import attrgetter

import numpy as np

from actors.platform.grid import Platform
from actors.platform.links import Route
from actors.scheduling.reserved.cores import Cores, Window
from actors.scheduling.reserved.paths import Need, Paths
from director import tolerance
from tokens import DataFile, Endpoint, Job, Locations

_FEW_ELEMENTS = 4


class Choices:
    """This is a window policy's view of the elements that could run one job.

    A window is a free interval on particular cores that lasts the job and ends by its deadline. Each element comes with
    the earliest time at which a job could be booked there.
    """

    def __init__(
        self,
        job: Job,
        elements: Sequence[tuple[Cores, float]],
        locations: dict[str, Locations],
        paths: Paths,
        grid: Platform,
        now: float,
    ) -> None:
        self.now = now
        self.paths = paths
        self._job = job
        self._elements = elements
        self._locations = locations
        self._grid = grid
        self._deadline = inf if job.deadline is None else job.submit + job.deadline

    def windows(self) -> Iterator[Window]:
        """Yield each core's latest window. A job of several cores has one for each speed at each element."""
        for cores, start in self._elements:
            yield from cores.windows(self._job, start, self._deadline)

    def fastest(self) -> list[Window]:
        """Return for each site the window of its fastest core that has one. Among equals, take the latest."""
        return self._best(attrgetter("speed", "start"), any_speed=False)

    def latest(self) -> list[Window]:
        """Return for each site that has a window the one that starts latest."""
        return self._best(attrgetter("start", "speed"), any_speed=True)

    def data(self, site: str) -> int:
        """Return how many bytes of the job's inputs the catalog has at the site."""
        storage = self._grid.storage
        return sum(
            file.size for file in self._job.inputs if any(storage[each].site == site for each in self._holders(file))
        )

    def routes(self, window: Window) -> list[tuple[DataFile, Route]]:
        """Return each input with the usual route from its nearest holder to the window's worker."""
        return [(file, self.paths.nearest(self._holders(file), window.reader)[1]) for file in self._job.inputs]

    def soonest(self) -> Window | None:
        """Return the window that ends first, whatever the deadline, or None if the job could run nowhere.

        The job first waits until each input's route is clear, and then for the inputs to be sent one after another.
        """
        best: tuple[float, int, Window] | None = None
        for bound, index in sorted(zip(self._least_ends(), count())):
            if best is not None and bound > best[0] + 4 * tolerance(best[0]):
                break
            window = self._soonest_on(*self._elements[index])
            if window is not None and (best is None or (window.end, index) < best[:2]):
                best = window.end, index, window
        return best and best[2]

    def _least_ends(self) -> list[float]:
        """Return when the job would end at each element if nothing were reserved, which rules most of them out."""
        job, grid, sending = self._job, self._grid, np.zeros(len(self._grid.compute))
        for file in job.inputs if len(self._elements) > _FEW_ELEMENTS else ():
            sending += file.size * np.min([grid.staging_routes.to_all[each].pace for each in self._holders(file)], 0)
        position = grid.fitting.position
        return [
            start + sending.item(position[cores.element.address]) + cores.shortest(job)
            for cores, start in self._elements
        ]

    def _soonest_on(self, cores: Cores, start: float) -> Window | None:
        element, clear, sending = cores.element, start, 0.0
        destination, position = Endpoint(element.site, element.address), self._grid.fitting.position[element.address]
        for file in self._job.inputs:
            holders = self._holders(file)
            own = [each for each in holders if self._grid.storage[each].site == element.site]
            source = self._grid.quickest_first(file, own or holders, element.reader)[0]
            flow = self.paths.soonest(Need(file, (source,), destination, start, inf))
            sending += file.size * self._grid.staging_routes.to_one[source, position].pace
            if flow is not None:
                clear = max(clear, flow.end - file.size / self.paths.usual(source, destination).bandwidth)
        return cores.earliest(self._job, clear + sending)

    def _best(self, merit: Callable[[Window], tuple[float, float]], any_speed: bool) -> list[Window]:
        best: dict[str, Window] = {}
        job, deadline = self._job, self._deadline
        for cores, start in self._elements:
            if (window := cores.best(job, start, deadline, any_speed=any_speed)) is not None:
                site = cores.element.site
                if site not in best or merit(window) > merit(best[site]):
                    best[site] = window
        return list(best.values())

    def _holders(self, file: DataFile) -> tuple[str, ...]:
        where = self._locations[file.name]
        return where.masters + where.replicas
