"""Which types of worker could run a job in a pilot."""

from collections import defaultdict
from itertools import compress, islice
from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np

from actors.failures.suspects import Suspects
from actors.platform.fitting import Column, Kind, Positions
from actors.platform.grid import Platform
from actors.platform.memo import Memo
from actors.scheduling.pilots.demand import WorkerType
from tokens import Address, Job

_JobClass: TypeAlias = tuple[tuple[WorkerType, ...], ...]
"""A job's class lists the types of worker that could run it, for each of its user's VOs in turn."""
_REMEMBERED = 2048


class _LargeEnough(NamedTuple):
    """These are the types of worker with the cores and the memory for a kind of job, with a row for each."""

    types: list[tuple[int, WorkerType]]
    """Each type, after the place of its VO among those of the job's user."""
    positions: Positions
    speeds: Column
    leads: Column
    """The seconds of its wall time that a new pilot uses up before its first job arrives."""
    limits: Column


class JobClasses:
    """This numbers the classes of job, and knows which of their types of worker seem to be up."""

    def __init__(self, grid: Platform, queue: Address, suspects: Suspects) -> None:
        self.workers_down: dict[Address, frozenset[int]] = {}
        self._grid = grid
        self._queue = queue
        self._suspects = suspects
        self._has_limits = any(each.max_walltime for each in grid.compute.values())
        self._large_enough = Memo(self._find_large_enough, _REMEMBERED)
        self._known = Memo(self._find_number, _REMEMBERED)
        self._numbers: dict[_JobClass, int] = {(): 0}
        self._usable: list[dict[WorkerType, None]] = []
        self._served: defaultdict[WorkerType, set[int]] = defaultdict(set)

    def of(self, job: Job) -> int:
        """Return the number of the job's class, which is 0 if no new pilot would take it."""
        kind, has_time = self._grid.fitting.kind_of(job), None
        if self._has_limits:
            _, positions, speeds, leads, limits = self._large_enough[kind]
            needed = job.walltime or self._grid.fitting.expected_times(job, positions, speeds)
            has_time = (leads + needed <= limits).tobytes()
        return self._known[kind, has_time]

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

    def _find_large_enough(self, kind: Kind) -> _LargeEnough:
        grid, (cores, memory, *_) = self._grid, kind
        types = [
            (tier, WorkerType(element.address, number))
            for tier, able in enumerate(grid.fitting.by_vo[kind])
            for element in map(grid.fitting.elements.__getitem__, able.positions.tolist())
            for number, group in enumerate(element.groups)
            if cores <= group.cores and (group.memory is None or memory <= group.memory)
        ]
        own = [(grid.compute[each.element], each.group) for _, each in types if self._has_limits]
        return _LargeEnough(
            types,
            np.array([grid.fitting.position[element.address] for element, _ in own], np.intp),
            np.array([element.groups[group].speed for element, group in own]),
            np.array([element.start_overhead + grid.round_trip(self._queue, element.address) for element, _ in own]),
            np.array([element.max_walltime or inf for element, _ in own]),
        )

    def _find_number(self, key: tuple[Kind, bytes | None]) -> int:
        """Number the class of a kind of job. The bytes say which of its types have the time for it, unless all do."""
        types, has_time = self._large_enough[key[0]].types, key[1]
        tiers: defaultdict[int, list[WorkerType]] = defaultdict(list)
        for tier, worker_type in types if has_time is None else compress(types, has_time):
            tiers[tier].append(worker_type)
        return self._numbers.setdefault(tuple(map(tuple, tiers.values())), len(self._numbers))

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
