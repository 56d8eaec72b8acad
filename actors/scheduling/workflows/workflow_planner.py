"""The WorkflowPlanner, which is the service that consults a `Planner` policy in the models with queues."""

from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np
from pydantic import Field

from actors.failures.suspects import Suspects
from actors.information.service import InformationService
from actors.platform.actor import GridActor
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.scheduling.queued.broker import ResourceBroker
from actors.scheduling.workflows.board import Board
from actors.scheduling.workflows.plan_builder import PlanBuilder, inputs_of
from actors.scheduling.workflows.planned_tasks import PlannedTask, PlannedTasks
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


@register
class WorkflowPlanner(GridActor):
    """Plans each workflow around its own earlier plans, and around the jobs that the broker knows of."""

    class Settings(GridActor.Settings):
        catalog: Peer = Field("catalog", description="It asks this catalog where files are.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._planned = PlannedTasks()
        self._dispatch_ids = (f"{self.address}#{number}" for number in count(1))

    @cached_property
    def _builder(self) -> PlanBuilder:
        return PlanBuilder(self, Suspects())

    @handles(PlanWorkflow)
    async def on_plan_workflow(self, request: PlanWorkflow) -> WorkflowPlan:
        manager, name, latency = self.sender, request.workflow.name, self.grid.latency
        assert manager is not None
        locations, load = await self._gather_news(request)
        self._builder.learn(load.news)
        under_way = {task for task, _, time in request.placed if time > self.now}
        self._planned.drop(name, self.now, but=under_way)
        told = self.now + latency(self.address, manager)
        deployed = np.array([told + latency(manager, element) for element in self.grid.compute])
        board = self._builder.build(request, locations, deployed, partial(self._planned.busy, load, self.now))
        return WorkflowPlan(self._steps(request, board, locations)) if isinstance(board, Board) else board

    @handles(Recall)
    def on_recall(self, recall: Recall) -> None:
        self._planned.drop(recall.workflow, self.now)

    async def _gather_news(self, request: PlanWorkflow) -> tuple[dict[str, Locations], LoadDescribed]:
        """Return where the inputs are, and what the broker knows. Without a broker, it learns only what is down."""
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

    def _steps(self, request: PlanWorkflow, board: Board, locations: dict[str, Locations]) -> tuple[Step, ...]:
        """Remember a board's plan, and return its steps. A task also waits for those before it on its cores."""
        workflow, steps = request.workflow, []
        made_at = {task: Endpoint(*there[:2]) for task, there, _ in request.placed}
        elements = {task: board.pools[fit.pool].element.address for task, fit in board.taken.items()}
        made_at |= {task: self.grid.endpoint(element) for task, element in elements.items()}
        for task, before in board.turns().items():
            fit, parents = board.taken[task], {edge.parent for edge in workflow.into[task]}
            pool, cores = board.pools[fit.pool], fit.cores
            edges = [*workflow.into[task], *(Edge(each, task, 0) for each in before if each not in parents)]
            for own, core in cores:
                core_id = pool.position, board.pools[own].speed, core
                self._planned.add(workflow.name, PlannedTask(task, core_id, fit.start, fit.finish))
            feeds = tuple(feed for edge in edges for feed in feeds_for(self.grid, workflow, edge, made_at))
            where = tuple(locations[file.name] for file in board.jobs[task].inputs)
            speed = None if board.spans_pools(task, fit.pool) else pool.speed
            steps.append(
                Step(task, elements[task], speed, fit.start, fit.finish, feeds, next(self._dispatch_ids), where)
            )
        return tuple(steps)
