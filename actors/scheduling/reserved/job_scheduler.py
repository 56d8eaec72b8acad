"""The JobScheduler, which books cores for a site or for the whole grid."""

from collections.abc import Iterable, Sequence
from functools import partial
from math import inf
from typing import Any, Literal, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from pydantic import Field, model_validator

from actors.jobs.tracker import entrust
from actors.platform.fitting import why_nothing_fits
from actors.platform.grid import Platform
from actors.platform.hardware import ComputeSpec
from actors.platform.memo import Memo
from actors.platform.rules import widened
from actors.plugin.policy import Mismatch, require
from actors.plugin.registry import register
from actors.plugin.settings import Peer, Role
from actors.scheduling.availability import Availability
from actors.scheduling.queued.feedback import FeedbackScheduler
from actors.scheduling.reserved.buddies import Buddies
from actors.scheduling.reserved.choices import Choices
from actors.scheduling.reserved.client import MOST_TRIES, combined
from actors.scheduling.reserved.cores import Cores, Window
from actors.scheduling.reserved.retry_hints import RetryHints
from actors.scheduling.reserved.scheduler import Scheduler
from actors.scheduling.reserved.transfer_plans import BookingPlan, StagingRequest
from actors.scheduling.reserved.window_policies import WindowPolicy
from director import handles, not_after
from tokens import (
    Address,
    Befriend,
    Booking,
    DataFile,
    DataVerdict,
    Endpoint,
    Job,
    LoadLevel,
    Locations,
    Message,
    Order,
    PlaceJob,
    Queued,
    RequestData,
    RunJob,
    Settled,
    Slot,
    Tables,
)


class WindowOver(Message, frozen=True):
    """This tells a site's scheduler that a job which it admitted has left these cores, so that its load falls."""

    cores: int


class _PendingJob(Struct):
    """This holds what a scheduler remembers of one job until it has admitted or rejected it."""

    request: PlaceJob
    locations: dict[str, Locations]
    hints: RetryHints
    tables: list[Tables]
    """What the site's reservation service has said, for the router that chose the site."""
    dispatch_id: str = ""
    has_asked_for_data: bool = False
    refusal: str = ""
    worth_retrying: bool = False


