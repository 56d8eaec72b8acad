"""The future use of an element's workers, for a queue that plans ahead."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from itertools import accumulate
from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from actors.compute.pool import Placement, WorkerPool
from actors.platform.hardware import ComputeSpec
from actors.platform.memo import Memo, once
from actors.platform.timeline import Timeline
from director import not_after, tolerance
from tokens import Job

# A job that takes no time still needs its cores at its instant.
_SHORTEST = 1e-6
_MEMORY_STEPS = 32
"""Into how many steps an outlook divides memory. That has a bearing only on speed."""


@dataclass(eq=False)
class Lot:
    """A set of cores among which it does not matter which a job gets: one worker's, or all those of one speed."""

    speed: float
    worker: int | None
    cores: int = 0
    memory: int | None = None
    cores_taken: Timeline = field(default_factory=Timeline)
    memory_taken: Timeline = field(default_factory=Timeline)

    def room(self, job: Job, start: float, end: float) -> tuple[int, float]:
        """Return how many cores it has for the job from `start` until `end`, and the first start that may have more."""
        most, until = _peak(self.cores_taken, start, end)
        room, each = self.cores - round(most), job.memory // job.cores
        if each and self.memory is not None:
            most, freed = _peak(self.memory_taken, start, end)
            if (fitting := (self.memory - round(most)) // each) <= room:
                room, until = fitting, freed if fitting < room else max(freed, until)
        return (0 if job.worker_group is not None and room < job.cores else max(room, 0)), until


Parts: TypeAlias = tuple[tuple[Lot, int], ...]


class Allocation(NamedTuple):
    """The cores that a job has or is promised, from `start` until `end`."""

    start: float
    end: float
    parts: Parts
    """Each lot that is used, and how many of its cores."""
    memory_per_core: int


class _Outlook:
    """This knows for each worker a time before which it has no room, so that a search need not look at most of them."""

    def __init__(self, lots: list[Lot], changed: set[Lot]) -> None:
        """Begin with idle lots, but for those in `changed`, to which its owner goes on adding."""
        self._changed = changed
        self._columns = {lot: column for column, lot in enumerate(lots)}
        self._step = max([lot.memory or 0 for lot in lots], default=0) // _MEMORY_STEPS + 1
        self._times = np.zeros((_MEMORY_STEPS, len(lots)))
        """For each whole number of steps of memory, when each worker first has that much and a core free."""

    def not_before(self, memory: int, now: float) -> NDArray[np.float64]:
        """Return for each worker a time, from `now` on, before which it has no core with that much memory."""
        for lot in self._changed:
            self._times[:, self._columns[lot]] = self._first_times(lot, now)
        self._changed.clear()
        times: NDArray[np.float64] = np.maximum(self._times[min(memory // self._step, _MEMORY_STEPS - 1)], now)
        return times

    def _first_times(self, lot: Lot, now: float) -> list[float]:
        times: list[float] = []
        start, _ = lot.cores_taken.first_gap(lot.cores - 1, now, 0.0)
        for begins, _, level in lot.memory_taken.steps(start):
            steps = ((lot.memory or 0) - round(level)) // self._step + 1
            if steps > len(times):
                times += [begins] * (steps - len(times))
        return times + [max(start, lot.memory_taken.idle_from)] * (_MEMORY_STEPS - len(times))


class Lots:
    """The planned use of the workers that are up and in service, divided into lots.

    With `by_worker` each worker is a lot of its own. That is slower, but only then is it known where memory is free.
    """

    def __init__(self, spec: ComputeSpec, pool: WorkerPool, *, by_worker: bool) -> None:
        self._spec = spec
        self._pool = pool
        self._of_worker: dict[int, Lot] = {}
        of_speed: dict[float, Lot] = {}
        for position, group in enumerate(spec.groups):
            workers = [each for each in spec.workers_of(position) if each not in pool.closed]
            if by_worker:
                self._of_worker |= {each: Lot(group.speed, each, group.cores, group.memory) for each in workers}
            elif workers:
                lot = of_speed.setdefault(group.speed, Lot(group.speed, None))
                lot.cores += group.cores * len(workers)
                self._of_worker |= dict.fromkeys(workers, lot)
        self._lots = sorted(dict.fromkeys(self._of_worker.values()), key=lambda lot: -lot.speed)
        self._speeds = list(dict.fromkeys(lot.speed for lot in self._lots))
        self._changed: set[Lot] = set()
        self._allowed = Memo(self._find_allowed)

    @once
    def _outlook(self) -> _Outlook:
        return _Outlook(self._lots, self._changed)

    def holding(self, placement: Placement, start: float, end: float) -> Allocation:
        """Return the allocation that stands for cores which a job holds already."""
        parts: dict[Lot, int] = {}
        for worker, cores in placement.shares:
            if lot := self._of_worker.get(worker):
                parts[lot] = parts.get(lot, 0) + cores
        return Allocation(start, end, tuple(parts.items()), placement.memory_per_core)

    def enter(self, allocation: Allocation, now: float, sign: int = 1) -> None:
        """Take what is left of an allocation or, with a sign of -1, give it back."""
        for lot, cores in allocation.parts:
            self._changed.add(lot)
            lot.cores_taken.add(allocation.start, allocation.end, sign * cores, now)
            if allocation.memory_per_core and lot.memory is not None:
                lot.memory_taken.add(allocation.start, allocation.end, sign * cores * allocation.memory_per_core, now)

    def book(self, job: Job, time_at: Callable[[Job, float], float], now: float) -> Allocation:
        """Take and return the earliest time for a job that could run here, on the fastest cores that are free then."""
        best, only = None, job.task.speed if job.task else None
        for speed in self._speeds:
            allowed = self._allowed[speed, only, job.worker_group]
            found = self._earliest(job, allowed, now, max(time_at(job, speed), _SHORTEST)) if allowed else None
            if found and (best is None or not not_after(best.start, found.start)):
                best = found
        assert best is not None
        self.enter(best, now)
        return best

    def advance(
        self, job: Job, allocation: Allocation, time_at: Callable[[Job, float], float], now: float
    ) -> Allocation:
        """Move an allocation to the earliest time that the others leave for it, and return it."""
        if len(self._lots) == 1 and self._lots[0].worker is None:
            # Most allocations stay where they are, which can be seen without taking them out.
            (lot,), duration = self._lots, allocation.end - allocation.start
            gaps = lot.cores_taken.gaps(lot.cores - job.cores, now, allocation.start)
            if all(closes < allocation.start and closes - opens < duration - _SHORTEST for opens, closes in gaps):
                return allocation
        self.enter(allocation, now, -1)
        return self.book(job, time_at, now)

    def has_room_now(self, job: Job, time: float, now: float) -> bool:
        """Say whether the job might start now if it took this long. A further allocation never turns no into yes."""
        # A job that has just ended may have been planned to last a rounding error longer.
        start, end = now + tolerance(now), now + max(time, _SHORTEST) - tolerance(now + time)
        if len(self._lots) == 1:
            return self._lots[0].cores_taken.peak(start, end) + job.cores <= self._lots[0].cores
        hopeful = (self._outlook.not_before(job.memory // job.cores, now) <= start).nonzero()[0].tolist()
        totals = accumulate(self._lots[index].room(job, start, end)[0] for index in hopeful)
        return any(total >= job.cores for total in totals)

    def placement(self, job: Job, allocation: Allocation) -> Placement | None:
        """Return the workers and cores that an allocation stands for, or None if they are not free now."""
        shares: list[tuple[int, int]] = []
        for lot, cores in allocation.parts:
            if lot.worker is not None:
                shares.append((lot.worker, cores))
            elif found := self._pool.place(Job("", cores=cores), only=lot.speed):
                shares += found.shares
            else:
                return None
        return self._pool.place_on(job, tuple(shares))

    def _find_allowed(self, wanted: tuple[float, float | None, int | None]) -> "array[int]":
        """Return the positions of the lots that have a least speed and, if given, an only speed and a group."""
        speed, only, group = wanted
        workers = None if group is None else self._spec.workers_of(group)
        allowed = array("q")
        for position, lot in enumerate(self._lots):
            if lot.speed >= speed and only in (None, lot.speed) and (workers is None or lot.worker in workers):
                allowed.append(position)
        return allowed

    def _earliest(self, job: Job, allowed: "array[int]", now: float, duration: float) -> Allocation | None:
        """Return the earliest allocation for the job on the lots at these positions, or None if they are too small."""
        each, lots = job.memory // job.cores, self._lots
        if len(allowed) == 1 and (lot := lots[allowed[0]]).worker is None:
            start, closes = lot.cores_taken.first_gap(lot.cores - job.cores, now, duration)
            found = Allocation(start, min(start + duration, closes), ((lot, job.cores),), each)
            return found if job.cores <= lot.cores else None
        times = self._outlook.not_before(each, now)[allowed]
        order = times.argsort(kind="stable")
        unseen: Iterator[tuple[float, int]] = zip(times[order].data, np.take(allowed, order).data, strict=True)
        # A lot has at most the room that was last seen in it, until the time when it could have more.
        rooms: dict[int, int] = {}
        changes, coming, total = [(inf, -1)], next(unseen), 0
        while (start := min(changes[0], coming)[0]) < inf:
            end = start + duration - tolerance(start + duration) / 2
            while min(changes[0], coming)[0] <= start and not (start == now and total >= job.cores):
                if coming < changes[0]:
                    index, coming = coming[1], next(unseen, (inf, -1))
                else:
                    index = heappop(changes)[1]
                room, until = lots[index].room(job, start, end)
                total, rooms[index] = total + room - rooms.get(index, 0), room
                heappush(changes, (until, index))
            if total >= job.cores:
                for position, (_, index) in enumerate(changes):
                    if rooms.get(index):
                        rooms[index], until = lots[index].room(job, start, end)
                        changes[position] = until, index
                heapify(changes)
                if (total := sum(rooms.values())) >= job.cores:
                    return Allocation(start, start + duration, self._share_out(job.cores, rooms), each)
        return None

    def _share_out(self, wanted: int, rooms: dict[int, int]) -> Parts:
        parts = []
        for index, room in sorted(rooms.items()):
            if cores := min(room, wanted):
                parts.append((self._lots[index], cores))
                wanted -= cores
        return tuple(parts)


def _peak(timeline: Timeline, start: float, end: float) -> tuple[float, float]:
    """Return the most that is taken from `start` until `end`, and when that much is last freed."""
    most, until = 0.0, inf
    for begins, ends, level in timeline.steps(start):
        if begins >= end:
            break
        if level and level >= most:
            most, until = level, ends
    return most, until
