"""The order in which a compute element starts its waiting jobs."""

from collections.abc import Iterator
from math import inf
from operator import attrgetter
from typing import NamedTuple

from actors.compute.executor import Executor
from actors.platform.actor import GridActor
from actors.platform.timeline import Timeline
from actors.plugin.policy import JobPolicy
from actors.plugin.registry import register
from director import not_after, tolerance
from tokens import Job


class RunningJob(NamedTuple):
    """A `job` that holds cores: since `start`, and by its estimate until `expected_end`, which may have passed."""

    job: Job
    start: float
    expected_end: float


class Cluster:
    """A queue policy's view of its element. It follows each start at once."""

    def __init__(self, element: GridActor, executor: Executor) -> None:
        self._element = element
        self._executor = executor
        self._pool = executor.pool
        self._running = executor.running.values()

    @property
    def now(self) -> float:
        """The simulated time, in seconds."""
        return self._element.now

    @property
    def free_cores(self) -> int:
        """The cores that no job holds, on the workers that are up and in service."""
        return self._pool.free_cores

    @property
    def running(self) -> list[RunningJob]:
        """The jobs that hold cores, in the order in which they took them."""
        return [RunningJob(each.order.job, each.placed, each.expected_end) for each in self._running]

    def could_start(self, job: Job) -> bool:
        """Whether the workers that are up and in service would be enough for the job, if they were idle."""
        return self._idle_speed(job, self._pool.closed) > 0

    def fits(self, job: Job) -> bool:
        """Whether the job could start now."""
        return self._pool.place(job) is not None

    def expected_time(self, job: Job) -> float:
        """The job's estimate on the cores that it would get now or, if it does not fit now, on the idle element."""
        placement = self._pool.place(job)
        speed = self._idle_speed(job, self._pool.down) if placement is None else placement.speed
        return job.expected_time(self._element.site, speed) if speed else inf

    def _idle_speed(self, job: Job, without: frozenset[int]) -> float:
        spec = self._element.grid.compute[self._element.address]
        return spec.speed_for(job.cores, job.memory, without, job.task.speed if job.task else None)

    def promise(self, job: Job) -> "Promise":
        """The earliest start for `job` by the estimates. A job past its estimate is expected to end at once."""
        return Promise(job, self)


class Promise:
    """A start time for one waiting job, which others may not put off."""

    def __init__(self, job: Job, cluster: Cluster) -> None:
        self._job = job
        self._cluster = cluster
        pool, running = cluster._pool, cluster._running
        taken = Timeline.draining([(each.expected_end, pool.reusable_cores(each.placement)) for each in running])
        if pool.retired and not cluster.could_start(job):
            self.start = inf
            return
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


class QueuePolicy(JobPolicy):
    """Chooses which of a compute element's waiting jobs start. It is asked whenever something has changed there.

    `on_job_ended` is called for each job that leaves its cores, so the status may also be `lost`.
    """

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