@register
class JobScheduler(Scheduler, FeedbackScheduler):
    """Admits a job if it can reserve its cores and its data in time, and else rejects it or passes it on."""

    class Settings(Scheduler.Settings):
        scope: Literal["site", "grid"] = Field(
            description="It books its site's cores by `policies.site_scheduler`, or the grid's by `policies.broker`."
        )
        data: Peer | None = Field(
            None, description="It asks this service for data, or else books cores and paths together."
        )
        buddies: Role | None = Field(None, description="It may pass a job to this service at other sites.")

        @model_validator(mode="after")
        def _only_sites_have_buddies(self) -> Self:
            if self.buddies and self.scope == "grid":
                raise ValueError("only a scheduler whose scope is site has buddies")
            return self

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        """Name the policies that this scheduler uses. Raises `Mismatch` for one that does not fit its settings."""

        def fits(policy: type) -> bool:
            if not issubclass(policy, WindowPolicy):
                return False
            return policy.migrates == bool(settings.buddies) and not (policy.needs_paths and settings.data)

        key = _POLICY_KEYS[settings.scope]
        does = f"a scheduler books the {settings.scope}'s cores {'and then asks for' if settings.data else 'with'} data"
        passes = f", and {'passes jobs to buddies' if settings.buddies else 'has no buddies'}" * (
            settings.scope == "site"
        )
        require(key, getattr(grid.rules, key), fits, does + passes)
        require("data_scheduler", grid.rules.data_scheduler, lambda _: True, "data travels on reserved paths")
        if settings.data is None and grid.rules.data_scheduler and grid.rules.data_scheduler.settings.period:  # type: ignore[attr-defined]
            raise Mismatch(
                "data_scheduler", "this model books paths together with cores, so data has no period of its own"
            )
        return *super().consults(settings, grid), key, "data_scheduler"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.policy: WindowPolicy = getattr(self.grid.rules, _POLICY_KEYS[self.settings.scope]).create(
            self.stream("policy")
        )
        self.period = self.policy.period
        fitting = self.grid.fitting
        positions = range(len(fitting.elements)) if self.settings.scope == "grid" else fitting.at_site[self.site]
        own = [fitting.elements[position] for position in positions]
        self._cores = {element.address: Cores(element, self.view) for element in own}
        self._availability = Availability(self.grid, self.view.suspects)
        self._leads = Memo(self._find_lead)
        self._own_among = Memo(self._find_own_among, 64)
        self._able_sites = Memo(self._find_able_sites, 64)
        self._friends: list[Address] = []
        self._buddies = None
        if self.settings.buddies:
            sites = list(dict.fromkeys(element.site for element in self.grid.compute.values()))
            cores = sum(element.cores for element in own)
            self._buddies = Buddies(self.site, sites, cores, self.policy.settings, self.stream("buddies"))

    def on_start(self) -> None:
        """Ask each buddy to send news of its load. A buddy has the same role at its site as this scheduler here."""
        role = (
            next((each.role for each in self.grid.roles if each.address == self.address), "") if self._buddies else ""
        )
        for site in self._buddies.levels if self._buddies else ():
            self.send(self._at(role, site), Befriend())

    @handles(Befriend)
    def on_befriend(self, _: Befriend) -> LoadLevel | None:
        assert self.sender is not None
        assert self._buddies is not None
        self._friends.append(self.sender)
        return LoadLevel(self.site, self._buddies.level) if self._buddies.level else None

    @handles(LoadLevel)
    def on_load_level(self, news: LoadLevel) -> None:
        assert self._buddies is not None
        self._buddies.levels[news.site] = news.level

    @handles(WindowOver)
    def on_window_over(self, over: WindowOver) -> None:
        self._count_load(-over.cores)

    def files_to_locate(self, request: PlaceJob) -> Iterable[DataFile]:
        return request.job.inputs

    async def schedule(self, batch: Sequence[Queued], locations: dict[str, Locations]) -> None:
        requests = {each.request.job.name: each.request for each in batch}
        for request in requests.values():
            self.await_outcome(request.job, request.report_to)
        for index, job in enumerate(self.policy.order([request.job for request in requests.values()])):
            if index:
                await self.let_settle()
            self.spawn(self._admit(_PendingJob(requests.pop(job.name), locations, RetryHints(job.margin), [])))
        if requests:
            raise ValueError(f"the policy {self.policy.name} left {', '.join(requests)} out of its order")

    async def _admit(self, pending: _PendingJob) -> None:
        """Book the job in the first of the policy's windows that works, or else pass it on or turn it down."""
        job = pending.request.job
        for _ in range(MOST_TRIES):
            windows = self._rank(pending)
            if not windows:
                self._pass_on_or_reject(pending)
                return
            pending.refusal = ""
            pending.worth_retrying = job.deadline is None
            for window in windows[:1] if self.settings.data else windows:
                pending.dispatch_id = self.new_name()
                book = self._book_apart if self.settings.data else self._book_together
                if await book(pending, window):
                    self._settle(pending, window.site, None)
                    return
            if not pending.worth_retrying:
                break
        self._settle(pending, windows[0].site, pending.refusal)

    def _rank(self, pending: _PendingJob) -> Sequence[Window]:
        """Return the windows to try, best first. For a job without a deadline that is the one that ends first."""
        job, locations, hints = pending.request.job, pending.locations, pending.hints
        own = self._own_among[self._availability.candidates(job).positions.tobytes()]
        if hints.unavailable:
            own = [each for each in own if (self.owner_at(each[0].element.site), "") not in hints.unavailable]
        elements = [(cores, self.after(lead + hints.margin)) for cores, lead in own]
        choices = Choices(job, elements, locations, self.paths, self.grid, self.now)
        if job.deadline is None:
            return list(filter(None, [choices.soonest()]))
        return list(self.policy.rank(job, choices))

    async def _book_apart(self, pending: _PendingJob, window: Window) -> bool:
        """Book the cores, and ask a data scheduler for the inputs by then. Say whether the job was dispatched.

        A job without a deadline goes the other way round: its data comes as early as it can, and then it gets cores.
        """
        job = pending.request.job
        if job.deadline is None:
            # The cores count as taken meanwhile, so that a burst spreads.
            intended = self._core_plan(job, window).reservations
            data = await self._ask_for_data(pending, window, None)
            self.view.drop(intended)
            if data is None:
                return False
            later = self._after_data(pending, window, data.ready)
            cores = None if later is None else await self._reserve(pending, self._core_plan(job, window := later))
        else:
            cores = await self._reserve(pending, self._core_plan(job, window))
            data = None if cores is None else await self._ask_for_data(pending, window, window.start)
        if cores is None or data is None:
            pending.tables += await self.cancel(cores or data or Booking())
            return False
        return await self._commit(pending, window, combined(cores, data))

    async def _book_together(self, pending: _PendingJob, window: Window) -> bool:
        """Plan the paths of the inputs and reserve them with the cores. Say whether the job was dispatched."""
        job, locations = pending.request.job, pending.locations
        lead = self.to_dispatch + pending.hints.margin
        earliest, due = partial(self.earliest_flow, window.site, lead), None if job.deadline is None else window.start
        where = locations, window.reader, earliest, due, pending.hints.unavailable
        (plan,) = self.transfer_planner.plan([StagingRequest(job.name, pending.dispatch_id, job.inputs, *where)])
        if plan.refusal:
            pending.refusal = pending.refusal or plan.refusal
            return False
        if due is None:
            later = self._after_data(pending, window, plan.ready)
            if later is None:
                self.view.drop(plan.reservations)
                return False
            window = later
        plan.reservations[:0] = self._core_plan(job, window).reservations
        booking = await self._reserve(pending, plan)
        return booking is not None and await self._commit(pending, window, booking)

    def _after_data(self, pending: _PendingJob, window: Window, ready: float) -> Window | None:
        """Return the earliest window on the same cores once the data is `ready`, or None if they have failed."""
        element = window.element.address
        pending.refusal = "no core: its worker has failed"
        return self._cores[element].postponed(
            pending.request.job, window, max(ready, self.after(self._leads[element] + pending.hints.margin))
        )

    def _core_plan(self, job: Job, window: Window) -> BookingPlan:
        plan = BookingPlan(job.name, reservations=self._cores[window.element.address].reservations(job, window))
        self.view.plan(plan.reservations)
        return plan

    async def _reserve(self, pending: _PendingJob, plan: BookingPlan) -> Booking | None:
        booking, answers = await self.reserve(plan)
        pending.tables += [answer.tables for answer in answers if answer.tables]
        if booking is None:
            pending.refusal, learnt = pending.hints.learn(answers)
            pending.worth_retrying |= learnt
        return booking

    async def _ask_for_data(self, pending: _PendingJob, window: Window, due: float | None) -> Booking | None:
        """Return the data scheduler's booking for the job's inputs, or None if it refuses."""
        job, dispatch = pending.request.job, self.settings.dispatch
        if not job.inputs:
            return Booking()
        lead = self.to_dispatch + (self.round_trip(self.owner_at(window.site)) if due is None else 0)
        is_demand, pending.has_asked_for_data = not (job.is_retry or pending.has_asked_for_data), True
        when = due, dispatch, lead, pending.hints.margin
        request = RequestData(job.name, pending.dispatch_id, job.inputs, window.reader, *when, is_demand)
        verdict: DataVerdict = await self.ask(self.settings.data, request)
        pending.refusal = verdict.refusal
        return verdict.booking

    async def _commit(self, pending: _PendingJob, window: Window, booking: Booking) -> bool:
        """Dispatch the job and its data if every order can still arrive in time, and else cancel. Say which."""
        request, (owner, name) = pending.request, booking.held[0]
        slot = Slot(name, owner, window.shares, window.start, window.end, booking.supplies, booking.transfers)
        run = Order(
            window.element.address,
            RunJob(request.job, (), request.report_to, pending.dispatch_id, request.attempt, slot=slot),
            window.start,
        )
        order = self.through_dispatch([run, *booking.orders])
        if not not_after(self.now + self.to_dispatch, order.by):
            pending.refusal = "no core: the reservations took until its window had begun"
            pending.hints.margin = widened(pending.hints.margin)
            pending.tables += await self.cancel(booking)
            return False
        entrust(self, request.report_to, request.job, request.attempt, run.to, order.to, booking.held)
        self.send(order.to, order.token)
        if self._buddies is not None:
            self._count_load(request.job.cores)
            time = request.job.true_time(window.site, window.speed)  # as its element will tell
            finish = window.start + window.element.holding_time(request.job, time)
            self.set_timer(WindowOver(request.job.cores), at=finish)
        return True

    def _settle(self, pending: _PendingJob, site: str | None, refusal: str | None) -> None:
        """End the work on a job: report its demand for files, tell its router, and turn it down if refused."""
        request = pending.request
        if site is not None and self.settings.data is None and not request.job.is_retry:
            self.report_demands(request.job.inputs, pending.locations, Endpoint(site))
        if request.router is not None:
            self.send(request.router, Settled(request.job.name, request.attempt, tuple(pending.tables)))
        if refusal is not None:
            self.turn_down(request, refusal, may_pass=self.grid.fitting.could_run(request.job))

    def _pass_on_or_reject(self, pending: _PendingJob) -> None:
        """Send a job for which there is no window to a buddy or, if there is none to take it, turn it down."""
        request, job = pending.request, pending.request.job
        positions = self._availability.candidates(job).positions
        if self._buddies is not None and positions.size:
            able = self._able_sites[positions.tobytes()]
            tried = (*request.tried, self.site)
            # A site that could never run the job does not let it die for want of a buddy that can.
            site = self._buddies.next_for(able, tried) or (
                None if any(each in able for each in tried) else next(iter(able))
            )
            if site is not None:
                entrust(self, request.report_to, job, request.attempt, able[site], via=None)
                passed = Order(self._at(self.settings.buddies, site), replace(request, tried=tried), inf)
                self.send(self.settings.dispatch, self.through_dispatch([passed]).token)
                return
        if positions.size:
            reason = "no core: none is free for long enough before the deadline"
        elif self.grid.fitting.could_run(job):
            reason = "no core: no element that could run it is up"
        else:
            reason = f"no core: {why_nothing_fits(job)}"
        self._settle(pending, None, reason)

    def _count_load(self, cores: int) -> None:
        if self._buddies is not None and self._buddies.count(cores):
            for friend in self._friends:
                self.send(friend, LoadLevel(self.site, self._buddies.level))

    def _find_lead(self, element: Address) -> float:
        """Return how long it takes to reserve an element's cores, and then to dispatch a job to it."""
        trip = self.round_trip(self.owner_at(self.grid.compute[element].site))
        return trip + self.to_dispatch + self.from_dispatch[element]

    def _find_own_among(self, positions: bytes) -> list[tuple[Cores, float]]:
        """Return those of the elements that this scheduler books, each with its lead."""
        addresses = [each.address for each in self._elements_at(positions)]
        return [(self._cores[each], self._leads[each]) for each in addresses if each in self._cores]

    def _find_able_sites(self, positions: bytes) -> dict[str, Address]:
        return {each.site: each.address for each in self._elements_at(positions)}

    def _elements_at(self, positions: bytes) -> list[ComputeSpec]:
        return [self.grid.fitting.elements[each] for each in np.frombuffer(positions, np.intp).tolist()]

    def _at(self, role: str, site: str) -> Address:
        address = self.grid.service(role, site)
        assert address is not None
        return address


_POLICY_KEYS = {"site": "site_scheduler", "grid": "broker"}
