"""The WorkflowBooker, which plans workflows in the models with reservations."""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
from msgspec.structs import replace

from actors.data.handoff import edges_to_read, legs
from actors.information.service import InformationService
from actors.platform.memo import Memo
from actors.plugin.registry import register
from actors.scheduling.reserved.client import MOST_TRIES, ReservationClient
from actors.scheduling.reserved.cores import Cores, Window
from actors.scheduling.reserved.paths import Need
from actors.scheduling.reserved.retry_hints import RetryHints
from actors.scheduling.reserved.transfer_plans import BookingPlan, StagingRequest
from actors.scheduling.workflows.board import Board
from actors.scheduling.workflows.core_plan import Busy
from actors.scheduling.workflows.costs import CorePool
from actors.scheduling.workflows.plan_builder import PlanBuilder, inputs_of
from actors.scheduling.workflows.progress import feeds_for
from director import handles, not_after
from tokens import (
    Address,
    Booking,
    Endpoint,
    Feed,
    Job,
    ListResources,
    Locations,
    PlanWorkflow,
    Query,
    Recall,
    ResolveFiles,
    Slot,
    Step,
    Task,
    Token,
    WorkflowPlan,
)


@dataclass
class _TaskBooking:
    """This holds what is to be reserved for one task: its cores, its inputs and the edges into it."""

    task: int
    dispatch_id: str
    site: str
    plan: BookingPlan
    feeds: list[Feed] = field(default_factory=list)
    window: Window | None = None


@dataclass
class _WorkflowBooking:
    """This is the state of one try at booking a workflow."""

    request: PlanWorkflow
    locations: dict[str, Locations]
    hints: RetryHints
    start: float
    entries: list[_TaskBooking] = field(default_factory=list)
    brought: dict[tuple[str, str], tuple[Feed, float]] = field(default_factory=dict)
    """By file and site, the edges that are booked already, and when they arrive."""


