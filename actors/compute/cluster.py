"""A queue policy's view of its compute element."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import heapify, heappop
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

from actors.compute.executor import Executor
from actors.compute.line import Demand
from actors.compute.ordering import WaitingJobs
from actors.compute.pool import Placement, WorkerPool
from actors.platform.actor import GridActor
from director import Timer, not_after
from tokens import Job, Message

_CORES_OF = itemgetter(1)


class DecisionDue(Message, frozen=True):
    """The time has come at which the queue policy wanted to be asked again."""


class RunningJob(NamedTuple):
    """A running `job` has held cores since `start`. Its estimate ends at `expected_end`, which may have passed."""

    job: Job
    start: float
    expected_end: float


class Cluster:
    """A cluster is a queue policy's view of its element. It shows each start at once."""

    def __init__(self, element: GridActor, executor: Executor, waiting: WaitingJobs[Any]) -> None:
        self._element = element
        self._executor = executor
        self._waiting = waiting
        self._pool = executor.pool
        self._spec = executor.spec
        self._top_speed = max(group.speed for group in self._spec.groups)
        self._has_one_speed = all(group.speed == self._top_speed for group in self._spec.groups)
        self._timer: Timer | None = None
        self._promised: tuple[Job, Placement] | None = None
        """A job that is about to be started, and the workers that it must have so as to keep a promise."""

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
        """The jobs that hold cores, in the order in which they took them. A pilot is one job."""
        claims = self._executor.claims
        return [RunningJob(job, since, claims[name][0]) for name, (job, _, since) in self._executor.holds.items()]

    def could_start(self, job: Job) -> bool:
        """Say whether the workers that are up and in service would be enough for the job, if they were idle."""
        return self._pool.idle_speed(job, self._pool.closed) > 0

    def fits(self, job: Job) -> bool:
        """Say whether the job could start now."""
        return self._pool.place(job) is not None

    def any_fits(self) -> bool:
        """Say whether any waiting job might start now. This is much quicker than asking `fits` of each."""
        room = _Room(self._pool)
        return self._waiting.any_passes(lambda demand: room.has(demand[0], demand[1]))

    def expected_time(self, job: Job) -> float:
        """Return how long the job should hold the cores that it would get now.

        That is its estimate with the element's overheads, and no longer than its wall time allows. A job that does not
        fit now is timed on the idle element.
        """
        placement = self._pool.place(job)
        speed = self._pool.idle_speed(job, self._pool.down) if placement is None else placement.speed
        return self._time_at(job, speed) if speed else inf

    def promise(self, job: Job) -> Promise:
        """Promise `job` its earliest start by the estimates. A job past its estimate is expected to end at once."""
        return Promise(job, self)

    def ask_again(self, at: float) -> None:
        """Have the policy asked at that time, even if nothing changes by then. This replaces an earlier request."""
        if self._timer is not None:
            self._timer.cancel()
        self._timer = self._element.set_timer(DecisionDue(), at=at) if self.now < at < inf else None

    def _placement_for(self, job: Job) -> Placement | None:
        promised, self._promised = self._promised, None
        return promised[1] if promised and promised[0] is job else self._pool.place(job)

    def _time_at(self, job: Job, speed: float) -> float:
        return self._spec.holding_time(job, job.expected_time(self._spec.site, speed))

    def _demand_of(self, job: Job) -> Demand:
        is_bounded = job.walltime or self._spec.max_walltime or job.checkpoints
        scales = not (self._has_one_speed or is_bounded) and (
            job.length if job.estimate is None else job.estimate_speed
        )
        return job.cores, job.memory // job.cores, self._time_at(job, self._top_speed), bool(scales)

    def _scaled_time(self, cores: int, memory: int, time: float) -> float:
        """Turn a time on the fastest cores into that on the cores which such a job, that fits, would get now."""
        placement, overhead = self._pool.place(_job_like(cores, memory)), self._spec.overhead
        assert placement is not None
        return (time - overhead) * self._top_speed / placement.speed + overhead


def _job_like(cores: int, memory: int) -> Job:
    return Job("", cores=cores, memory=cores * memory)


