"""The WorkflowPlanner."""

from collections import defaultdict
from functools import cached_property, partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from actors.failures.suspects import Suspects
from actors.information.service import InformationService
from actors.platform.actor import GridActor
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.scheduling.queued.broker import ResourceBroker
from actors.scheduling.workflows.board import Board
from actors.scheduling.workflows.core_plan import Busy, Core
from actors.scheduling.workflows.costs import Pool
from actors.scheduling.workflows.plan_builder import PlanBuilder, inputs_of
from actors.scheduling.workflows.progress import feeds_for
from director import handles
from tokens import (
    Address,
    DescribeLoad,
    Edge,
    Endpoint,
    ListResources,
    LoadDescribed,
    Locations,
    PlanWorkflow,
    Recall,
    ResolveFiles,
    Step,
    Token,
    WorkflowPlan,
)


class _Intended(NamedTuple):
    task: int
    element: Address
    speed: float
    core: int
    start: float
    finish: float


@register
class WorkflowPlanner(GridActor):
    """Plans each workflow around its own earlier plans, and around the jobs that the broker knows of."""

    class Settings(GridActor.Settings):
        catalog: Peer = "catalog"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._intended: dict[str, list[_Intended]] = {}
        self._dispatch_ids = (f"{self.address}#{number}" for number in count(1))

    @cached_property
    def _builder(self) -> PlanBuilder:
        return PlanBuilder(self, Suspects())

    @handles(PlanWorkflow)
    async def on_plan_workflow(self, request: PlanWorkflow) -> WorkflowPlan:
        manager, name, latency = self.sender, request.workflow.name, self.grid.latency
        assert manager is not None
        locations, load = await self._look_around(request)
        self._builder.learn(load.news)
        under_way = {task for task, _, time in request.placed if time > self.now}
        self._intended[name] = [each for each in self._intended.get(name, ()) if each.task in under_way]
        told = self.now + latency(self.address, manager)
        deployed = np.array([told + latency(manager, element) for element in self.grid.compute])
        board = self._builder.build(request, locations, deployed, partial(self._busy, load))
        return WorkflowPlan(self._steps(request, board, locations)) if isinstance(board, Board) else board

    @handles(Recall)
    def on_recall(self, recall: Recall) -> None:
        self._intended.pop(recall.workflow, None)

    async def _look_around(self, request: PlanWorkflow) -> tuple[dict[str, Locations], LoadDescribed]:
        """Where the inputs are, and what the broker knows. In a model without one, only what is down is learnt."""
        grid, files, jobs = self.grid, inputs_of(request), [job for _, job in request.tasks]
        broker = grid.service(ResourceBroker, grid.scope_of(self.address)) or grid.service(ResourceBroker, None)
        sites = tuple(dict.fromkeys(job.site for job in jobs if job.site))
        questions: list[tuple[Address, Token]] = [(broker, DescribeLoad(jobs[0].user, sites))] if broker else []
        questions += [(self.settings.catalog, ResolveFiles(tuple(files.values())))] if files else []
        answers = await self.ask_all(questions)
        locations = dict(zip(files, answers[-1].locations, strict=True)) if files else {}
        if broker:
            return locations, answers[0]
        services = [each.address for each in grid.roles if issubclass(each.type, InformationService)]
        heard = filter(None, await self.try_asking_all(services, ListResources()))
        return locations, LoadDescribed(tuple(news for answer in heard for news in answer.news), ())

    def _busy(self, load: LoadDescribed, pools: list[Pool]) -> Busy:
        numbers = {(pool.element.address, pool.speed): number for number, pool in enumerate(pools)}
        busy: defaultdict[Core, list[tuple[float, float]]] = defaultdict(list)
        for each in (each for own in self._intended.values() for each in own if each.finish > self.now):
            pool = numbers.get((each.element, each.speed))
            if pool is not None and each.core < pools[pool].cores:
                busy[pool, each.core].append((each.start, each.finish))
        fastest_first = defaultdict(list)
        for number, pool_of in sorted(enumerate(pools), key=lambda each: -each[1].speed):
            fastest_first[pool_of.position].append(number)
        for position, taken in load.busy:
            ends = sorted((end for end, cores in taken for _ in range(cores)), reverse=True)
            cores = [(pool, core) for pool in fastest_first[position] for core in range(pools[pool].cores)]
            # The broker's figures include this planner's tasks once they run, so those cores are matched first.
            cores.sort(
                key=lambda core: -max((end for start, end in busy.get(core, ()) if start <= self.now), default=0)
            )
            for core, end in zip(cores, ends, strict=False):
                busy[core].append((self.now, end))
        return busy

    def _steps(self, request: PlanWorkflow, board: Board, locations: dict[str, Locations]) -> tuple[Step, ...]:
        workflow, steps = request.workflow, []
        made_at = {task: Endpoint(*there[:2]) for task, there, _ in request.placed}
        elements = {task: board.pools[fit.pool].element.address for task, fit in board.taken.items()}
        made_at |= {task: self.grid.endpoint(element) for task, element in elements.items()}
        intended = self._intended.setdefault(workflow.name, [])
        for task, before in board.turns().items():
            fit, parents = board.taken[task], {edge.parent for edge in workflow.into[task]}
            pool, cores = board.pools[fit.pool], fit.cores
            edges = [*workflow.into[task], *(Edge(each, task, 0) for each in before if each not in parents)]
            intended += [
                _Intended(task, elements[task], board.pools[own].speed, core, fit.start, fit.finish)
                for own, core in cores
            ]
            feeds = tuple(feed for edge in edges for feed in feeds_for(self.grid, workflow, edge, made_at))
            where = tuple(locations[file.name] for file in board.jobs[task].inputs)
            speed = None if board.spans_pools(task, fit.pool) else pool.speed
            steps.append(
                Step(task, elements[task], speed, fit.start, fit.finish, feeds, next(self._dispatch_ids), where)
            )
        return tuple(steps)
