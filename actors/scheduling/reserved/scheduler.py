"""The base of the schedulers, which take DGridSim's six steps for jobs and for data, in a site and in the grid.

1. A request reaches a SubmissionService.
2. That queues it and tells the scheduler.
3. The scheduler fetches the queue, at once or at its next period.
4. It schedules the requests.
5. It hands what it has reserved to a DispatchService.
6. That starts it.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from math import ceil, inf
from typing import Any

from pydantic import Field

from actors.platform.memo import Memo
from actors.plugin.settings import Peer
from actors.scheduling.reserved.client import ReservationClient
from director import LAST, LATE, handles, tolerance
from tokens import (
    Address,
    DataFile,
    Dispatch,
    FetchRequests,
    Job,
    JobEnded,
    Locations,
    Message,
    Order,
    PlaceJob,
    Query,
    Queued,
    Requests,
    RequestsWaiting,
    ResolveFiles,
    Token,
)

_FETCH, _QUERY = FetchRequests(), Query()


class PeriodOver(Message, frozen=True):
    """This tells a scheduler that gathers requests that it is time to fetch them."""


class Scheduler(ReservationClient):
    """This is the base of the schedulers, which fetch their requests in batches. A subclass defines `schedule`."""

    period: float
    """How long it gathers requests, or 0 if it schedules them as they come."""

    class Settings(ReservationClient.Settings):
        dispatch: Peer = Field(description="This service starts what has been scheduled.")
        reservation: Peer = Field(
            description="It asks this service for current reservations, and knows only what the others have reported."
        )

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._reaches = Memo(self._find_reach)
        self.from_dispatch = Memo(partial(self.grid.latency, self.settings.dispatch))
        """The latency from its dispatch service to each actor."""
        self.to_dispatch = self.grid.latency(self.address, self.settings.dispatch)
        self._is_busy = False
        self._callers: dict[Address, None] = {}
        """The submission services that have requests waiting, in the order in which they said so."""

    async def schedule(self, batch: Sequence[Queued], locations: dict[str, Locations]) -> None:
        """Deal with a batch of requests. `locations` says where each of their files is, by its name."""
        raise NotImplementedError

    def files_to_locate(self, request: Any) -> Iterable[DataFile]:
        """Return the files about which the catalog must be asked before the request is scheduled."""
        raise NotImplementedError

    @handles(RequestsWaiting)
    def on_requests_waiting(self, _: RequestsWaiting) -> None:
        assert self.sender is not None
        self._callers[self.sender] = None
        if not self._is_busy:
            self._take_next_batch()

    @handles(PeriodOver)
    def fetch_requests(self, _: PeriodOver | None = None) -> None:
        submission = next(iter(self._callers))
        del self._callers[submission]
        self.send(submission, _FETCH)

    @handles(Requests)
    async def on_requests(self, requests: Requests) -> None:
        """Ask what is reserved and where the batch's files are, and then schedule it."""
        if batch := requests.queued:
            files = {file.name: file for each in batch for file in self.files_to_locate(each.request)}
            questions: list[tuple[Address, Token]] = [(self.settings.reservation, _QUERY)]
            if files:
                questions.append((self.settings.catalog, ResolveFiles(tuple(files.values()))))
            answers = await self.ask_all(questions)
            self.view.learn(answers[0])
            await self.schedule(batch, dict(zip(files, answers[1].locations)) if files else {})  # noqa: B905
        self._is_busy = False
        if self._callers:
            self._take_next_batch()

    def _take_next_batch(self) -> None:
        """Fetch the waiting requests now or, with a period, after the submissions of the instant when that is over."""
        self._is_busy = True
        if period := self.period:
            self.set_timer(PeriodOver(), at=ceil((self.now - tolerance(self.now)) / period) * period, priority=LAST)
        else:
            self.fetch_requests()

    async def let_settle(self) -> None:
        """Let the last request get as far as it can without time passing, so that the next one sees its booking."""
        await self.sleep(priority=LATE)

    def earliest_flow(self, site: str, lead: float, holders: Iterable[Address]) -> float:
        """Return when flows from these holders to the site can start.

        They must be reserved first. The orders then take `lead` to reach the dispatch service, and go on from there.
        """
        storage, reaches = self.grid.storage, self._reaches
        longest_trip, longest_way = reaches[site]
        for holder in holders:
            trip, way = reaches[storage[holder].site]
            if trip > longest_trip:
                longest_trip = trip
            if way > longest_way:
                longest_way = way
        return self.after(longest_trip + lead + longest_way)

    def through_dispatch(self, orders: Sequence[Order]) -> Order:
        """Return one order, to this scheduler's dispatch service, that stands for all of these."""
        by, latencies = inf, self.from_dispatch
        for order in orders:
            if (leaves := order.by - latencies[order.to]) < by:
                by = leaves
        return Order(self.settings.dispatch, Dispatch(tuple(orders)), by)

    def turn_down(self, request: PlaceJob, reason: str, may_pass: bool) -> None:
        """Tell a job's tracker that the job is rejected, or that it should be submitted again later.

        It can wait only if the obstacle `may_pass` and, where it has a deadline, if that obstacle is an outage.
        """
        job = request.job
        can_wait = may_pass and (job.deadline is None or self._awaits_recovery(job, job.submit + job.deadline, reason))
        ended = JobEnded(job, "unserved" if can_wait else "rejected", reason, attempt=request.attempt)
        self.send(request.report_to, ended)

    def _awaits_recovery(self, job: Job, deadline: float, reason: str) -> bool:
        """Say whether all elements that could still be in time are suspects, or all masters of an input are.

        A lost job that finds no path counts too, since only the scheduler of its data may know what has failed.
        """
        suspects, is_cut_off = self.view.suspects, job.is_retry and reason.startswith("no path")
        if not suspects and not is_cut_off:
            return False
        timely = [
            element.address
            for element in self.grid.compute.values()
            if job.may_run_at(element.site)
            and (speed := element.speed_for(job.cores, job.memory))
            and self.now + element.overhead + job.expected_time(element.site, speed) < deadline
        ]
        needed = [timely, *filter(None, (self.grid.masters[file.name] for file in job.inputs))]
        return bool(timely) and (is_cut_off or any(all(each in suspects for each in any_of) for any_of in needed))

    def _find_reach(self, site: str) -> tuple[float, float]:
        """Return how long it takes to reserve with a site's service and the grid's, and for an order to get there."""
        owner = self.owner_at(site)
        return max(self.round_trip(owner), self.round_trip(self.owner_at(None))), self.from_dispatch[owner]
