"""Finding times at which an element's cores are free."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import accumulate
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from actors.platform.hardware import ComputeSpec
from actors.platform.timeline import NEARLY, lasts
from actors.scheduling.reserved.gap_index import GapIndex
from actors.scheduling.reserved.shortlist import BATCH, Shortlist
from actors.scheduling.reserved.view import View
from actors.scheduling.reserved.wide_jobs import WideSearch
from actors.scheduling.reserved.workers import Worker, fastest_first
from director import not_after
from tokens import Endpoint, Job, Reservation

# A job that takes no time still needs a core at its instant.
_SHORTEST = 2e-7
_FEW_WORKERS, _FEW_CORES = 72, 16
"""Up to this many workers, or cores for a wide job, are quicker to visit than to look up. That bears only on speed."""


class Window(NamedTuple):
    """A window is a time from `start` until `end` in which a job could have cores of `element` that run at `speed`."""

    element: ComputeSpec
    shares: tuple[tuple[int, int], ...]
    """Each worker, and how many of its cores."""
    speed: float
    start: float
    end: float

    @property
    def site(self) -> str:
        """The site of its element."""
        return self.element.site

    @property
    def reader(self) -> Endpoint:
        """The worker that would read the job's inputs."""
        return Endpoint(self.element.site, self.element.address, self.shares[0][0])


