"""The plan of conservative backfilling, in which every waiting job has a start time that no later one may put off."""

from collections.abc import Generator, Iterator
from math import inf
from operator import attrgetter

from actors.compute.cluster import Cluster
from actors.compute.lots import Allocation, Lots
from director import not_after, tolerance
from tokens import Job

_WORKER_GROUP = attrgetter("worker_group")
_Shape = tuple[int, int, int | None, float | None]
"""A job's cores, memory, group of workers and planned speed. If it cannot start, nor can a longer job of its shape."""


class Promises:
    """This books each job for the earliest time that the others leave, and moves it forward when cores come free.

    An overrun, a failure or a change of order voids the promises. They are then made anew, and from then on only as
    far down the queue as is needed to fill the free cores.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._executor = executor = cluster._executor
        self._limits_memory = any(group.memory is not None for group in executor.spec.groups)
        self._is_by_worker = self._is_lazy = self._may_advance = self._is_unsettled = False
        self._jobs: list[Job] = []
        """Those that are booked, in the queue's order."""
        self._demands: dict[str, tuple[Job, _Shape, float]] = {}
        """Each waiting job by its name, with its shape and its time on the fastest cores."""
        self.allocations: dict[str, Allocation] = {}
        self._held: dict[str, Allocation] = {}
        self._closed: frozenset[int] | None = None
        """The workers that the plan leaves out, or None if it must be divided into lots anew."""
        self._begun_with = executor.claims.snapshot()
        self._start_afresh()

    def due(self, waiting: list[Job]) -> Iterator[Job]:
        """Bring the plan up to date, and yield the jobs whose time has come."""
        cluster, now = self._cluster, self._cluster.now
        if self._executor.pool.closed:
            waiting = list(filter(cluster.could_start, waiting))
        earliest = min([allocation.start for allocation in self.allocations.values()], default=inf)
        if self._closed != self._executor.pool.closed or not not_after(now, earliest) or not self._follow_running():
            self._is_lazy |= bool(self._jobs)
            self._start_afresh()
        if waiting[: len(self._jobs)] != self._jobs:
            self._follow_order(waiting)
        if self._may_advance and self._is_lazy:
            self._start_afresh()
        elif self._may_advance:
            self._advance()
        new = waiting[len(self._jobs) :]
        if not self._is_by_worker and self._any_is_tied(new):
            self._tell_workers_apart()
        limit, started = now + tolerance(now), False
        for job in [job for job in self._jobs if self.allocations[job.name].start <= limit]:
            started |= yield from self._start(job)
        startable = 0
        for position, job in enumerate(new):
            if self._is_lazy and (startable := self._first_startable(new, max(position, startable))) == len(new):
                break
            self._jobs.append(job)
            self.allocations[job.name] = self._lots.book(job, cluster._time_at, now)
            if self.allocations[job.name].start <= limit:
                started |= yield from self._start(job)
        if started:
            self._jobs = [job for job in self._jobs if job.name in self.allocations]
        starts = [each.start for each in self.allocations.values()]
        # Promises behind a job that waits for an overrun would slip each time they came due, until the overrun ends.
        is_stuck = self._is_lazy and min(starts, default=inf) <= limit
        cluster.ask_again(inf if is_stuck else min([start for start in starts if start > limit], default=inf))

    def _first_startable(self, jobs: list[Job], first: int) -> int:
        """Return the position, from `first` on, of a job that the promises so far would let start now.

        If there is none, return the number of jobs.
        """
        cluster, free, demands = self._cluster, self._executor.pool.free_cores, self._demands
        too_long: dict[_Shape, float] = {}
        for position in range(first, len(jobs) if free else 0):
            job = jobs[position]
            if job.cores > free:
                continue
            known = demands.get(job.name)
            _, shape, time = known if known and known[0] is job else self._note_demand(job, len(jobs))
            if time < too_long.get(shape, inf):
                if self._lots.has_room_now(job, time, cluster.now) and cluster.fits(job):
                    return position
                too_long[shape] = time
        return len(jobs)

    def _note_demand(self, job: Job, waiting: int) -> tuple[Job, _Shape, float]:
        if len(self._demands) > 2 * (waiting + len(self._jobs)) + 64:  # Most of those jobs have left.
            self._demands.clear()
        shape = job.cores, job.memory, job.worker_group, job.task.speed if job.task else None
        demand = self._demands[job.name] = job, shape, self._cluster._time_at(job, self._cluster._top_speed)
        return demand

    def _start(self, job: Job) -> Generator[Job, None, bool]:
        """Yield a job that is due if it can have cores, so that the queue starts it, and return whether it could."""
        cluster, lots, promised = self._cluster, self._lots, self.allocations[job.name]
        if (placement := lots.placement(job, promised)) is None and cluster.fits(job):
            promised = self.allocations[job.name] = lots.move_to_free(job, promised, cluster._time_at, cluster.now)
            placement = lots.placement(job, promised)
        if placement is None:
            return False  # A job that has overrun its estimate still has the cores.
        cluster._promised = job, placement
        yield job
        self._held[next(reversed(self._executor.claims.by_name))] = self.allocations.pop(job.name)
        return True

    def _start_afresh(self) -> None:
        """Void all promises, and begin a new plan that has only the running jobs.

        The lots hold just the promises and the running jobs. So on a large element it is quicker to take out the
        promises, and to enter again only those running jobs that have changed.
        """
        executor, now, claims = self._executor, self._cluster.now, self._executor.claims.by_name
        self._seen = executor.claims.snapshot()
        changes = None if self._closed != executor.pool.closed else self._seen.changes_since(self._begun_with)
        if changes is None or len(self.allocations) + 2 * len(changes) > len(claims):
            self._lots, self._held = Lots(executor.spec, executor.pool, by_worker=self._is_by_worker), {}
            changed = list(claims)
        else:
            changed = list(dict(changes))
            for void in [*self.allocations.values(), *(self._held.pop(name) for name in changed if name in self._held)]:
                self._lots.enter(void, now, -1)
        for name in filter(claims.__contains__, changed):
            self._held[name] = self._lots.holding(executor.holds[name][1], now, claims[name][0])
            self._lots.enter(self._held[name], now)
        self._closed, self._begun_with = executor.pool.closed, self._seen
        self._jobs, self.allocations, self._may_advance, self._is_unsettled = [], {}, False, False

    def _follow_running(self) -> bool:
        """Take note of the jobs that have ended or will end sooner. Return False if one will end later than planned."""
        claims, now = self._executor.claims.by_name, self._cluster.now
        seen, self._seen = self._seen, self._executor.claims.snapshot()
        changes = self._seen.changes_since(seen)
        in_doubt = {*claims, *self._held} if changes is None else dict(changes)
        for name in sorted([name for name in in_doubt if name in claims or name in self._held]):
            end, held = claims[name][0] if name in claims else now, self._held.get(name)
            if held is None or (name in claims and not not_after(end, held.end)):
                return False
            if not not_after(held.end, end):
                self._lots.enter(held._replace(start=end), now, -1)
                self._held[name], self._may_advance = held._replace(end=end), True
            if name not in claims:
                self._lots.enter(self._held.pop(name), now, -1)  # A rounding error of it may be left.
                self._may_advance |= self._is_unsettled
        return True

    def _follow_order(self, waiting: list[Job]) -> None:
        """Drop the allocations of the jobs that have left, and of those that another job has passed in the order."""
        present = set(map(id, waiting))
        staying = [job for job in self._jobs if id(job) in present]
        kept = next((index for index, job in enumerate(staying) if job is not waiting[index]), len(staying))
        self._is_lazy |= kept < len(staying)
        self._jobs, self._may_advance = staying[:kept], self._may_advance or len(staying) < len(self._jobs)
        if not kept:
            self._start_afresh()
        names = {job.name for job in self._jobs}
        for name in [name for name in self.allocations if name not in names]:
            self._lots.enter(self.allocations.pop(name), self._cluster.now, -1)

    def _advance(self) -> None:
        """Move each promise as early as it can go. If that leaves room for more, the next job's end repeats it."""
        cluster, now = self._cluster, self._cluster.now
        self._may_advance = self._is_unsettled = False
        for job in self._jobs:
            before = self.allocations[job.name]
            if before.start > now:
                after = self.allocations[job.name] = self._lots.advance(job, before, cluster._time_at, now)
                self._is_unsettled |= after.start < before.start

    def _any_is_tied(self, jobs: list[Job]) -> bool:
        """Say whether it matters to any of the jobs which worker it gets."""
        if self._limits_memory and any(job.memory >= job.cores for job in jobs):
            return True
        return not {*map(_WORKER_GROUP, jobs)} <= {None}

    def _tell_workers_apart(self) -> None:
        """Plan by worker from now on. The jobs are booked again in the order of their starts, which keeps promises."""
        jobs, before, self._is_by_worker, self._closed = self._jobs, self.allocations, True, None
        self._start_afresh()
        for job in sorted(jobs, key=lambda job: before[job.name].start):
            self.allocations[job.name] = self._lots.book(job, self._cluster._time_at, self._cluster.now)
        self._jobs = jobs
