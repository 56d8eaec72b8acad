"""Turning a request for a plan into a board that the scenario's planner has filled."""

from collections.abc import Callable, Iterable
from math import inf

import numpy as np

from actors.failures.suspects import Suspects
from actors.platform.actor import GridActor
from actors.platform.fitting import Column
from actors.scheduling.availability import Availability
from actors.scheduling.queued.deliveries import Deliveries
from actors.scheduling.workflows.board import Board
from actors.scheduling.workflows.core_plan import Busy
from actors.scheduling.workflows.costs import CorePool, Costs
from tokens import Address, ComputeStatus, DataFile, Job, Locations, PlanWorkflow, Suspicion, Token, WorkflowPlan


def inputs_of(request: PlanWorkflow) -> dict[str, DataFile]:
    """Return the input files of all the tasks to plan, by their names."""
    return {file.name: file for _, job in request.tasks for file in job.inputs}


class PlanBuilder:
    """This works out each task's time in each pool of cores, and has the scenario's `Planner` place the tasks."""

    def __init__(self, actor: GridActor, suspects: Suspects) -> None:
        self._grid = actor.grid
        self._availability = Availability(actor.grid, suspects)
        self._deliveries = Deliveries(actor.grid, suspects)
        self._policy = actor.grid.rules.planner.create(actor.stream("planner"))
        self.costs = Costs(actor.grid)

    def learn(self, news: Iterable[Token]) -> None:
        """Take note of what is down."""
        for each in news:
            if isinstance(each, Suspicion):
                self._availability.suspects.learn(each)
            elif isinstance(each, ComputeStatus):
                self._availability.learn(each)

    def build(
        self,
        request: PlanWorkflow,
        locations: dict[str, Locations],
        deployed: Column,
        busy: Callable[[list[CorePool]], Busy],
    ) -> Board | WorkflowPlan:
        """Return the filled board, or a refusal if some task can run nowhere.

        `deployed` says when a task can be at each element, and `busy` gives the cores that other work takes. Raises
        ValueError if the policy leaves a task out.
        """
        pools, times = self.costs.pools(self._availability.workers_down), {}
        positions = np.array([pool.position for pool in pools], dtype=np.intp)
        fitting, overheads = self._grid.fitting, np.array([pool.element.overhead for pool in pools])
        speeds: dict[object, Column] = {}
        for task, job in request.tasks:
            if (kind := (job.cores, job.memory, self._availability.candidates(job).positions.tobytes())) not in speeds:
                speeds[kind] = self._speeds(job, pools, request.avoid)
            if not speeds[kind].any():
                return WorkflowPlan(refusal=f"no core: no element that could run {job.name} is up", can_wait=True)
            able, times[task] = speeds[kind].nonzero()[0], np.full(len(pools), inf)
            times[task][able] = fitting.expected_times(job, positions[able], speeds[kind][able]) + overheads[able]
            if job.inputs:
                where = [locations[file.name] for file in job.inputs]
                times[task] += self._deliveries.estimate(job.inputs, where, 0.0).idle[positions]
            if size := sum(edge.size for edge in request.workflow.into[task]):
                times[task] += self.costs.reading(size)[positions]
        position = self._grid.fitting.position
        elsewhere = {task: (position[end.element or ""], time) for task, end, time in request.placed}
        blank = Board(request.workflow, dict(request.tasks), times, pools, self.costs, deployed, elsewhere, busy(pools))
        board = self._policy.plan(blank)
        if not isinstance(board, Board) or board.taken.keys() != blank.jobs.keys():
            raise ValueError(f"the planner {self._policy.name} must return a board with every task placed")
        return board

    def _speeds(self, job: Job, pools: list[CorePool], avoid: tuple[Address, ...]) -> Column:
        """Return the job's speed in each pool, or 0 where it cannot run.

        A task that is too wide for any one of an element's pools is entered under the first of them.
        """
        allowed, down = set(self._availability.candidates(job).positions.tolist()), self._availability.workers_down
        speeds, first, served = np.zeros(len(pools)), dict[int, int](), set()
        for index, (element, position, speed, _, _) in enumerate(pools):
            if position in allowed and element.address not in avoid:
                first.setdefault(position, index)
                speeds[index] = element.speed_for(job.cores, job.memory, down.get(position, ()), only=speed)
                served |= {position} if speeds[index] else set()
        for position, index in first.items():
            if position not in served:
                speeds[index] = pools[index].element.speed_for(job.cores, job.memory, down.get(position, ()))
        return speeds
