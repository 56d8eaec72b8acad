"""What a WorkflowPlanner has planned so far, which it keeps from one workflow to the next."""

from collections import defaultdict
from collections.abc import Container
from typing import NamedTuple

from sortedcontainers import SortedList

from actors.platform.timeline import Timeline
from actors.scheduling.workflows.core_plan import Busy, Core, end_of_use
from actors.scheduling.workflows.costs import CorePool
from tokens import LoadDescribed

CoreId = tuple[int, float, int]
"""An element's position, a speed, and a core's number among those of that speed. Failures do not renumber it."""


class PlannedTask(NamedTuple):
    """This is the time for which one task is planned on one core."""

    task: int
    core_id: CoreId
    start: float
    finish: float


class PlannedTasks:
    """This keeps the tasks of all open workflows, by the cores on which they are planned."""

    def __init__(self) -> None:
        self._by_workflow: defaultdict[str, list[PlannedTask]] = defaultdict(list)
        self._timelines: defaultdict[CoreId, Timeline] = defaultdict(Timeline)
        self._tasks: defaultdict[CoreId, SortedList[tuple[float, float]]] = defaultdict(SortedList)
        """The finish and start of each task, which a timeline does not tell apart."""

    def add(self, workflow: str, planned: PlannedTask) -> None:
        _, core_id, start, finish = planned
        self._by_workflow[workflow].append(planned)
        self._timelines[core_id].add(start, end_of_use(start, finish), 1)
        self._tasks[core_id].add((finish, start))

    def drop(self, workflow: str, now: float, but: Container[int] = ()) -> None:
        """Forget a workflow's plan, except for the tasks in `but`."""
        for planned in self._by_workflow.pop(workflow, ()):
            task, core_id, start, finish = planned
            if task in but:
                self._by_workflow[workflow].append(planned)
            elif finish > now:
                self._timelines[core_id].add(max(start, now), end_of_use(start, finish), -1)
                self._tasks[core_id].remove((finish, start))

    def busy(self, load: LoadDescribed, now: float, pools: list[CorePool]) -> Busy:
        """Return what takes each core from now on: these plans, and the jobs that the broker knows of."""
        numbers = {(pool.position, pool.speed): number for number, pool in enumerate(pools)}
        busy, running_until = dict[Core, Timeline](), dict[Core, float]()
        for core_id, tasks in list(self._tasks.items()):
            while tasks and tasks[0][0] <= now:
                tasks.pop(0)
            if not tasks:
                del self._tasks[core_id], self._timelines[core_id]
            elif (pool := numbers.get(core_id[:2])) is not None and core_id[2] < pools[pool].cores:
                self._timelines[core_id].forget(now)
                busy[pool, core_id[2]], (finish, start) = self._timelines[core_id], tasks[0]
                running_until[pool, core_id[2]] = finish if start <= now else 0.0
        fastest_first = defaultdict(list)
        for number in sorted(range(len(pools)), key=lambda number: -pools[number].speed):
            fastest_first[pools[number].position].append(number)
        for position, taken in load.busy:
            ends = sorted((end for end, cores in taken for _ in range(cores)), reverse=True)
            cores = [(pool, core) for pool in fastest_first[position] for core in range(pools[pool].cores)]
            # The broker's figures include this planner's tasks once they run, so those cores are matched first.
            cores.sort(key=lambda core: -running_until.get(core, 0.0))
            for core, end in zip(cores, ends, strict=False):
                if end > max(now, running_until.get(core, 0.0)):
                    busy[core] = busy[core].copy() if core in busy else Timeline()
                    busy[core].add(now, end, 1)
        return busy
