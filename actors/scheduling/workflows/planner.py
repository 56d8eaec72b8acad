"""The WorkflowPlanner."""

from collections.abc import Mapping
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from actors.failures.suspects import Suspects
from actors.platform.grid import GridActor
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.scheduling.workflows.board import Board
from actors.scheduling.workflows.costs import Pool
from actors.scheduling.workflows.gaps import Busy
from actors.scheduling.workflows.plan_builder import Drafting
from director import handles
from tokens import Address, Edge, Feed, Locations, PlanWorkflow, Recall, Step, Workflow, WorkflowPlan


class _Intended(NamedTuple):
    task: int
    element: Address
    speed: float
    core: int
    start: float
    finish: float


def feed_for(workflow: Workflow, edge: Edge, elements: Mapping[int, Address]) -> Feed:
    if edge.parent is None:
        return Feed(workflow.name_of(edge), None, None, edge.size)
    return Feed(workflow.name_of(edge), workflow.tasks[edge.parent].name, elements[edge.parent], edge.size)


@register
class WorkflowPlanner(GridActor):
    """Plans each workflow around its own earlier plans. It knows nothing of other jobs."""

    class Settings(GridActor.Settings):
        catalog: Peer = "catalog"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._intended: dict[str, list[_Intended]] = {}
        self._stays = (f"{self.address}#{number}" for number in count(1))

    @cached_property
    def _drafting(self) -> Drafting:
        return Drafting(self, Suspects())

    @handles(PlanWorkflow)
    async def on_plan_workflow(self, request: PlanWorkflow) -> WorkflowPlan:
        manager, name, latency = self.sender, request.workflow.name, self.grid.latency
        assert manager is not None
        locations = await self._drafting.look_around(request)
        under_way = {task for task, _, time in request.placed if time > self.now}
        self._intended[name] = [each for each in self._intended.get(name, ()) if each.task in under_way]
        told = self.now + latency(self.address, manager)
        deployed = np.array([told + latency(manager, element) for element in self.grid.compute])
        board = self._drafting.draft(request, locations, deployed, self._busy)
        return WorkflowPlan(self._steps(request, board, locations)) if isinstance(board, Board) else board

    @handles(Recall)
    def on_recall(self, recall: Recall) -> None:
        self._intended.pop(recall.workflow, None)

    def _busy(self, pools: list[Pool]) -> Busy:
        numbers = {(pool.element.address, pool.speed): number for number, pool in enumerate(pools)}
        busy: dict[tuple[int, int], list[tuple[float, float]]] = {}
        for each in (each for own in self._intended.values() for each in own if each.finish > self.now):
            pool = numbers.get((each.element, each.speed))
            if pool is not None and each.core < pools[pool].cores:
                busy.setdefault((pool, each.core), []).append((each.start, each.finish))
        return busy

    def _steps(self, request: PlanWorkflow, board: Board, locations: dict[str, Locations]) -> tuple[Step, ...]:
        workflow, steps = request.workflow, []
        elements = {task: element for task, element, _ in request.placed}
        elements |= {task: board.pools[fit.pool].element.address for task, fit in board.taken.items()}
        intended = self._intended.setdefault(workflow.name, [])
        for task, before in board.turns().items():
            fit, parents = board.taken[task], {edge.parent for edge in workflow.into[task]}
            pool, cores = board.pools[fit.pool], board.cores_of(fit)
            edges = [*workflow.into[task], *(Edge(each, task, 0) for each in before if each not in parents)]
            intended += [
                _Intended(task, elements[task], board.pools[own].speed, core, fit.start, fit.finish)
                for own, core in cores
            ]
            feeds = tuple(feed_for(workflow, edge, elements) for edge in edges)
            sources = tuple(
                self.grid.sources(locations[file.name], pool.element.site) for file in board.jobs[task].inputs
            )
            speed = None if board.spans_pools(task, fit.pool) else pool.speed
            steps.append(Step(task, elements[task], speed, fit.start, fit.finish, feeds, next(self._stays), sources))
        return tuple(steps)
