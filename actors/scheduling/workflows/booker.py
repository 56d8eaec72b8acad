"""The WorkflowBooker."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np

from actors.data.handoff import legs
from actors.plugin.registry import register
from actors.scheduling.reserved.booker import MOST_TRIES, Booker, why_refused
from actors.scheduling.reserved.cores import Cores, Window
from actors.scheduling.reserved.paths import Need
from actors.scheduling.reserved.transfer_plans import Plan, Wanted
from actors.scheduling.workflows.board import Board
from actors.scheduling.workflows.costs import Pool
from actors.scheduling.workflows.gaps import Busy
from actors.scheduling.workflows.plan_builder import Drafting
from actors.scheduling.workflows.planner import feed_for
from director import handles, not_after
from tokens import (
    Address,
    Booking,
    DataFile,
    Endpoint,
    Feed,
    Job,
    Locations,
    PlanWorkflow,
    Query,
    Recall,
    Slot,
    Step,
    WorkflowPlan,
)


@dataclass
class _Entry:
    task: int
    stay: str
    plan: Plan
    feeds: list[Feed] = field(default_factory=list)
    window: Window | None = None


@register
class WorkflowBooker(Booker):
    """Books each edge and task as early as it can, on the planner's elements and in its order: all or none."""

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._cores = cache(lambda element: Cores(self.grid.compute[element], self.view))

    @cached_property
    def _drafting(self) -> Drafting:
        return Drafting(self, self.view.suspects)

    @handles(PlanWorkflow)
    async def on_plan_workflow(self, request: PlanWorkflow) -> WorkflowPlan:
        manager, unavailable, refusal = self.sender, set[tuple[Address, str]](), ""
        assert manager is not None
        can_wait = self.grid.rules.detection is not None and request.tasks[0][1].deadline is None
        owners = [self.owner_at(site) for site in (None, *self.grid.sites)]
        lead = self._lead(manager, owners)
        for _ in range(MOST_TRIES):
            locations = await self._drafting.look_around(request)
            await self._read_tables(owners)
            start = self.after(lead)
            board = self._drafting.draft(request, locations, np.full(len(self.grid.compute), start), self._reserved)
            if not isinstance(board, Board):
                return board
            entries, refusal = self._enter(request, board, locations, start, unavailable)
            if refusal:
                self.view.drop(each for entry in entries for each in entry.plan.reservations)
                break
            bookings, answers = await self.reserve_all([entry.plan for entry in entries])
            if bookings is not None:
                return WorkflowPlan(tuple(map(_step, entries, bookings)))
            refusal, _ = why_refused(answers, unavailable)
        return WorkflowPlan(refusal=refusal, can_wait=can_wait)

    @handles(Recall)
    def on_recall(self, _: Recall) -> None:
        """Its plans are in the reservation tables."""

    async def _read_tables(self, owners: list[Address]) -> None:
        for tables in filter(None, await self.ask_owners([(owner, Query()) for owner in owners])):
            self.view.learn(tables)

    def _lead(self, manager: Address, owners: list[Address]) -> float:
        """To reserve, to tell the manager, to deploy, and for a task's request to reach its parent."""
        latency, costs = self.grid.latency, self._drafting.costs
        asking = max((float(costs.delays(each)[0].max()) for each in range(-1, len(costs.addresses))), default=0.0)
        deploying = max(latency(manager, owner) for owner in owners)
        return max(map(self.round_trip, owners)) + latency(self.address, manager) + deploying + asking

    def _reserved(self, pools: list[Pool]) -> Busy:
        """A worker's k-th core counts as taken while at least k are reserved."""
        busy: dict[tuple[int, int], list[tuple[float, float]]] = {}
        for number, pool in enumerate(pools):
            first = 0
            for worker in pool.workers:
                times, used = self.view[f"{pool.element.address}/{worker}", "cores"]
                cores = pool.element.group_of(worker).cores
                for (start, end), amount in zip(pairwise(times), used, strict=False):
                    for core in range(min(round(amount), cores) if self.now < end < inf else 0):
                        busy.setdefault((number, first + core), []).append((start, end))
                first += cores
        return busy

    def _enter(
        self,
        request: PlanWorkflow,
        board: Board,
        locations: dict[str, Locations],
        start: float,
        unavailable: set[tuple[Address, str]],
    ) -> tuple[list[_Entry], str]:
        """Put the whole workflow in the view. Returns what is there, and why it is not all if it is not."""
        workflow, entries = request.workflow, list[_Entry]()
        elements = {task: element for task, element, _ in request.placed}
        made: dict[int | None, float] = {task: time for task, _, time in request.placed}
        unhindered = dict(made)  # the same, if data took no time
        for task in board.taken:
            job, ready, edges = board.jobs[task], start, workflow.into[task]
            entries.append(entry := _Entry(task, self.new_name(), Plan(job.name)))
            elements[task] = self._element_for(board, task)
            for edge in edges:
                feed = feed_for(workflow, edge, elements)
                ready = max(ready, self._book_feed(entry, feed, elements[task], max(start, made.get(edge.parent, 0.0))))
                if ready == inf:
                    return entries, f"no path: {feed.name} cannot be brought"
            if refusal := self._book_task(
                entry, job, self._cores(elements[task]), ready, locations, start, unavailable
            ):
                return entries, refusal
            assert entry.window is not None
            made[task], free = entry.window.end, max([start, *(unhindered.get(edge.parent, 0.0) for edge in edges)])
            unhindered[task] = free + entry.window.end - max(ready, entry.plan.ready)
            if job.deadline is not None and not not_after(entry.window.end - 1e-10, job.submit + job.deadline):
                lacking = "path" if not_after(unhindered[task], job.submit + job.deadline) else "core"
                return entries, f"no {lacking}: {job.name} would end after the deadline"
        return entries, ""

    def _element_for(self, board: Board, task: int) -> Address:
        """The planner's, unless memory, which planners do not count, would hold the task up there."""
        job, fit = board.jobs[task], board.taken[task]
        planned = board.pools[fit.pool].element.address

        def end(element: Address, job: Job, ready: float) -> float:
            window = self._cores(element).earliest(job, ready)
            return inf if window is None else window.end

        if not job.memory or end(planned, job, fit.start) <= end(planned, replace(job, memory=0), fit.start):
            return planned
        options = zip(board.pools, board.ready(task).tolist(), board.times[task].tolist(), strict=True)
        ends = {
            pool.element.address: end(pool.element.address, job, ready) for pool, ready, time in options if time < inf
        }
        return min(ends, key=lambda element: (ends[element], element != planned))

    def _book_feed(self, entry: _Entry, feed: Feed, element: Address, time: float) -> float:
        """Returns when it would arrive."""
        flows = []
        for source, end in legs(self.grid, feed.element, element):
            need = Need(DataFile(feed.name, feed.size), (source.element or self.owner_at(source.site),), end, time, inf)
            flow = self.paths.soonest(need)
            if flow is None:
                return inf
            self.paths.take(need, [flow])
            name, _, reservations = need.taken[0]
            entry.plan.reservations += reservations
            time = flow.end + flow.route.latency
            flows.append(self.paths.reserved(name, flow, time, self.now))
        entry.feeds.append(feed._replace(flows=tuple(flows)))
        return time

    def _book_task(
        self,
        entry: _Entry,
        job: Job,
        cores: Cores,
        ready: float,
        locations: dict[str, Locations],
        start: float,
        unavailable: set[tuple[Address, str]],
    ) -> str:
        """Its inputs from the catalog, and its cores. Returns why not."""
        window = cores.earliest(job, ready)
        if window is not None and job.inputs:
            reader = Endpoint(window.site, window.element.address, window.shares[0][0])
            wanted = Wanted(
                job.name, entry.stay, self.now, job.inputs, locations, reader, lambda _: start, None, unavailable
            )
            (inputs,) = self.planner.plan([wanted])
            inputs.reservations += entry.plan.reservations
            entry.plan = inputs
            window = cores.postponed(job, window, max(ready, inputs.ready))
        if window is None or entry.plan.refusal:
            return entry.plan.refusal or f"no core: the workers that {job.name} needs are down"
        entry.window, reservations = window, cores.reservations(job, window)
        self.view.plan(reservations)
        entry.plan.reservations[:0] = reservations
        return ""


def _step(entry: _Entry, booking: Booking) -> Step:
    assert entry.window is not None
    (element, shares, _, start, end), (owner, name) = entry.window, booking.held[0]
    slot = Slot(name, owner, shares, start, end, booking.supplies, booking.deliveries + bool(entry.feeds))
    feeds = tuple(entry.feeds)
    return Step(
        entry.task, element.address, None, start, end, feeds, entry.stay, (), slot, booking.held, booking.orders
    )
