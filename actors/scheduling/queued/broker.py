"""The ResourceBroker."""

from collections import deque
from collections.abc import Collection, Iterable
from typing import Any

from msgspec import Struct
from pydantic import Field

from actors.failures.suspects import Suspects
from actors.information.service import InformationService
from actors.jobs.tracker import entrust
from actors.platform.actor import GridActor
from actors.platform.fitting import why_nothing_fits
from actors.platform.grid import Platform
from actors.platform.rules import pause_after
from actors.plugin.policy import require
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.scheduling.queued.forecast import Dispatched
from actors.scheduling.queued.knowledge import Knowledge
from actors.scheduling.queued.offers import Offers
from actors.scheduling.queued.policies import BrokerPolicy
from director import Timer, handles
from tokens import (
    Address,
    ComputeStatus,
    DescribeLoad,
    Ending,
    FilesResolved,
    Job,
    JobEnded,
    ListResources,
    LoadDescribed,
    Locations,
    Message,
    Notice,
    ResolveFiles,
    RunJob,
    SubmitJob,
    Suspicion,
    Token,
)


class _Request(Struct):
    job: Job
    report_to: Address
    attempt: int
    locations: tuple[Locations, ...] | None = None
    give_up: Timer | None = None


class GiveUp(Message, frozen=True):
    job: str


