"""From a request for a plan to a board that the scenario's planner has filled."""

from collections.abc import Callable
from math import inf

import numpy as np

from actors.failures.suspects import Suspects
from actors.information.service import InformationService
from actors.platform.grid import GridActor
from actors.scheduling.queued.knowledge import Column, Knowledge
from actors.scheduling.workflows.board import Board
from actors.scheduling.workflows.costs import Costs, Pool
from actors.scheduling.workflows.gaps import Busy
from tokens import (
    Address,
    ComputeStatus,
    Job,
    ListResources,
    Locations,
    PlanWorkflow,
    ResolveFiles,
    Suspicion,
    WorkflowPlan,
)


class Drafting:
    def __init__(self, actor: GridActor, suspects: Suspects) -> None:
        self._actor = actor
        self._grid = actor.grid
        self._knowledge = Knowledge(actor.grid, suspects)
        self._policy = actor.grid.rules.planner.create(actor.stream("planner"))
        self._down: dict[int, frozenset[int]] = {}
        self.costs = Costs(actor.grid)

    async def look_around(self, request: PlanWorkflow) -> dict[str, Locations]:
        """Learn what is down, and return where the inputs are."""
        actor, grid = self._actor, self._grid
        if grid.rules.detection is not None:
            services = [each.address for each in grid.roles if issubclass(each.type, InformationService)]
            answers = await actor.try_asking_all(services, ListResources())
            for news in (news for answer in answers if answer for news in answer.news):
                if isinstance(news, Suspicion):
                    self._knowledge.suspects.learn(news)
                elif isinstance(news, ComputeStatus):
                    self._knowledge.learn(news, actor.address, actor.now)
                    self._down[self.costs.position[news.element]] = news.workers_down
        files = {file.name: file for _, job in request.tasks for file in job.inputs}
        if not files:
            return {}
        resolved = await actor.ask(actor.settings.catalog, ResolveFiles(tuple(files.values())))
        return dict(zip(files, resolved.locations, strict=True))

    def draft(
        self,
        request: PlanWorkflow,
        locations: dict[str, Locations],
        deployed: Column,
        busy: Callable[[list[Pool]], Busy],
    ) -> Board | WorkflowPlan:
        """The filled board, or a refusal. `deployed` says when a task can be at each element."""
        pools, costs, times = self.costs.pools(self._down), self.costs, {}
        positions = np.array([pool.position for pool in pools], dtype=np.intp)
        speeds: dict[object, Column] = {}
        for task, job in request.tasks:
            kind = job.cores, job.memory, job.site, tuple(site for site, _ in job.site_runtimes)
            if kind not in speeds:
                speeds[kind] = self._speeds(job, pools, request.avoid)
            if not speeds[kind].any():
                return WorkflowPlan(refusal=f"no core: no element that could run {job.name} is up", can_wait=True)
            own = zip(pools, speeds[kind].tolist(), strict=True)
            times[task] = np.array(
                [job.expected_time(pool.element.site, speed) if speed else inf for pool, speed in own]
            )
            if job.inputs:
                where = tuple(locations[file.name] for file in job.inputs)
                times[task] += self._knowledge.staging(job.inputs, where)[positions]
        elsewhere = {task: (costs.position[element], time) for task, element, time in request.placed}
        blank = Board(request.workflow, dict(request.tasks), times, pools, costs, deployed, elsewhere, busy(pools))
        board = self._policy.plan(blank)
        if not isinstance(board, Board) or board.taken.keys() != blank.jobs.keys():
            raise ValueError(f"the planner {self._policy.name} must return a board with every task placed")
        return board

    def _speeds(self, job: Job, pools: list[Pool], avoid: tuple[Address, ...]) -> Column:
        """Its pace in each pool, or 0. A task too wide for any of an element's pools is entered under the first."""
        allowed = set(self._knowledge.candidates(job)[0].tolist()) - {self.costs.position[each] for each in avoid}
        speeds, first, served = np.zeros(len(pools)), dict[int, int](), set()
        for index, (element, position, speed, _, _) in enumerate(pools):
            if position in allowed:
                first.setdefault(position, index)
                speeds[index] = element.speed_for(job.cores, job.memory, self._down.get(position, ()), only=speed)
                served |= {position} if speeds[index] else set()
        for position, index in first.items():
            if position not in served:
                speeds[index] = pools[index].element.speed_for(job.cores, job.memory, self._down.get(position, ()))
        return speeds
