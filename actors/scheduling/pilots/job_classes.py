"""Which types of worker could run a job in a pilot."""

from collections import defaultdict
from collections.abc import Container, Hashable
from itertools import compress, islice
from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from actors.platform.grid import Platform
from actors.scheduling.pilots.demand import WorkerType
from tokens import Address, Job

_JobClass: TypeAlias = tuple[tuple[WorkerType, ...], ...]
"""A job's class lists the types of worker that could run it, for each of its user's VOs in turn."""


class _LargeEnough(NamedTuple):
    """These are the types of worker with the cores and the memory for a kind of job, with a row for each."""

    types: list[tuple[int, WorkerType]]
    """Each type, after the place of its VO among those of the job's user."""
    sites: list[str]
    speeds: NDArray[np.float64]
    leads: NDArray[np.float64]
    """The seconds of its wall time that a new pilot uses up before its first job arrives."""
    limits: NDArray[np.float64]
    classes: dict[bytes | None, int]
    """The classes of such jobs so far, by which of the types have the time for them."""


class JobClasses:
    """This numbers the classes of job, and knows which of their types of worker seem to be up."""

    def __init__(self, grid: Platform, queue: Address, suspects: Container[Address]) -> None:
        self.workers_down: dict[Address, frozenset[int]] = {}
        self._grid = grid
        self._queue = queue
        self._suspects = suspects
        self._has_limits = any(each.max_walltime for each in grid.compute.values())
        self._large_enough: dict[Hashable, _LargeEnough] = {}
        self._numbers: dict[_JobClass, int] = {(): 0}
        self._usable: list[dict[WorkerType, None]] = []
        self._served: defaultdict[WorkerType, set[int]] = defaultdict(set)

    def of(self, job: Job) -> int:
        """Return the number of the job's class, which is 0 if no new pilot would take it."""
        if (kind := self._grid.kind_of(job)) not in self._large_enough:
            self._large_enough[kind] = self._large_enough_for(job)
        types, sites, speeds, leads, limits, known = self._large_enough[kind]
        has_time = None
        if self._has_limits:
            needed = job.walltime or job.expected_times(sites, speeds)
            has_time = (leads + needed <= limits).tobytes()
        if has_time not in known:
            tiers: defaultdict[int, list[WorkerType]] = defaultdict(list)
            for tier, worker_type in types if has_time is None else compress(types, has_time):
                tiers[tier].append(worker_type)
            known[has_time] = self._numbers.setdefault(tuple(map(tuple, tiers.values())), len(self._numbers))
        return known[has_time]

    def usable(self, job_class: int) -> dict[WorkerType, None]:
        """Return the worker types that are up for a class of jobs, in the first of its VOs that has any."""
        self._update_usable()
        return self._usable[job_class]

    def served_by(self, worker_type: WorkerType) -> set[int]:
        """Return the classes of job for which this type is `usable`."""
        self._update_usable()
        return self._served[worker_type]

    def forget_usable(self) -> None:
        """Take in that the suspects or `workers_down` have changed."""
        self._usable.clear()
        self._served.clear()

    def _large_enough_for(self, job: Job) -> _LargeEnough:
        grid, memory = self._grid, job.memory // job.cores * job.cores
        types = [
            (tier, WorkerType(element.address, number))
            for tier, elements in enumerate(grid.elements_for(job))
            for element in elements
            for number, group in enumerate(element.groups)
            if job.cores <= group.cores and (group.memory is None or memory <= group.memory)
        ]
        own = [(grid.compute[each.element], each.group) for _, each in types if self._has_limits]
        return _LargeEnough(
            types,
            [element.site for element, _ in own],
            np.array([element.groups[group].speed for element, group in own]),
            np.array([element.start_overhead + grid.round_trip(self._queue, element.address) for element, _ in own]),
            np.array([element.max_walltime or inf for element, _ in own]),
            {},
        )

    def _update_usable(self) -> None:
        """Work out the usable worker types of each class of jobs for which they are not known."""
        if len(self._usable) < len(self._numbers):
            for tiers, number in islice(self._numbers.items(), len(self._usable), None):
                up = (dict.fromkeys(filter(self._is_up, tier)) for tier in tiers)
                self._usable.append(next(filter(None, up), {}))
                for worker_type in self._usable[number]:
                    self._served[worker_type].add(number)

    def _is_up(self, worker_type: WorkerType) -> bool:
        address, group = worker_type
        down = self.workers_down.get(address, frozenset())
        return address not in self._suspects and not down.issuperset(self._grid.compute[address].workers_of(group))
