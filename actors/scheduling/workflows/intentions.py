"""What a planner has planned so far, kept from one workflow to the next."""

from collections import defaultdict
from collections.abc import Container
from typing import NamedTuple

from sortedcontainers import SortedList

from actors.platform.timeline import Timeline
from actors.scheduling.workflows.core_plan import Busy, Core, end_of_use
from actors.scheduling.workflows.costs import Pool
from tokens import LoadDescribed

Seat = tuple[int, float, int]
"""An element's position, a speed, and a core's number among those of that speed. Failures do not renumber it."""


class Intention(NamedTuple):
    task: int
    seat: Seat
    start: float
    finish: float


class Intentions:
    def __init__(self) -> None:
        self._by_workflow: defaultdict[str, list[Intention]] = defaultdict(list)
        self._timelines: defaultdict[Seat, Timeline] = defaultdict(Timeline)
        self._tasks: defaultdict[Seat, SortedList[tuple[float, float]]] = defaultdict(SortedList)
        """The finish and start of each task, which a timeline does not tell apart."""

    def add(self, workflow: str, intention: Intention) -> None:
        _, seat, start, finish = intention
        self._by_workflow[workflow].append(intention)
        self._timelines[seat].add(start, end_of_use(start, finish), 1)
        self._tasks[seat].add((finish, start))

    def drop(self, workflow: str, now: float, but: Container[int] = ()) -> None:
        """Forget a workflow's plan, but for these tasks."""
        for intention in self._by_workflow.pop(workflow, ()):
            task, seat, start, finish = intention
            if task in but:
                self._by_workflow[workflow].append(intention)
            elif finish > now:
                self._timelines[seat].add(max(start, now), end_of_use(start, finish), -1)
                self._tasks[seat].remove((finish, start))

    def busy(self, load: LoadDescribed, now: float, pools: list[Pool]) -> Busy:
        """The cores that these plans take from now on, together with the jobs that the broker knows of."""
        numbers = {(pool.position, pool.speed): number for number, pool in enumerate(pools)}
        busy, running_until = dict[Core, Timeline](), dict[Core, float]()
        for seat, tasks in list(self._tasks.items()):
            while tasks and tasks[0][0] <= now:
                tasks.pop(0)
            if not tasks:
                del self._tasks[seat], self._timelines[seat]
            elif (pool := numbers.get(seat[:2])) is not None and seat[2] < pools[pool].cores:
                self._timelines[seat].forget(now)
                busy[pool, seat[2]], (finish, start) = self._timelines[seat], tasks[0]
                running_until[pool, seat[2]] = finish if start <= now else 0.0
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
