"""DGridSim's six steps, which are the same for jobs and for data, in a site and in the grid.

1. A request reaches a SubmissionService, 2. which queues it and tells the scheduler. 3. The scheduler fetches the
queue, at once or at its next period, and 4. schedules it. 5. It hands what it has reserved to a DispatchService,
6. which starts it.
"""

from collections.abc import Iterable, Sequence
from itertools import count
from math import ceil, inf
from typing import Any

from pydantic import Field

from actors.platform.grid import GridActor
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.scheduling.reserved.view import View
from director import LATE, handles, tolerance
from tokens import (
    Address,
    ComputeStatus,
    DataFile,
    Dispatch,
    Entrusted,
    FetchRequests,
    Job,
    JobEnded,
    Locations,
    Notice,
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
    Tables,
    Token,
)

_WAITING, _FETCH, _QUERY = RequestsWaiting(), FetchRequests(), Query()


@register
class SubmissionService(GridActor):
    """Queues requests, for jobs or for data, until its scheduler fetches them."""

    class Settings(GridActor.Settings):
        scheduler: Peer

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
    """Sends on the orders that start what has been scheduled."""

    @handles(Dispatch)
    def on_dispatch(self, dispatch: Dispatch) -> None:
        for order in dispatch.orders:
            self.send(order.to, order.token)


class Scheduler(GridActor):
    """Steps 3 to 5. A subclass says how a batch is scheduled."""

    class Settings(GridActor.Settings):
        dispatch: Peer = Field(description="Starts what it has scheduled.")
        reservation: Peer = Field(description="Whose tables it asks for; of others it knows what is pushed.")
        catalog: Peer = "catalog"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.view = View(self.grid)
        self._numbers = count(1)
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

    @handles(Tables)
    def on_tables(self, tables: Tables) -> None:
        self.view.learn(tables)

    @handles(Suspicion)
    def on_suspicion(self, news: Suspicion) -> None:
        self.view.suspects.learn(news)

    @handles(ComputeStatus)
    def on_status(self, status: ComputeStatus) -> None:
        self.view.suspects.hear(status.element, status.time)

    @handles(Notice)
    def on_notice(self, notice: Notice) -> None:
        """Only a broker's policies read these."""

    @handles(RequestsWaiting)
    async def on_requests_waiting(self, _: RequestsWaiting) -> None:
        submission, self._called = self.sender, True
        assert submission is not None
        if self._busy:
            return
        self._busy = True
        while self._called:
            if period := self.period:  # after the submissions of that instant
                await self.sleep(at=ceil((self.now - tolerance(self.now)) / period) * period, priority=3 * LATE)
            self._called = False
            requests: Requests = await self.ask(submission, _FETCH)
            if requests.queued:
                await self.schedule(requests.queued, await self._look_around(requests.queued))
        self._busy = False

    async def let_settle(self) -> None:
        """Requests are under way side by side. This lets the last one get as far as it can without time passing."""
        await self.sleep(priority=LATE)

    def new_name(self) -> str:
        return f"{self.address}#{next(self._numbers)}"

    def through_dispatch(self, orders: Sequence[Order]) -> Order:
        """One order, to this scheduler's dispatch service, that stands for all of them."""
        dispatch = self.settings.dispatch
        by = min((order.by - self.grid.latency(dispatch, order.to) for order in orders), default=inf)
        return Order(dispatch, Dispatch(tuple(orders)), by)

    def entrust(
        self, request: PlaceJob, element: Address, due: float | None, held: tuple[tuple[Address, str], ...] = ()
    ) -> None:
        if self.grid.rules.detection is not None:
            self.send(request.report_to, Entrusted(request.job.name, request.attempt, element, self.now, due, held))

    def turn_down(self, request: PlaceJob, reason: str, could_ever_run: bool) -> None:
        """Where things fail and recover, a job can wait for that: with a deadline, only if an outage is in its way."""
        job, can_fail = request.job, self.grid.rules.detection is not None
        can_wait = (
            could_ever_run
            and can_fail
            and (job.deadline is None or self._awaits_recovery(job, job.submit + job.deadline))
        )
        self.send(
            request.report_to,
            JobEnded(request.job, "unserved" if can_wait else "rejected", reason, attempt=request.attempt),
        )

    def _awaits_recovery(self, job: Job, deadline: float) -> bool:
        """Whether all elements that could still be in time are suspects, or else all masters of an input."""
        suspects = self.view.suspects
        timely = [
            element.address
            for element in (self.grid.compute.values() if suspects else ())
            if job.may_run_at(element.site)
            and (speed := element.speed_for(job.cores, job.memory))
            and self.now + job.expected_time(element.site, speed) < deadline
        ]
        needed = [timely, *(self.grid.masters[file.name] for file in job.inputs)]
        return bool(timely) and any(all(each in suspects for each in any_of) for any_of in needed)

    def round_trip(self, other: Address) -> float:
        return self.grid.latency(self.address, other) + self.grid.latency(other, self.address)

    async def _look_around(self, batch: Sequence[Queued]) -> dict[str, Locations]:
        files = {file.name: file for each in batch for file in self.files_to_locate(each.request)}
        questions: list[tuple[Address, Token]] = [(self.settings.reservation, _QUERY)]
        if files:
            questions.append((self.settings.catalog, ResolveFiles(tuple(files.values()))))
        tables, *resolved = await self.ask_all(questions)
        self.view.learn(tables)
        return dict(zip(files, resolved[0].locations, strict=True)) if files else {}
