"""A planner's view: the tasks to place, the cores, and what it has placed so far."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple, Self

import numpy as np

from actors.platform.fitting import Column
from actors.scheduling.workflows.core_plan import Busy, Core, CorePlan
from actors.scheduling.workflows.costs import CorePool, Costs
from director import tolerance
from tokens import Job, Workflow


class Fit(NamedTuple):
    """A fit is a place and a time that a task could have."""

    task: int
    pool: int
    start: float
    finish: float
    cores: tuple[Core, ...]


class Board:
    """A board is a planner's view of one workflow: its `jobs`, the `pools` of like cores, and what is `taken` so far.

    A task is given by its position in the workflow. A column is an array with a value for each of the pools.
    """

    def __init__(
        self,
        workflow: Workflow,
        jobs: Mapping[int, Job],
        times: Mapping[int, Column],
        pools: list[CorePool],
        costs: Costs,
        deployed: Column,
        elsewhere: Mapping[int, tuple[int, float]],
        busy: Busy,
    ) -> None:
        self.workflow = workflow
        self.jobs = jobs
        """The tasks to place, parents first."""
        self.times = times
        """How long each task would hold cores in each pool. It is infinite where the task cannot run."""
        self.pools = pools
        self.costs = costs
        self.positions = np.array([pool.position for pool in pools], dtype=np.intp)
        self.deployed = deployed
        """When a task can be at each element."""
        self._cores = np.array([pool.cores for pool in pools])
        self._elsewhere = elsewhere
        self._busy = busy
        self._clear()

    def blank(self) -> Self:
        """Return another board with nothing placed, on which to try a second plan."""
        other = copy(self)
        other._clear()
        return other

    @property
    def finish(self) -> float:
        """Return when the last of the placed tasks finishes."""
        return max(fit.finish for fit in self.taken.values())

    def parents(self, task: int) -> list[tuple[int, int]]:
        """Return those of the task's parents that are to be placed, each with the size of its edge."""
        return [(each, size) for each, _, size, _ in self.workflow.into[task] if each is not None and each in self.jobs]

    def children(self, task: int) -> list[tuple[int, int]]:
        """Return those of the task's children that are to be placed, each with the size of its edge."""
        return [(each, size) for _, each, size, _ in self.workflow.out_of[task] if each in self.jobs]

    def sources(self, task: int) -> list[tuple[float, int, int]]:
        """Return for each edge into the task when its data is made, at which element's position, and its size."""
        self._require_parents(task)
        return [
            (0.0, -1, size) if parent is None else (self._made[parent][1], self._made[parent][0], size)
            for parent, _, size, _ in self.workflow.into[task]
        ]

    def mean_time(self, task: int) -> float:
        """Return the task's time as a mean over the cores that could run it."""
        able = self.times[task] < inf
        return float(self.times[task][able] @ self._cores[able] / self._cores[able].sum())

    def mean_transfer(self, size: int) -> float:
        """Return the seconds that this many bytes take, as a mean over the pairs of sites with cores."""
        latency, pace = self.costs.mean_transfer
        return latency + size * pace

    def ready(self, task: int) -> Column:
        """Return when all the task's data could be at each pool, over idle links. Its parents must be placed."""
        ready = self.deployed
        for made, source, size in self.sources(task):
            asking, latency, pace = self.costs.delays(source)
            ready = np.maximum(ready, np.maximum(made, self.deployed + asking) + size * pace + latency)
        return ready[self.positions]

    def best(self, task: int, ready: Column | None = None, *, insert: bool = True, times: Column | None = None) -> Fit:
        """Return the fit in which the task would finish first. Raises ValueError if no pool is left to it.

        `ready` and `times` replace the task's own columns, and an infinite value in either rules a pool out. Without
        `insert`, the task goes after all that is planned on its cores, and never into an earlier gap.
        """
        ready, times = self.ready(task) if ready is None else ready, self.times[task] if times is None else times
        if self.jobs[task].cores == 1:
            core, start = self._plan.soonest(ready, times, insert) or (None, inf)
            fits = [] if core is None else [Fit(task, core[0], start, start + float(times[core[0]]), (core,))]
        else:
            fits = list(self._wide_fits(task, ready, times, insert))
        if not fits:
            raise ValueError(f"{self.jobs[task].name} can run in none of the pools that are left to it")
        soonest = min(fit.finish for fit in fits)
        return next(fit for fit in fits if fit.finish <= soonest + tolerance(soonest))

    def is_free(self, fit: Fit) -> bool:
        """Say whether the cores of a fit are still free for all its time."""
        return self._plan.are_free(fit.cores, fit.start, fit.finish)

    def take(self, fit: Fit) -> None:
        """Place a task. Raises ValueError if it is placed already, its cores are taken, or a parent is not placed."""
        self._require_parents(fit.task)
        if fit.task in self.taken or not self.is_free(fit):
            raise ValueError(f"{self.jobs[fit.task].name} is placed twice, or on cores that are taken")
        for core in fit.cores:
            self._plan.take(core, fit.start, fit.finish)
        self.taken[fit.task] = fit
        self._made[fit.task] = self.pools[fit.pool].position, fit.finish

    def not_before(self, fit: Fit) -> float:
        """Return when a task can be at its element, and the earlier tasks of other workflows have left its cores."""
        ends = (self._busy[core].freed(fit.start) for core in fit.cores if core in self._busy)
        return max([float(self.deployed[self.pools[fit.pool].position]), *ends])

    def turns(self) -> dict[int, list[int]]:
        """Return the placed tasks in order of time, each with those that come just before it on its cores."""
        turns, last_on = {}, dict[tuple[int, int], int]()
        # The sort is stable, so a parent that takes no time stays before its child.
        for fit in sorted(self.taken.values(), key=lambda fit: (fit.start, fit.finish)):
            cores = fit.cores
            turns[fit.task] = sorted({last_on[core] for core in cores if core in last_on})
            last_on |= dict.fromkeys(cores, fit.task)
        return turns

    def by_priority(self, priority: Callable[[int], float]) -> Iterator[int]:
        """Yield the tasks with parents first, and otherwise with the highest priority first.

        Priorities that differ only by rounding tie, and ties go to the first listed.
        """
        levels, level = {}, inf
        for value, task in sorted(((priority(task), task) for task in self.jobs), reverse=True):
            level = levels[task] = level if value + tolerance(value) >= level else value
        unplaced = {task: len(self.parents(task)) for task in self.jobs}
        ready = sorted((-levels[task], task) for task, count in unplaced.items() if not count)
        while ready:
            yield (task := heappop(ready)[1])
            for child, _ in self.children(task):
                unplaced[child] -= 1
                if not unplaced[child]:
                    heappush(ready, (-levels[child], child))

    def spans_pools(self, task: int, pool: int) -> bool:
        """Say whether the task is too wide for the pool, and so takes any cores of its element."""
        job, (element, _, speed, _, cores) = self.jobs[task], self.pools[pool]
        return cores < job.cores or not element.speed_for(job.cores, job.memory, only=speed)

    def _require_parents(self, task: int) -> None:
        for parent, *_ in self.workflow.into[task]:
            if parent is not None and parent not in self._made:
                raise ValueError(f"{self.jobs[task].name} cannot be placed before its parent {self.jobs[parent].name}")

    def _clear(self) -> None:
        self.taken: dict[int, Fit] = {}
        self._made = dict(self._elsewhere)
        self._plan = CorePlan(self._cores.tolist(), self._busy)

    def _wide_fits(self, task: int, ready: Column, times: Column, insert: bool) -> Iterator[Fit]:
        for pool in (ready + times < inf).nonzero()[0].tolist():
            own = (
                (self.positions == self.positions[pool]).nonzero()[0].tolist()
                if self.spans_pools(task, pool)
                else [pool]
            )
            time = float(times[pool])
            if found := self._plan.together(own, self.jobs[task].cores, float(ready[pool]), time, insert):
                yield Fit(task, pool, found[1], found[1] + time, found[0])