@register
class WorkflowBooker(ReservationClient):
    """Books each edge and task as early as it can, on the planner's elements and in its order: all or none."""

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._cores = Memo(self._find_cores)

    @cached_property
    def _builder(self) -> PlanBuilder:
        return PlanBuilder(self, self.view.suspects)

    @handles(PlanWorkflow)
    async def on_plan_workflow(self, request: PlanWorkflow) -> WorkflowPlan:
        """Plan the tasks and reserve all that they need, and plan again a few times if an owner refuses."""
        manager, jobs, refusal = self.sender, [job for _, job in request.tasks], ""
        assert manager is not None
        hints, owners = (
            RetryHints(max(job.margin for job in jobs)),
            [self.owner_at(site) for site in (None, *self.grid.sites)],
        )
        lead = self._lead(manager, owners)
        for _ in range(MOST_TRIES):
            locations = await self._gather_news(request, owners)
            draft = _WorkflowBooking(request, locations, hints, self.after(lead + hints.margin))
            board = self._builder.build(
                request, locations, np.full(len(self.grid.compute), draft.start), self._reserved
            )
            if not isinstance(board, Board):
                return board
            if refusal := self._enter(draft, board):
                self.view.drop(each for entry in draft.entries for each in entry.plan.reservations)
                break
            bookings, answers = await self.reserve_all([entry.plan for entry in draft.entries])
            if bookings is not None:
                self._report(draft)
                return WorkflowPlan(tuple(map(_step, draft.entries, bookings)))
            refusal, _ = hints.learn(answers)
        if jobs[0].deadline is not None:
            self._report(draft)
        return WorkflowPlan(refusal=refusal, can_wait=jobs[0].deadline is None)

    @handles(Recall)
    def on_recall(self, _: Recall) -> None:
        """Ignore a recall, since its plans are in the reservation tables and are cancelled there."""

    async def _gather_news(self, request: PlanWorkflow, owners: list[Address]) -> dict[str, Locations]:
        """Find the inputs, and then learn what is reserved and what is down."""
        files = inputs_of(request)
        found = (await self.ask(self.settings.catalog, ResolveFiles(tuple(files.values())))).locations if files else ()
        questions: list[tuple[Address, Token]] = [(owner, Query()) for owner in owners]
        questions += [
            (each.address, ListResources()) for each in self.grid.roles if issubclass(each.type, InformationService)
        ]
        answers = await self.ask_owners(questions)
        for tables in answers[: len(owners)]:
            self.view.learn(tables)
        self._builder.learn(news for answer in answers[len(owners) :] if answer for news in answer.news)
        return dict(zip(files, found, strict=True))

    def _report(self, draft: _WorkflowBooking) -> None:
        """Report the tasks' inputs as demand, whether or not they could be booked, but only the first time."""
        jobs = dict(draft.request.tasks)
        for entry in draft.entries:
            job = jobs[entry.task]
            if not (job.is_retry or (job.task and job.task.is_deployed)):
                self.report_demands(job.inputs, draft.locations, Endpoint(entry.site))

    def _find_cores(self, element: Address) -> Cores:
        return Cores(self.grid.compute[element], self.view)

    def _lead(self, manager: Address, owners: list[Address]) -> float:
        """Return how long it takes to reserve, to tell the manager, to deploy a task, and to ask for its edges."""
        latency, asking = self.grid.latency, self._builder.costs.longest_request
        deploying = max(latency(manager, owner) for owner in owners)
        return max(map(self.round_trip, owners)) + latency(self.address, manager) + deploying + asking

    def _reserved(self, pools: list[CorePool]) -> Busy:
        """Return when each core is taken. A worker's k-th core counts as taken while at least k are reserved."""
        busy = {}
        for number, pool in enumerate(pools):
            first = 0
            for worker in pool.workers:
                cores = pool.element.group_of(worker).cores
                reserved = self.view[f"{pool.element.address}/{worker}", "cores"]
                for core in range(cores if reserved.idle_from > self.now else 0):
                    if (taken := reserved.above(core + 0.5, self.now)).idle_from > self.now:
                        busy[number, first + core] = taken
                first += cores
        return busy

    def _enter(self, draft: _WorkflowBooking, board: Board) -> str:
        """Put the whole workflow in the view, or as much as fits. Return why the rest does not, or nothing."""
        workflow, start = draft.request.workflow, draft.start
        made_at = {task: there for task, there, _ in draft.request.placed}
        made: dict[int | None, float] = {task: time for task, _, time in draft.request.placed}
        unhindered = dict(made)  # the same, if data took no time
        for task in board.taken:
            job, ready, edges, element = board.jobs[task], start, workflow.into[task], self._element_for(board, task)
            draft.entries.append(
                entry := _TaskBooking(task, self.new_name(), self.grid.compute[element].site, BookingPlan(job.name))
            )
            feeds = [(edge.parent, each) for edge in edges for each in feeds_for(self.grid, workflow, edge, made_at)]
            for parent, feed in feeds:
                ready = max(ready, self._book_feed(draft, feed, element, max(start, made.get(parent, 0.0))))
                if ready == inf:
                    return f"no path: {feed.file.name} cannot be brought"
            if refusal := self._book_task(draft, job, self._cores[element], ready):
                return refusal
            assert entry.window is not None
            made_at[task] = entry.window.reader
            made[task], free = entry.window.end, max([start, *(unhindered.get(edge.parent, 0.0) for edge in edges)])
            unhindered[task] = free + entry.window.end - max(ready, entry.plan.ready)
            if job.deadline is not None and not not_after(entry.window.end - 1e-10, job.submit + job.deadline):
                lacking = "path" if not_after(unhindered[task], job.submit + job.deadline) else "core"
                return f"no {lacking}: {job.name} would end after the deadline"
        return ""

    def _element_for(self, board: Board, task: int) -> Address:
        """Return the planner's element for a task, unless memory, which planners ignore, would hold it up there."""
        job, fit = board.jobs[task], board.taken[task]
        planned = board.pools[fit.pool].element.address

        def end(element: Address, job: Job, ready: float) -> float:
            window = self._cores[element].earliest(job, ready)
            return inf if window is None else window.end

        if not job.memory or end(planned, job, fit.start) <= end(planned, replace(job, memory=0), fit.start):
            return planned
        options = zip(board.pools, board.ready(task).tolist(), board.times[task].tolist(), strict=True)
        ends = {
            pool.element.address: end(pool.element.address, job, ready) for pool, ready, time in options if time < inf
        }
        return min(ends, key=lambda element: (ends[element], element != planned))

    def _book_feed(self, draft: _WorkflowBooking, feed: Feed, element: Address, time: float) -> float:
        """Plan an edge's file for the last task, unless it comes to that site anyway, and return its arrival."""
        entry, flows = draft.entries[-1], []
        if (feed.file.name, entry.site) not in draft.brought:
            for source, end in legs(self.grid, feed.source, feed.file.size, element):
                need = Need(feed.file, (_name_of(source),), end, time, inf)
                if (flow := self.paths.soonest(need)) is None:
                    return inf
                self.paths.take(need, [flow])
                name, _, reservations = need.taken[0]
                entry.plan.reservations += reservations
                time = flow.end + flow.route.latency
                flows.append(self.paths.reserved(name, flow, time))
            draft.brought[feed.file.name, entry.site] = replace(feed, flows=tuple(flows)), time
        feed, time = draft.brought[feed.file.name, entry.site]
        entry.feeds.append(feed)
        return time

    def _book_task(self, draft: _WorkflowBooking, job: Job, cores: Cores, ready: float) -> str:
        """Plan the last task's inputs, its reading of its edges, and its cores. Return why not, or nothing."""
        entry, window = draft.entries[-1], cores.earliest(job, ready)
        if window is not None and job.inputs:
            where = draft.locations, window.reader, lambda _: draft.start, None, draft.hints.unavailable
            (inputs,) = self.transfer_planner.plan([StagingRequest(job.name, entry.dispatch_id, job.inputs, *where)])
            inputs.reservations += entry.plan.reservations
            entry.plan = inputs
        for file in (
            edges_to_read(self.grid, Task("", feeds=tuple(entry.feeds)), cores.element.address) if window else ()
        ):
            assert window is not None
            need = Need(file, (entry.site,), window.reader, ready, inf)
            if (flow := self.paths.soonest(need)) is None:
                return f"no path: {file.name} cannot be read"
            self.paths.take(need, [flow])
            self.transfer_planner.add_transfers(entry.plan, need, "read")
        if window is not None and (job.inputs or entry.plan.transfers):
            window = cores.postponed(job, window, max(ready, entry.plan.ready))
        if window is None or entry.plan.refusal:
            return entry.plan.refusal or f"no core: the workers that {job.name} needs are down"
        entry.window, reservations = window, cores.reservations(job, window)
        self.view.plan(reservations)
        entry.plan.reservations[:0] = reservations
        return ""


def _name_of(end: Endpoint) -> str:
    return (end.element or end.site) if end.worker is None else f"{end.element}/{end.worker}"


def _step(entry: _TaskBooking, booking: Booking) -> Step:
    assert entry.window is not None
    (element, shares, _, start, end), (owner, name) = entry.window, booking.held[0]
    slot = Slot(name, owner, shares, start, end, booking.supplies, booking.transfers)
    feeds = tuple(entry.feeds)
    return Step(
        entry.task, element.address, None, start, end, feeds, entry.dispatch_id, (), slot, booking.held, booking.orders
    )
