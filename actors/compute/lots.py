"""The future use of an element's workers, for a queue that plans ahead."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from heapq import heapify, heappop, heappush
from itertools import accumulate
from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from actors.compute.lot import Lot, Outlook
from actors.compute.pool import Placement, WorkerPool
from actors.platform.hardware import ComputeSpec
from actors.platform.memo import Memo, once
from director import not_after, tolerance
from tokens import Job

_SHORTEST = 1e-6

Parts: TypeAlias = tuple[tuple[Lot, int], ...]


class Allocation(NamedTuple):
    """The cores that a job has or is promised, from `start` until `end`."""

    start: float
    end: float
    parts: Parts
    """Each lot that is used, and how many of its cores."""
    memory_per_core: int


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
            found = self._earliest(job, allowed, now, _planned_time(time_at(job, speed), now)) if allowed else None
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

    def move_to_free(
        self, job: Job, allocation: Allocation, time_at: Callable[[Job, float], float], now: float
    ) -> Allocation:
        """Move an allocation that is due to cores that are really free, if the others leave enough, and return it.

        The plan alone cannot tell those from the cores of a job that has overrun its estimate.
        """
        self.enter(allocation, now, -1)
        tries = (
            self._on_free_cores(job, speed, now, _planned_time(time_at(job, speed), now)) for speed in self._speeds
        )
        allocation = next(filter(None, tries), allocation)
        self.enter(allocation, now)
        return allocation

    def has_room_now(self, job: Job, time: float, now: float) -> bool:
        """Say whether the job might start now if it took this long. A further allocation never turns no into yes."""
        # A job that has just ended may have been planned to last a rounding error longer.
        start, end = now + tolerance(now), now + _planned_time(time, now) - tolerance(now + time)
        if len(self._lots) == 1:
            return self._lots[0].cores_taken.peak(start, end) + job.cores <= self._lots[0].cores
        hopeful = (self._not_before(job, now) <= start).nonzero()[0].tolist()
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

    @once
    def _outlook(self) -> Outlook:
        return Outlook(self._lots)

    def _not_before(self, job: Job, now: float) -> NDArray[np.float64]:
        """Bring the outlook up to date, and return for each lot a time before which it has no room for the job."""
        while self._changed:
            self._outlook.update(self._changed.pop(), now)
        return self._outlook.not_before(job.memory // job.cores, now)

    def _find_allowed(self, wanted: tuple[float, float | None, int | None]) -> "array[int]":
        """Return the positions of the lots that `_is_allowed` accepts with these arguments."""
        return array("q", [position for position, lot in enumerate(self._lots) if self._is_allowed(lot, *wanted)])

    def _is_allowed(self, lot: Lot, slowest: float, only: float | None, group: int | None) -> bool:
        """Say whether a lot is fast enough, and has the speed and is in the group to which a job may be tied."""
        is_in_group = group is None or lot.worker in self._spec.workers_of(group)
        return lot.speed >= slowest and only in (None, lot.speed) and is_in_group

    def _earliest(self, job: Job, allowed: "array[int]", now: float, duration: float) -> Allocation | None:
        """Return the earliest allocation for the job on the lots at these positions, or None if they are too small."""
        each, lots = job.memory // job.cores, self._lots
        if len(allowed) == 1 and (lot := lots[allowed[0]]).worker is None:
            start, closes = lot.cores_taken.first_gap(lot.cores - job.cores, now, duration)
            found = Allocation(start, min(start + duration, closes), ((lot, job.cores),), each)
            return found if job.cores <= lot.cores else None
        times = self._not_before(job, now)[allowed]
        order = times.argsort(kind="stable")
        unseen: Iterator[tuple[float, int]] = zip(times[order].data, np.take(allowed, order).data, strict=True)
        # A lot has at most the room that was last seen in it, until the time when it could have more.
        rooms: dict[int, int] = {}
        changes, coming, total = [(inf, -1)], next(unseen), 0
        while (start := min(changes[0], coming)[0]) < inf:
            end = _end_of(start, duration)
            # For a start now the lots come in their own order, so the first that are enough are those to take.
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

    def _on_free_cores(self, job: Job, speed: float, now: float, duration: float) -> Allocation | None:
        """Return an allocation from now on cores of at least that speed that are free and not promised, or None."""
        wanted, each, parts = job.cores, job.memory // job.cores, Counter[Lot]()
        only = job.task.speed if job.task else None
        for worker in self._pool.with_room(each, only):
            lot = self._of_worker[worker]
            if lot.speed < speed:  # All the workers that follow are too slow as well.
                break
            if self._is_allowed(lot, speed, only, job.worker_group):
                planned, _ = lot.room(job, now, _end_of(now, duration))
                if cores := min(self._pool.room_on(worker, wanted, each), planned - parts[lot]):
                    parts[lot], wanted = parts[lot] + cores, wanted - cores
            if not wanted:
                return Allocation(now, now + duration, tuple(parts.items()), each)
        return None

    def _share_out(self, wanted: int, rooms: dict[int, int]) -> Parts:
        """Take the wanted cores from the first lots. `rooms` has the free cores of each by its position."""
        parts = []
        for index, room in sorted(rooms.items()):
            if cores := min(room, wanted):
                parts.append((self._lots[index], cores))
                wanted -= cores
        return tuple(parts)


def _planned_time(time: float, now: float) -> float:
    """Return how long to plan for. A job that takes no time still needs its cores, for more than a rounding error."""
    return max(time, _SHORTEST, 8 * tolerance(now))


def _end_of(start: float, duration: float) -> float:
    """Return until when a job needs room. It may overlap the next by a rounding error."""
    return start + duration - tolerance(start + duration) / 2
