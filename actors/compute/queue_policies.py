"""The order in which a compute element starts its waiting jobs."""

from collections.abc import Collection, Iterator
from math import inf
from operator import attrgetter

from actors.compute.attempt import Attempt
from actors.compute.pool import WorkerPool
from actors.platform.actor import GridActor
from actors.platform.timeline import Timeline
from actors.plugin.policy import Policy
from actors.plugin.registry import register
from director import not_after, tolerance
from tokens import Job


class Cluster:
    """A queue policy's view of its element. It follows each start at once."""

    def __init__(self, element: GridActor, pool: WorkerPool, running: Collection[Attempt]) -> None:
        self._element = element
        self._pool = pool
        self._running = running

    @property
    def now(self) -> float:
        return self._element.now

    @property
    def free_cores(self) -> int:
        return self._pool.free_cores

    def fits(self, job: Job) -> bool:
        """Whether the job could start now."""
        return self._pool.place(job) is not None

    def expected_time(self, job: Job) -> float | None:
        """Its estimate on the cores that it would get now; None if it does not fit."""
        placement = self._pool.place(job)
        return None if placement is None else job.expected_time(self._element.site, placement.speed)

    def promise(self, job: Job) -> "Promise":
        """The earliest start for `job` by the estimates. A job past its estimate is expected to end at once."""
        return Promise(job, self)


class Promise:
    """A start time for one waiting job, which others may not put off."""

    def __init__(self, job: Job, cluster: Cluster) -> None:
        self._job = job
        self._cluster = cluster
        pool, running = cluster._pool, cluster._running
        taken = Timeline.draining([(each.expected_end, each.placement.cores) for each in running])
        self.start = taken.first_gap(pool.cores - job.cores, cluster.now, inf)[0]
        # Memory and a planned speed tie a job to some of the workers, so that counting cores is not enough.
        self._then = pool.copy() if job.memory or (job.task and job.task.speed) else None
        for attempt in sorted(running, key=attrgetter("expected_end")) if self._then else ():
            assert self._then is not None
            if not not_after(attempt.expected_end, self.start):
                if self._then.place(job) is not None:
                    break
                self.start = attempt.expected_end
            self._then.give_back(attempt.placement)
        self._spare_cores = pool.cores - job.cores - taken.at(self.start + tolerance(self.start))

    def admit(self, other: Job) -> bool:
        """Whether `other` can start now and keep the promise. If so, the promise counts on its starting."""
        cluster = self._cluster
        placement = cluster._pool.place(other)
        if placement is None:
            return False
        if not_after(cluster.now + other.expected_time(cluster._element.site, placement.speed), self.start):
            return True
        if other.cores > self._spare_cores:
            return False
        if self._then is not None:
            self._then.take(placement)
            if self._then.place(self._job) is None:
                self._then.give_back(placement)
                return False
        self._spare_cores -= other.cores
        return True


class QueuePolicy(Policy):
    kind = "queue"

    def select(self, waiting: Iterator[Job], cluster: Cluster) -> Iterator[Job]:
        """Yield the jobs to start now, each of which must fit. `waiting` is in order of arrival."""
        raise NotImplementedError


@register
class FirstComeFirstServed(QueuePolicy):
    """Jobs start in order of arrival; none passes one that waits."""

    name = "fcfs"

    def select(self, waiting: Iterator[Job], cluster: Cluster) -> Iterator[Job]:
        for job in waiting:
            if not cluster.fits(job):
                return
            yield job


@register
class EasyBackfilling(QueuePolicy):
    """As fcfs, but a job may pass if, by the estimates, it does not delay the first that waits."""

    name = "easy"

    def select(self, waiting: Iterator[Job], cluster: Cluster) -> Iterator[Job]:
        for first in waiting:
            if not cluster.fits(first):
                break
            yield first
        promise = None
        for job in waiting:
            if not cluster.free_cores:
                return
            if job.cores <= cluster.free_cores:
                promise = promise or cluster.promise(first)
                if promise.admit(job):
                    yield job
