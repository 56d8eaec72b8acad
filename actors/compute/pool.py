"""Which cores and how much memory are free."""

from array import array
from bisect import bisect_left, insort
from collections.abc import Iterator
from copy import copy
from itertools import filterfalse
from math import inf
from typing import Self

import numpy as np
from msgspec import Struct

from actors.platform.hardware import ComputeSpec
from actors.platform.memo import Memo
from tokens import Job


class Placement(Struct, frozen=True, gc=False):
    """A placement says which cores and how much memory a job gets."""

    shares: tuple[tuple[int, int], ...]
    """Each worker used, and how many of its cores."""
    cores: int
    memory_per_core: int
    speed: float
    """The speed of the slowest worker used, at which the whole job runs."""


class WorkerPool:
    """The pool knows the free cores and memory of each worker, and places jobs on them.

    `cores` and `free_cores` count only the workers that are up and in service. The others are `closed`: they are
    `down`, or `retired` by a `Resize`. A worker's rank is its place in the order from fastest to slowest.
    """

    def __init__(self, spec: ComputeSpec) -> None:
        self.cores = self.free_cores = spec.cores
        self.down: frozenset[int] = frozenset()
        self.retired: frozenset[int] = frozenset()
        self.closed: frozenset[int] = frozenset()
        self._spec = spec
        self._cores, self._memory, self._speeds = array("q"), array("d"), array("d")
        for group in spec.groups:
            self._cores += array("q", [group.cores]) * group.workers
            self._memory += array("d", [inf if group.memory is None else group.memory]) * group.workers
            self._speeds += array("d", [group.speed]) * group.workers
        by_rank = np.argsort(np.negative(self._speeds), kind="stable").astype(np.int64)
        self._by_rank = array("q", by_rank.tobytes())
        self._ranks: list[int] = by_rank.argsort(kind="stable").tolist()
        self._open = list(range(spec.workers))
        """The ranks of the workers with a free core."""
        self._visits_per_sift = 24 + spec.workers // 64
        """To sift all workers with numpy costs about as much as this many visits. It has a bearing only on speed."""
        self._single_cores = Memo(self._one_core_of)

    def place(self, job: Job, only: float | None = None) -> Placement | None:
        """Find where the job would go now: to the fastest workers with room, and then to those that are listed first.

        `only` keeps it to the workers of one speed. Returns None if it does not fit.
        """
        if job.cores > self.free_cores:
            return None
        if job.worker_group is not None:
            return self._whole_worker(job)
        if job.cores == 1 and not (job.memory or job.task or only):  # Any free core will do for most jobs.
            return self._single_cores[self._open[0]]
        wanted, each = job.cores, job.memory // job.cores
        shares, only = [], only or (job.task.speed if job.task else None)
        for worker in self.with_room(each, only):
            cores = self.room_on(worker, wanted, each)
            shares.append((worker, cores))
            wanted -= cores
            if not wanted:
                return Placement(tuple(shares), job.cores, each, self._speeds[worker])
        return None

    def room_on(self, worker: int, wanted: int, memory: int) -> int:
        """Return how many of the wanted cores a worker has free, with that much memory for each."""
        cores = wanted if wanted < self._cores[worker] else self._cores[worker]
        return cores if cores * memory <= self._memory[worker] else int(self._memory[worker] // memory)

    def with_room(self, memory: int, only: float | None) -> Iterator[int]:
        """Yield in order of rank the open workers that have that much memory free and, with `only`, that speed.

        Where memory runs out before the cores do, most open workers are of no use. After visiting as many of those as
        it would cost to sift all the workers with numpy, it does that.
        """
        visits_left = self._visits_per_sift
        for rank in self._open:
            worker = self._by_rank[rank]
            if self._memory[worker] >= memory and (only is None or self._speeds[worker] == only):
                yield worker
            elif not (visits_left := visits_left - 1):
                is_able = (np.asarray(self._cores) > 0) & (np.asarray(self._memory) >= float(memory))
                if only is not None:
                    is_able &= np.asarray(self._speeds) == only
                later = np.asarray(self._by_rank)[rank:]
                yield from filterfalse(self.closed.__contains__, later[is_able[later]].data)
                return

    def _one_core_of(self, rank: int) -> Placement:
        worker = self._by_rank[rank]
        return Placement(((worker, 1),), 1, 0, self._speeds[worker])

    def _whole_worker(self, job: Job) -> Placement | None:
        """Place a pilot on the first idle worker of its group, or return None."""
        group = self._spec.workers_of(job.worker_group or 0)
        for worker in map(self._by_rank.__getitem__, self._open):
            if worker in group and self._cores[worker] == job.cores:
                return Placement(((worker, job.cores),), job.cores, 0, self._speeds[worker])
        return None

    def idle_speed(self, job: Job, without: frozenset[int]) -> float:
        """Return the job's speed if all workers were idle and those in `without` missing, or 0 if it could not run."""
        if job.worker_group is None:
            return self._spec.speed_for(job.cores, job.memory, without, job.task.speed if job.task else None)
        is_missing = without.issuperset(self._spec.workers_of(job.worker_group))
        return 0.0 if is_missing else self._spec.groups[job.worker_group].speed

    def place_on(self, job: Job, shares: tuple[tuple[int, int], ...]) -> Placement | None:
        """Return the job's placement on exactly these workers, or None if they have no room."""
        each = job.memory // job.cores
        if any(cores > self._cores[worker] or cores * each > self._memory[worker] for worker, cores in shares):
            return None
        return Placement(shares, job.cores, each, min(self._speeds[worker] for worker, _ in shares))

    def take(self, placement: Placement) -> None:
        """Mark a placement's cores and memory as in use."""
        for worker, cores in placement.shares:
            self._cores[worker] -= cores
            if placement.memory_per_core:
                self._memory[worker] -= cores * placement.memory_per_core
            if worker not in self.closed:
                self.free_cores -= cores
                if not self._cores[worker]:
                    del self._open[bisect_left(self._open, self._ranks[worker])]

    def give_back(self, placement: Placement) -> None:
        """Mark a placement's cores and memory as free."""
        for worker, cores in placement.shares:
            if worker not in self.closed:
                self.free_cores += cores
                if not self._cores[worker]:
                    insort(self._open, self._ranks[worker])
            self._cores[worker] += cores
            if placement.memory_per_core:
                self._memory[worker] += cores * placement.memory_per_core

    def close(self, *, down: frozenset[int] | None = None, retired: frozenset[int] | None = None) -> None:
        """Say which workers are down, or which are out of service. Neither kind gets a new job."""
        self.down = self.down if down is None else down
        self.retired = self.retired if retired is None else retired
        before, self.closed = self.closed, self.down | self.retired
        for worker in sorted(before ^ self.closed):
            sign = 1 if worker in before else -1
            self.cores += sign * self._spec.group_of(worker).cores
            self.free_cores += sign * self._cores[worker]
            if self._cores[worker] and sign > 0:
                insort(self._open, self._ranks[worker])
            elif self._cores[worker]:
                del self._open[bisect_left(self._open, self._ranks[worker])]

    def busy_cores(self, worker: int) -> int:
        return self._spec.group_of(worker).cores - self._cores[worker]

    def reusable_cores(self, placement: Placement) -> int:
        """Return how many of a placement's cores another job could have afterwards."""
        if not self.closed or not placement.shares:
            return placement.cores
        return sum([cores for worker, cores in placement.shares if worker not in self.closed])

    def copy(self) -> Self:
        """Return a pool whose cores can be taken and given back without changing this one."""
        twin = copy(self)
        twin._cores, twin._memory, twin._open = self._cores[:], self._memory[:], self._open[:]
        return twin

    def shared_with(self, other: Self) -> Self:
        """Return a pool in which cores and memory are free only if they are free in both pools."""
        both = self.copy()
        cores = np.minimum(self._cores, other._cores, out=np.asarray(both._cores))
        np.minimum(self._memory, other._memory, out=np.asarray(both._memory))
        ranks = np.array(self._open, np.intp)
        free = cores[np.asarray(self._by_rank)[ranks]]
        both._open, both.free_cores = ranks[free > 0].tolist(), int(free.sum())
        return both


class SharedPool(WorkerPool):
    """This pool is time-shared. Jobs are on no particular worker, and only the element's memory limits how many run."""

    def __init__(self, spec: ComputeSpec) -> None:
        super().__init__(spec)
        self._taken = 0
        self._memory_up = Memo(self._find_memory_up, 1)

    def place(self, job: Job, only: float | None = None) -> Placement | None:
        """Return a placement on no worker in particular, or None if the element has too little memory left."""
        each = job.memory // job.cores
        fits = not each or self._taken + each * job.cores <= self._memory_up[self.down]
        return Placement((), job.cores, each, self._spec.groups[0].speed) if fits else None

    def take(self, placement: Placement) -> None:
        self._taken += placement.cores * placement.memory_per_core

    def give_back(self, placement: Placement) -> None:
        self._taken -= placement.cores * placement.memory_per_core

    def _find_memory_up(self, down: frozenset[int]) -> float:
        return sum(self._memory) - sum(self._memory[worker] for worker in down if self._memory[worker] < inf)