class _Room:
    """This says whether demands fit in a pool, from which cores may be taken meanwhile but not given back.

    A search tests many demands, and most follow from the last ones: with less memory a job fits too.
    """

    def __init__(self, pool: WorkerPool) -> None:
        self.pool = pool
        self._free_cores = pool.free_cores
        self._bounds: dict[int, tuple[float, float]] = {}
        """For a number of cores, the most memory for each that is known to fit, and the least that is known not to."""

    def has(self, cores: int, memory: int) -> bool:
        """Say whether there are that many free cores with that much memory for each."""
        if cores > self.pool.free_cores or not memory:
            return cores <= self.pool.free_cores
        if self._free_cores != self.pool.free_cores:
            self._free_cores, self._bounds = self.pool.free_cores, {}
        fitting, failing = self._bounds.get(cores, (0, inf))
        if fitting < memory < failing:
            fits = self.pool.place(_job_like(cores, memory)) is not None
            fitting, failing = self._bounds[cores] = (memory, failing) if fits else (fitting, memory)
        return memory <= fitting


class Promise:
    """A promise gives one waiting job a `start` time, which other jobs may not put off."""

    def __init__(self, job: Job, cluster: Cluster) -> None:
        self._job = job
        self._cluster = cluster
        self._spare_cores = inf
        """How many cores will be left at the start, beside the job's."""
        self._then: WorkerPool | None = None
        """What will be left on each worker, if it matters on which."""
        self._spare: tuple[int, _Room] | None = None
        self._room = _Room(cluster._pool)
        self.start = self._find_start()
        """Infinite if too few workers are in service for the job."""

    def admit(self, other: Job) -> bool:
        """Say whether `other` can start now without breaking the promise. If so, the promise counts on its starting."""
        cluster = self._cluster
        placement = cluster._pool.place(other)
        if placement is None:
            return False
        if not_after(cluster.now + cluster._time_at(other, placement.speed), self.start):
            return True
        if other.cores > self._spare_cores:
            return False
        if self._then is not None:
            if (placement := self._spare_room(self._then).pool.place(other)) is None:
                return False
            self._then.take(placement)
            cluster._promised, self._spare = (other, placement), None
        self._spare_cores -= other.cores
        return True

    def backfill(self) -> Iterator[Job]:
        """Yield the waiting jobs that `admit` accepts, in the queue's order, without going through all the others."""
        for entry in self._cluster._waiting.in_order(self._might_admit):
            if entry.job is not self._job and self.admit(entry.job):
                yield entry.job

    def _might_admit(self, demand: Demand) -> bool:
        cores, memory, time, scales = demand
        if not self._room.has(cores, memory):
            return False
        if scales:
            time = self._cluster._scaled_time(cores, memory, time)
        if not_after(self._cluster.now + time * (1 - 1e-12), self.start):
            return True
        return cores <= self._spare_cores and (self._then is None or self._spare_room(self._then).has(cores, memory))

    def _spare_room(self, then: WorkerPool) -> _Room:
        """Return the cores and the memory that are free both now and at the promised start."""
        pool = self._cluster._pool
        if self._spare is None or self._spare[0] != pool.free_cores:
            self._spare = pool.free_cores, _Room(pool.shared_with(then))
        return self._spare[1]

    def _find_start(self) -> float:
        """Return the earliest time at which the job fits, and note what will be left for others then."""
        cluster, job, pool = self._cluster, self._job, self._cluster._pool
        claims, holds = cluster._executor.claims, cluster._executor.holds
        if pool.closed and not cluster.could_start(job):
            return inf
        # Of thousands of running jobs, only the few that end first matter.
        ending, start = list(claims.values()), cluster.now
        heapify(ending)
        spare = pool.cores - job.cores - sum(map(_CORES_OF, ending))
        while ending and spare < 0:
            end, cores, _ = heappop(ending)
            start, spare = max(start, end), spare + cores
        # Memory and a planned speed tie a job to some of the workers, so that counting cores is not enough.
        is_tied = job.memory and any(group.memory is not None for group in cluster._spec.groups)
        if is_tied or job.worker_group is not None or (job.task and job.task.speed):
            then = self._then = pool.copy()
            for name in sorted(claims, key=claims.__getitem__):
                if not not_after(claims[name][0], start):
                    if then.place(job) is not None:
                        break
                    start = claims[name][0]
                then.give_back(holds[name][1])
            placement = then.place(job)
            assert placement is not None
            then.take(placement)
        else:
            while ending and not_after(ending[0][0], start):
                spare += heappop(ending)[1]
            self._spare_cores = spare
        return start
