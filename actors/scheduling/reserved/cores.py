"""Finding times at which an element's cores are free."""

from collections.abc import Iterator
from itertools import groupby
from math import inf
from typing import NamedTuple

from actors.platform.hardware import ComputeSpec
from actors.platform.timeline import Timeline
from actors.scheduling.reserved.view import View
from director import not_after, tolerance
from tokens import Endpoint, Job, Reservation, Resource

# A job that takes no time still needs a core at its instant.
_SHORTEST = 2e-7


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


class _Worker(NamedTuple):
    """This describes one worker, with the keys under which its cores and its memory are reserved."""

    number: int
    speed: float
    cores: int
    memory: int | None
    cores_key: Resource
    memory_key: Resource


class Cores:
    """This finds free times on the cores of one compute element, as a scheduler's view has them."""

    def __init__(self, element: ComputeSpec, view: View) -> None:
        self.element = element
        self._site = element.site
        self._view = view
        self._numbered: list[_Worker] = []
        for group in element.groups:
            for number in range(len(self._numbered), len(self._numbered) + group.workers):
                name = f"{element.address}/{number}"
                worker = _Worker(number, group.speed, group.cores, group.memory, (name, "cores"), (name, "memory"))
                self._numbered.append(worker)
        self._workers = sorted(self._numbered, key=lambda worker: -worker.speed)
        self._singles = [[worker] for worker in self._workers]
        self._adjusts_times = bool(element.overhead or element.max_walltime)

    def windows(self, job: Job, start: float, deadline: float) -> Iterator[Window]:
        """Yield for each core, fastest first, its latest free interval that lasts the job and ends by the deadline."""
        for team in self._teams(job):
            duration = self.duration(job, team[-1].speed)
            if start + duration > deadline + tolerance(deadline) / 2:
                return
            if job.cores == 1:
                window = self._latest_core(job, team, start, deadline, False)
            else:
                window = self._fit(job, team, duration, start, deadline, latest=True)
            if window:
                yield window

    def best(self, job: Job, start: float, deadline: float, *, any_speed: bool) -> Window | None:
        """Return the window that starts latest, of any core or only of the fastest cores that have one.

        Ties go to the worker on which least is reserved then.
        """
        if job.cores == 1:
            return self._latest_core(job, self._workers, start, deadline, any_speed)
        best, merit = None, (-inf, 0.0)
        for window in self.windows(job, start, deadline):
            if best is not None and window.speed < best.speed and (not any_speed or not_after(deadline, best.end)):
                break
            worker = self._numbered[window.shares[0][0]]
            crowd = self._view[worker.cores_key].peak(window.start, window.end) if worker.cores > 1 else 0.0
            if (window.start, -crowd) > merit:
                best, merit = window, (window.start, -crowd)
            if not crowd and not_after(deadline, window.end):  # No core that follows is faster, so none starts later.
                break
        return best

    def earliest(self, job: Job, start: float) -> Window | None:
        """Return the free interval from `start` on that ends first, or None if the job could never run here."""
        if job.cores == 1 and not job.memory:
            return self._earliest_core(job, start)
        best = None
        for team in self._teams(job):
            duration = self.duration(job, team[-1].speed)
            if best is not None and start + duration >= best.end:
                break
            window = self._fit(job, team, duration, start, inf, latest=False)
            if window is not None and (best is None or window.end < best.end):
                best = window
        return best

    def postponed(self, job: Job, window: Window, start: float) -> Window | None:
        """Return the earliest free interval from `start` on the cores of `window`, or None if there is none."""
        team = [self._numbered[number] for number, _ in window.shares]
        found = self._fit(job, team, self.duration(job, window.speed), start, inf, False, dict(window.shares))
        return found and found._replace(speed=window.speed)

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
        self, job: Job, workers: list[_Worker], start: float, deadline: float, any_speed: bool
    ) -> Window | None:
        """Do as `best` does, among these workers, for a job of one core. It is several times as fast."""
        best, latest, least_crowd, is_unbeatable, pace, duration = None, -inf, 0.0, False, 0.0, 0.0
        for number, speed, cores, memory, key, memory_key in workers:
            if speed != pace:
                if best is not None and (is_unbeatable or not any_speed):
                    break
                pace, duration = speed, self.duration(job, speed)
                if start + duration > deadline and start + duration > deadline + tolerance(deadline) / 2:
                    break
            timeline = self._view[key]
            if (gap := timeline.last_gap(cores - 1, start, deadline, duration)) is None:
                continue
            if job.memory and memory is not None:
                spare, taken = memory - job.memory, self._view[memory_key]
                if spare < 0:
                    continue
                gap = taken.last_gap(spare, *gap, duration) or _last_gap_within(
                    timeline.gaps(cores - 1, start, deadline, duration), taken, spare, duration
                )
                if gap is None:
                    continue
            opens, closes = gap
            time = closes - duration if closes - duration > opens else opens
            end = time + duration if time + duration < closes else closes
            crowd = timeline.peak(time, end) if cores > 1 else 0.0
            ends_last = deadline <= end or not_after(deadline, end)
            if time > latest or (time == latest and crowd < least_crowd):
                best = (self.element, ((number, 1),), speed, time, end)
                latest, least_crowd, is_unbeatable = time, crowd, ends_last
            if ends_last and not crowd:
                break
        return best and tuple.__new__(Window, best)

    def _earliest_core(self, job: Job, start: float) -> Window | None:
        """Do as `earliest` does for a job of one core and no memory. It is several times as fast."""
        best, soonest, pace, duration, view = None, inf, 0.0, 0.0, self._view
        for number, speed, cores, _, key, _ in self._workers:
            if speed != pace:
                pace, duration = speed, self.duration(job, speed)
            if start + duration >= soonest:
                break
            timeline = view[key]
            opens, closes = (
                (start, inf) if start >= timeline.idle_from else timeline.first_gap(cores - 1, start, duration)
            )
            if (end := opens + duration if opens + duration < closes else closes) < soonest:
                best, soonest = (self.element, ((number, 1),), speed, opens, end), end
        return best and tuple.__new__(Window, best)

    def _teams(self, job: Job) -> Iterator[list[_Worker]]:
        """Yield the sets of workers to try: each alone or, for a wide job, all those of at least each speed."""
        if job.cores == 1:
            yield from self._singles
            return
        team: list[_Worker] = []
        for _, equals in groupby(self._workers, key=lambda worker: worker.speed):
            team = [*team, *equals]
            if sum(worker.cores for worker in team) >= job.cores:
                yield team

    def _gaps(
        self, worker: _Worker, cores: int, memory: int, start: float, end: float, duration: float
    ) -> list[tuple[float, float]]:
        """Return the intervals in which a worker has that many cores and that much memory free."""
        found = self._view[worker.cores_key].gaps(worker.cores - cores, start, end, duration)
        if not memory or worker.memory is None:
            return found
        if memory > worker.memory:
            return []
        taken = self._view[worker.memory_key]
        return [inner for gap in found for inner in taken.gaps(worker.memory - memory, *gap, duration)]

    def _fit(
        self,
        job: Job,
        team: list[_Worker],
        duration: float,
        start: float,
        end: float,
        latest: bool,
        most: dict[int, int] | None = None,
    ) -> Window | None:
        """Return the earliest or the latest window on these workers. `most` limits the cores taken from each."""
        # Each core offers intervals in which the job could start; it needs a time that lies in enough of them.
        offers, each = [], job.memory // job.cores
        for worker in team:
            for cores in range(1, min(worker.cores, job.cores if most is None else most[worker.number]) + 1):
                for opens, closes in self._gaps(worker, cores, cores * each, start, end, duration):
                    if closes == inf or opens + duration <= closes + tolerance(closes) / 2:
                        offers.append((opens, max(opens, closes - duration), closes, worker.number))
        if len(offers) < job.cores:
            return None
        time = _first_overlap(offers, job.cores, latest)
        if time is None:
            return None
        shares: dict[int, int] = {}
        finish = time + duration
        for _, _, closes, number in [offer for offer in offers if offer[0] <= time <= offer[1]][: job.cores]:
            shares[number] = shares.get(number, 0) + 1
            finish = min(finish, closes)
        return Window(self.element, tuple(shares.items()), team[-1].speed, time, finish)


def _last_gap_within(
    intervals: list[tuple[float, float]], timeline: Timeline, most: float, duration: float
) -> tuple[float, float] | None:
    """Return the timeline's last gap that lasts `duration` and lies within one of the intervals, or None."""
    return next(filter(None, (timeline.last_gap(most, *each, duration) for each in reversed(intervals))), None)


def _first_overlap(offers: list[tuple[float, float, float, int]], wanted: int, latest: bool) -> float | None:
    """Return the earliest, or the latest, time that lies in `wanted` of the intervals."""
    if wanted == 1:
        return offers[-1][1] if latest else offers[0][0]
    sign, entry = (-1, 1) if latest else (1, 0)
    edges = sorted((sign * offer[side], side != entry) for offer in offers for side in (0, 1))
    inside = 0
    for time, leaves in edges:
        inside += -1 if leaves else 1
        if inside == wanted:
            return sign * time
    return None