@register
class ResourceBroker(GridActor):
    """Looks up each job's inputs in the catalog, and sends it to the compute element that its policy chooses."""

    class Settings(GridActor.Settings):
        catalog: Peer = "catalog"
        asks: bool = Field(False, description="Whether it asks its user's VOs' information services, or is pushed to.")

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        does = "the broker knows queues and no reservations"
        require("broker", grid.rules.broker, lambda policy: issubclass(policy, BrokerPolicy), does)
        return "broker", "source", "prefetch"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        assert self.grid.rules.broker is not None
        self._policy: BrokerPolicy = self.grid.rules.broker.create(self.stream("policy"))
        self._suspects = Suspects()
        self._knowledge = Knowledge(self.grid, self._suspects)
        self._news: dict[tuple[type, str], Token] = {}
        self._dispatches = 0
        self._is_asking = self._is_looking_again = False
        self._requests: deque[_Request] = deque()
        self._unresolved: deque[_Request] = deque()
        self._declined: dict[str, _Request] = {}

    @handles(SubmitJob)
    def on_submit(self, submission: SubmitJob) -> None:
        if self.sender is None:
            raise ValueError("post a job to the user interface, which keeps the run open for it")
        if submission.attempt > 1:
            self._knowledge.forget_dispatch(submission.job.name)
            if (earlier := self._declined.pop(submission.job.name, None)) and earlier.give_up:
                earlier.give_up.cancel()
        self._enqueue(_Request(submission.job, self.sender, submission.attempt))

    @handles(FilesResolved)
    def on_files_resolved(self, resolved: FilesResolved) -> None:
        self._unresolved.popleft().locations = resolved.locations  # the catalog answers in the order it was asked
        self._place_resolved()

    @handles(ComputeStatus, Notice, Suspicion)
    def on_news(self, news: Token) -> None:
        self._learn(news)
        if self._declined:
            self._reconsider()

    @handles(GiveUp)
    def on_give_up(self, give_up: GiveUp) -> None:
        request = self._declined.pop(give_up.job, None)
        if request is not None:  # else it is being looked up again, and `_place` gives it up
            self._give_up(request)

    @handles(DescribeLoad)
    async def on_describe_load(self, request: DescribeLoad) -> LoadDescribed:
        if self.settings.asks:
            await self._ask_for_resources(request.user, request.sites)
        forecasts = enumerate(self._knowledge.forecasts)
        busy = tuple((position, forecast.busy_cores(self.now)) for position, forecast in forecasts if forecast.demand)
        return LoadDescribed(tuple(self._news.values()), busy)

    def _learn(self, news: Token) -> None:
        if isinstance(news, ComputeStatus):
            self._knowledge.learn(news, self.address, self.now)
            self._news[ComputeStatus, news.element] = news
        elif isinstance(news, Suspicion):
            self._suspects.learn(news)
            self._news[Suspicion, f"{news.target} {news.suspected}"] = news
        elif isinstance(news, Notice):
            self._knowledge.notices[type(news), news.site] = news

    def _give_up(self, request: _Request) -> None:
        is_up = len(self._knowledge.availability.candidates(request.job).positions)
        cause = f"the policy {self._policy.name} found no element" if is_up else "no element that could run it was up"
        self._report(request, "failed", f"{cause} in {self.grid.rules.give_up:g} s")

    def _report(self, request: _Request, status: Ending, reason: str) -> None:
        self.send(request.report_to, JobEnded(request.job, status, reason, attempt=request.attempt))

    def _enqueue(self, request: _Request) -> None:
        """Jobs are placed in order of arrival, so one without inputs does not overtake a catalog lookup."""
        job = request.job
        request.locations = None if job.inputs else ()
        self._requests.append(request)
        if job.inputs:
            self._unresolved.append(request)
            self.send(self.settings.catalog, ResolveFiles(job.inputs))
        if self.settings.asks and not self._is_asking:
            self.spawn(self._ask_and_place(job))
        if not job.inputs:
            self._place_resolved()

    async def _ask_and_place(self, job: Job) -> None:
        self._is_asking = True
        await self._ask_for_resources(job.user, [job.site] if job.site else [])
        self._is_asking = False
        self._place_resolved()

    async def _ask_for_resources(self, user: str | None, sites: Collection[str]) -> None:
        """Ask the services of the user's VOs and of these sites. If one is silent, what it last said stands."""
        grid = self.grid
        vos = [
            *(grid.user_vos.get(user or "") or dict.fromkeys(grid.vos.values())),
            *(grid.vos[each] for each in sites),
        ]
        services = dict.fromkeys(filter(None, (grid.service(InformationService, ("vo", vo)) for vo in vos)))
        for answer in await self.try_asking_all(services, ListResources()):
            for news in answer.news if answer else ():
                self._learn(news)

    async def _look_again(self) -> None:
        """Nothing is pushed to a broker that asks, so it asks again while jobs wait."""
        self._is_looking_again, since = True, self.now
        while self._declined or self._requests:
            await self.sleep(max(self.grid.rules.user_period, pause_after(self.now - since)))
            self._reconsider()
        self._is_looking_again = False

    def _place_resolved(self) -> None:
        while self._requests and not self._is_asking and (locations := self._requests[0].locations) is not None:
            self._place(self._requests.popleft(), locations)

    def _reconsider(self) -> None:
        declined, self._declined = self._declined, {}
        for request in declined.values():
            self._enqueue(request)

    def _place(self, request: _Request, locations: tuple[Locations, ...]) -> None:
        job = request.job
        offers = Offers(job, locations, self._knowledge, self.now)
        if not offers.position.size and not self.grid.fitting.could_run(job):
            self._report(request, "rejected", why_nothing_fits(job))
        elif (index := offers.chosen_by(self._policy)) is not None:
            if request.give_up is not None:
                request.give_up.cancel()
            self._dispatch(request, locations, offers.position.item(index), offers.speed.item(index))
        else:
            request.give_up = request.give_up or self.set_timer(GiveUp(job.name), delay=self.grid.rules.give_up)
            if not request.give_up.active:
                self._give_up(request)
                return
            self._declined[job.name] = request
            if self.settings.asks and not self._is_looking_again:
                self.spawn(self._look_again())

    def _dispatch(self, request: _Request, locations: tuple[Locations, ...], position: int, speed: float) -> None:
        job, now, element, grid = request.job, self.now, self._knowledge.elements[position], self.grid
        number = self._dispatches = self._dispatches + 1
        staging = due = 0.0
        run = job.expected_time(element.site, speed)
        if job.access == "stream":
            reading, _ = self._knowledge.deliveries.count(job.parts_read(), locations, position, now, is_kept=False)
            staging = due = max(reading - run, 0.0)
        elif job.inputs:
            staging, due = self._knowledge.deliveries.count(job.inputs, locations, position, now)
            staging = 0.0 if grid.staging_routes.prefetches[position] else staging
        memory = element.memory_share(job.cores, job.memory) if job.memory else 0
        dispatched = Dispatched(now, staging + run, job.cores, memory, now + due + run, number)
        self._knowledge.count_dispatch(job.name, position, dispatched)
        entrust(self, request.report_to, job.name, request.attempt, element.address, via=self.address)
        names = request.report_to, f"{self.address}#{number}", request.attempt, number
        self.send(element.address, RunJob(job, locations, *names, now + due, staging, tuple(self._suspects)))