class Cores:
    """This finds free times on the cores of one compute element, as a scheduler's view has them."""

    def __init__(self, element: ComputeSpec, view: View) -> None:
        self.element = element
        self._site = element.site
        self._view = view
        self._workers = fastest_first(element)
        self._first_batch = self._workers if len(self._workers) <= _FEW_WORKERS else self._workers[:BATCH]
        self._numbered = sorted(self._workers, key=lambda worker: worker.number)
        self._adjusts_times = bool(element.overhead or element.max_walltime)

    def windows(self, job: Job, start: float, deadline: float) -> Iterator[Window]:
        """Yield for each core, fastest first, its latest free interval that lasts the job and ends by the deadline."""
        for slowest in self._workers if job.cores == 1 else self._teams_for(job):
            duration = self.duration(job, slowest.speed)
            if not lasts(start, deadline, duration):
                return
            if job.cores == 1:
                window = self._latest_core(job, start, deadline, any_speed=False, only=slowest)
            else:
                window = self._wide_window(
                    job, slowest.speed, self._cores_down_to(slowest), start, deadline, latest=True
                )
            if window:
                yield window

    def best(self, job: Job, start: float, deadline: float, *, any_speed: bool) -> Window | None:
        """Return the window that starts latest, of any core or only of the fastest cores that have one.

        Ties go to the worker on which least is reserved then.
        """
        if job.cores == 1:
            return self._latest_core(job, start, deadline, any_speed)
        best, merit = None, (-inf, 0.0)
        for window in self.windows(job, start, deadline):
            worker = self._numbered[window.shares[0][0]]
            crowd = self._view[worker.cores_key].peak(window.start, window.end) if worker.cores > 1 else 0.0
            if (window.start, -crowd) > merit:
                best, merit = window, (window.start, -crowd)
            if not any_speed or not_after(deadline, window.end):  # Each team that follows is slower.
                break
        return best

    def earliest(self, job: Job, start: float) -> Window | None:
        """Return the free interval from `start` on that ends first, or None if the job could never run here."""
        if job.cores == 1:
            return self._earliest_core(job, start)
        best, soonest = None, inf
        for slowest in self._teams_for(job):
            if start + self.duration(job, slowest.speed) >= soonest:
                break
            # A slower team matters only if it ends sooner, so its later gaps are left out.
            window = self._wide_window(job, slowest.speed, self._cores_down_to(slowest), start, soonest + NEARLY)
            if window is not None and window.end < soonest:
                best, soonest = window, window.end
        return best

    def earliest_end(self, job: Job, start: float, before: float = inf) -> float:
        """Return when the `earliest` window ends. If that is not before `before`, infinity may be returned instead."""
        window = self._earliest_core(job, start, None, before) if job.cores == 1 else self.earliest(job, start)
        return inf if window is None else window.end

    def postponed(self, job: Job, window: Window, start: float) -> Window | None:
        """Return the earliest free interval from `start` on the cores of `window`, or None if there is none."""
        if job.cores == 1:
            return self._earliest_core(job, start, only=self._numbered[window.shares[0][0]])
        allowed = np.zeros(len(self._workers), np.int64)
        for number, cores in window.shares:
            allowed[self._numbered[number].rank] = cores
        return self._wide_window(job, window.speed, allowed, start, inf)

    def duration(self, job: Job, speed: float) -> float:
        """Return how long to reserve cores of this speed for the job.

        A reservation is a guarantee, so it covers the job's true time if that is longer than its estimate.
        """
        longest = job.true_time(self._site, speed)
        if job.estimate is not None:
            longest = max(longest, job.expected_time(self._site, speed))
        if self._adjusts_times or job.walltime:
            longest = self.element.holding_time(job, longest)
        return longest if longest >= _SHORTEST else _SHORTEST

    def shortest(self, job: Job) -> float:
        """Return the job's duration on the fastest cores."""
        return self.duration(job, self._workers[0].speed)

    def load(self, now: float) -> float:
        """Return the core-seconds that are reserved from now on, divided by the element's cores."""
        return sum(self._view[each.cores_key].area(now) for each in self._workers) / self.element.cores

    def reservations(self, job: Job, window: Window) -> list[Reservation]:
        """Return the reservations of cores and of memory that the job needs in the window."""
        made, each = [], job.memory // job.cores
        for number, cores in window.shares:
            worker = self._numbered[number]
            made.append(Reservation(worker.cores_key, window.start, window.end, cores, job.name))
            if each and worker.memory is not None:
                made.append(Reservation(worker.memory_key, window.start, window.end, cores * each, job.name))
        return made

    def _latest_core(
        self, job: Job, start: float, deadline: float, any_speed: bool, only: Worker | None = None
    ) -> Window | None:
        """Do as `best` does for a job of one core, on any worker or `only` on one."""
        best, latest, least_crowd, is_unbeatable, speed, duration = None, -inf, 0.0, False, 0.0, 0.0
        batch = self._first_batch if only is None else [only]
        while batch:
            for worker in batch:
                if worker.speed != speed:
                    if best is not None and (is_unbeatable or not any_speed):
                        return best
                    speed = worker.speed
                    duration = self.duration(job, speed)
                    if start + duration > deadline and not lasts(start, deadline, duration):
                        return best
                timeline = self._view[worker.cores_key]
                gap = timeline.last_gap(worker.cores - 1, start, deadline, duration)
                if gap is not None and job.memory:
                    gap = max(self._gaps_with_memory(worker, job.memory, start, deadline, duration), default=None)
                if gap is None:
                    continue
                opens, closes = gap
                time = closes - duration if closes - duration > opens else opens
                end = time + duration if time + duration < closes else closes
                crowd = timeline.peak(time, end) if worker.cores > 1 else 0.0
                ends_last = deadline <= end or not_after(deadline, end)
                if time > latest or (time == latest and crowd < least_crowd):
                    best = tuple.__new__(Window, (self.element, worker.one_core, speed, time, end))
                    latest, least_crowd, is_unbeatable = time, crowd, ends_last
                if ends_last and not crowd:
                    return best
            if batch is self._workers or len(batch) < BATCH:
                break
            start_on = partial(self._start_on, job, start, deadline, 0.0 if any_speed else speed)
            batch = self._shortlist.starting_after(latest, least_crowd, job, worker, start, deadline, start_on)
        return best

    def _earliest_core(self, job: Job, start: float, only: Worker | None = None, soonest: float = inf) -> Window | None:
        """Do as `earliest` does for a job of one core, on any worker or `only` on one, if it ends before `soonest`."""
        best, speed, duration = None, 0.0, 0.0
        batch = self._first_batch if only is None else [only]
        while batch:
            for worker in batch:
                if worker.speed != speed:
                    speed = worker.speed
                    duration = self.duration(job, speed)
                    if start + duration >= soonest:
                        return best
                if job.memory:
                    gaps = self._gaps_with_memory(worker, job.memory, start, inf, duration)
                    opens, closes = gaps[0] if gaps else (inf, inf)
                else:
                    opens, closes = self._view[worker.cores_key].first_gap(worker.cores - 1, start, duration)
                if (end := opens + duration if opens + duration < closes else closes) < soonest:
                    best, soonest = tuple.__new__(Window, (self.element, worker.one_core, speed, opens, end)), end
                    if start + duration >= soonest:  # No core that follows is faster, so none ends sooner.
                        return best
            if batch is self._workers or len(batch) < BATCH:
                break
            batch = self._shortlist.ending_before(soonest, job, worker, start, partial(self._end_on, job, start))
        return best

    def _start_on(self, job: Job, start: float, deadline: float, least_speed: float, worker: Worker) -> float:
        window = self._latest_core(job, start, deadline, False, worker) if worker.speed >= least_speed else None
        return -inf if window is None else window.start

    def _end_on(self, job: Job, start: float, worker: Worker) -> float:
        window = self._earliest_core(job, start, worker)
        return inf if window is None else window.end

    def _gaps_with_memory(
        self, worker: Worker, memory: int, start: float, end: float, duration: float
    ) -> list[tuple[float, float]]:
        """Return the intervals that last `duration`, in which a worker has a core and that much memory free."""
        gaps = self._view[worker.cores_key].gaps(worker.cores - 1, start, end, duration)
        return worker.with_memory(gaps, memory, duration, self._view)

    def _teams_for(self, job: Job) -> list[Worker]:
        """Return the slowest worker of each team that is large enough. A team has all workers of at least one speed."""
        return [slowest for slowest, cores in self._teams if cores >= job.cores]

    def _cores_down_to(self, slowest: Worker) -> NDArray[np.int64]:
        """Return by rank the cores that each worker gives to the team that ends with this one."""
        allowed = np.zeros(len(self._workers), np.int64)
        allowed[: slowest.rank + 1] = self.element.cores
        return allowed

    def _wide_window(
        self, job: Job, speed: float, allowed: NDArray[np.int64], start: float, end: float, *, latest: bool = False
    ) -> Window | None:
        """Return a wide job's earliest or latest window from `start` until `end`."""
        found = self._wide.fit(job, allowed, self.duration(job, speed), start, end, latest=latest)
        return found and Window(self.element, found[0], speed, *found[1:])

    @cached_property
    def _teams(self) -> list[tuple[Worker, int]]:
        totals = zip(self._workers, accumulate(worker.cores for worker in self._workers), strict=True)
        return list({worker.speed: (worker, cores) for worker, cores in totals}.values())

    @cached_property
    def _index(self) -> GapIndex:
        return GapIndex(self._workers, self._view)

    @cached_property
    def _wide(self) -> WideSearch:
        return WideSearch(self._workers, self._view, self._index if self.element.cores > _FEW_CORES else None)

    @cached_property
    def _shortlist(self) -> Shortlist:
        return Shortlist(self._workers, self._index, self.duration)
