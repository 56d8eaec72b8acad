"""DGridSim's six steps, which are the same for jobs and for data, in a site and in the grid.

1. A request reaches a SubmissionService, 2. which queues it and tells the scheduler. 3. The scheduler fetches the
queue, at once or at its next period, and 4. schedules it. 5. It hands what it has reserved to a DispatchService,
6. which starts it.
"""

from collections.abc import Iterable, Sequence
from math import ceil, inf
from typing import Any

from pydantic import Field

from actors.platform.actor import GridActor
from actors.platform.memo import Memo
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.scheduling.reserved.booker import Booker
from director import LAST, LATE, handles, tolerance
from tokens import (
    Address,
    DataFile,
    Dispatch,
    FetchRequests,
    Job,
    JobEnded,
    Locations,
    Order,
    PlaceJob,
    Query,
    Queued,
    RequestData,
    Requests,
    RequestsWaiting,
    ResolveFiles,
    SubmitJob,
    Suspicion,
    Token,
)

_WAITING, _FETCH, _QUERY = RequestsWaiting(), FetchRequests(), Query()


@register
class SubmissionService(GridActor):
    """Queues requests, for jobs or for data, until its scheduler fetches them."""

    class Settings(GridActor.Settings):
        scheduler: Peer = Field(description="Who is told that requests wait, and fetches them.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._queue: list[Queued] = []

    @handles(SubmitJob)
    def on_submit_job(self, submission: SubmitJob) -> None:
        if self.sender is None:
            raise ValueError("post a job to a user interface, which keeps the run open for it")
        self.on_request(PlaceJob(submission.job, self.sender, submission.attempt))

    @handles(PlaceJob, RequestData)
    def on_request(self, request: PlaceJob | RequestData) -> None:
        self._queue.append(Queued(request, self.defer()))
        if len(self._queue) == 1:
            self.send(self.settings.scheduler, _WAITING)

    @handles(Suspicion)
    def on_suspicion(self, news: Suspicion) -> None:
        self.send(self.settings.scheduler, news)

    @handles(FetchRequests)
    def on_fetch(self, _: FetchRequests) -> Requests:
        queued, self._queue = tuple(self._queue), []
        return Requests(queued)


@register
class DispatchService(GridActor):
    """Sends on the orders that start what a scheduler has reserved, in the models with reservations."""

    @handles(Dispatch)
    def on_dispatch(self, dispatch: Dispatch) -> None:
        for order in dispatch.orders:
            self.send(order.to, order.token)


class Scheduler(Booker):
    """Steps 3 to 5. A subclass says how a batch is scheduled."""

    class Settings(Booker.Settings):
        dispatch: Peer = Field(description="Starts what it has scheduled.")
        reservation: Peer = Field(description="Whose tables it asks for; of others it knows what is pushed.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._reaches = Memo(self._find_reach)
        self._busy = False
        self._called = False

    @property
    def period(self) -> float:
        """0 to schedule requests as they come."""
        raise NotImplementedError

    async def schedule(self, batch: Sequence[Queued], locations: dict[str, Locations]) -> None:
        raise NotImplementedError

    def files_to_locate(self, request: Any) -> Iterable[DataFile]:
        raise NotImplementedError

    @handles(RequestsWaiting)
    async def on_requests_waiting(self, _: RequestsWaiting) -> None:
        submission, self._called = self.sender, True
        assert submission is not None
        if self._busy:
            return
        self._busy = True
        while self._called:
            if period := self.period:  # after the submissions of that instant
                await self.sleep(at=ceil((self.now - tolerance(self.now)) / period) * period, priority=LAST)
            self._called = False
            requests: Requests = await self.ask(submission, _FETCH)
            if requests.queued:
                await self.schedule(requests.queued, await self._look_around(requests.queued))
        self._busy = False

    async def let_settle(self) -> None:
        """Requests are under way side by side. This lets the last one get as far as it can without time passing."""
        await self.sleep(priority=LATE)

    def earliest_flow(self, site: str, lead: float, holders: Iterable[Address]) -> float:
        """When flows can start: after the reservations, then `lead` to reach dispatch, then the order's way."""
        storage = self.grid.storage
        reaches = [self._reaches[each] for each in {None, site, *(storage[each].site for each in holders)}]
        return self.after(max(trip for trip, _ in reaches) + lead + max(way for _, way in reaches))

    def through_dispatch(self, orders: Sequence[Order]) -> Order:
        """One order, to this scheduler's dispatch service, that stands for all of them."""
        dispatch = self.settings.dispatch
        by = min((order.by - self.grid.latency(dispatch, order.to) for order in orders), default=inf)
        return Order(dispatch, Dispatch(tuple(orders)), by)

    def turn_down(self, request: PlaceJob, reason: str, may_pass: bool) -> None:
        """If what is in its way `may_pass`, a job waits for that; one with a deadline only if it is an outage."""
        job = request.job
        can_wait = may_pass and (job.deadline is None or self._awaits_recovery(job, job.submit + job.deadline, reason))
        ended = JobEnded(job, "unserved" if can_wait else "rejected", reason, attempt=request.attempt)
        self.send(request.report_to, ended)

    def _awaits_recovery(self, job: Job, deadline: float, reason: str) -> bool:
        """Whether all elements that could still be in time are suspects, or else all masters of an input.

        If a lost job finds no path, what it was lost to may be known only to the scheduler of its data.
        """
        suspects, is_cut_off = self.view.suspects, job.is_retry and reason.startswith("no path")
        timely = [
            element.address
            for element in (self.grid.compute.values() if suspects or is_cut_off else ())
            if job.may_run_at(element.site)
            and (speed := element.speed_for(job.cores, job.memory))
            and self.now + element.overhead + job.expected_time(element.site, speed) < deadline
        ]
        needed = [timely, *filter(None, (self.grid.masters[file.name] for file in job.inputs))]
        return bool(timely) and (is_cut_off or any(all(each in suspects for each in any_of) for any_of in needed))

    async def _look_around(self, batch: Sequence[Queued]) -> dict[str, Locations]:
        files = {file.name: file for each in batch for file in self.files_to_locate(each.request)}
        questions: list[tuple[Address, Token]] = [(self.settings.reservation, _QUERY)]
        if files:
            questions.append((self.settings.catalog, ResolveFiles(tuple(files.values()))))
        tables, *resolved = await self.ask_all(questions)
        self.view.learn(tables)
        return dict(zip(files, resolved[0].locations, strict=True)) if files else {}

    def _find_reach(self, site: str | None) -> tuple[float, float]:
        """The round trip to a site's reservation service, and the way from this scheduler's dispatch to the site."""
        owner = self.owner_at(site)
        return self.round_trip(owner), self.grid.latency(self.settings.dispatch, owner) if site else 0.0
