"""The ResourceBroker."""

from collections import deque
from collections.abc import Collection, Iterable
from typing import Any

from pydantic import Field

from actors.failures.suspects import Suspects
from actors.information.service import InformationService
from actors.jobs.tracker import entrust
from actors.platform.actor import GridActor
from actors.platform.fitting import kind_of, why_nothing_fits
from actors.platform.grid import Platform
from actors.platform.rules import pause_after
from actors.plugin.policy import require
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.scheduling.queued.feedback import Learner
from actors.scheduling.queued.file_watch import FileWatch
from actors.scheduling.queued.forecast import Dispatched
from actors.scheduling.queued.held_jobs import HeldJobs, Request
from actors.scheduling.queued.knowledge import Knowledge
from actors.scheduling.queued.offers import Offers
from actors.scheduling.queued.policies import BrokerPolicy
from director import Timer, handles
from tokens import (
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
    ReplicaAdded,
    ReplicaRemoved,
    ResolveFiles,
    RunJob,
    SubmitJob,
    Suspicion,
    Token,
)


class GiveUp(Message, frozen=True):
    job: str


class ReviewDue(Message, frozen=True):
    """It is time to offer the policy even those held jobs that have been passed over."""


@register
class ResourceBroker(Learner):
    """Looks up each job's inputs in the catalog, and sends it to the compute element that its policy chooses.

    It goes by the elements' last status and by what it has itself sent since. It holds what it cannot place yet.
    """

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
        self.policy: BrokerPolicy = self.grid.rules.broker.create(self.stream("policy"))
        self._suspects = Suspects()
        self._knowledge = Knowledge(self.grid, self._suspects)
        self._news: dict[tuple[type, str], Token] = {}
        self._dispatches = 0
        self._is_asking = self._is_looking_again = False
        self._requests: deque[Request] = deque()
        self._unresolved: deque[Request] = deque()
        self._held = HeldJobs()
        self._files = FileWatch(self, self.settings.catalog)
        self._review: Timer | None = None
        self._wants_outcomes = self.policy.wants_outcomes

    @handles(SubmitJob)
    def on_submit(self, submission: SubmitJob) -> None:
        if self.sender is None:
            raise ValueError("post a job to the user interface, which keeps the run open for it")
        if submission.attempt > 1:
            self._knowledge.forget_dispatch(submission.job.name)
            if submission.job.name in self._held.requests:
                self._let_go(submission.job.name)
        if self._wants_outcomes:
            self.await_outcome(submission.job, self.sender)
        self._enqueue(Request(submission.job, self.sender, submission.attempt))

    @handles(FilesResolved)
    def on_files_resolved(self, resolved: FilesResolved) -> None:
        self._unresolved.popleft().locations = resolved.locations  # the catalog answers in the order it was asked
        self._place_resolved()

    @handles(ComputeStatus, Notice, Suspicion)
    def on_news(self, news: Token) -> None:
        self._learn(news)
        if self._held.requests:
            self._reconsider()

    @handles(JobEnded)
    def pass_on_outcome(self, ended: JobEnded) -> None:
        """An outcome is news too, since a policy may be waiting for one."""
        super().pass_on_outcome(ended)
        self._reconsider()

    @handles(ReviewDue)
    def on_review_due(self, _: ReviewDue) -> None:
        self._reconsider(thoroughly=True)

    @handles(ReplicaAdded, ReplicaRemoved)
    async def on_replicas_changed(self, news: ReplicaAdded | ReplicaRemoved) -> None:
        await self._files.refresh(news.file)

    @handles(GiveUp)
    def on_give_up(self, give_up: GiveUp) -> None:
        self._give_up(self._let_go(give_up.job))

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

    def _give_up(self, request: Request) -> None:
        is_up = len(self._knowledge.availability.candidates(request.job).positions)
        cause = f"the policy {self.policy.name} found no element" if is_up else "no element that could run it was up"
        self._report(request, "failed", f"{cause} in {self.grid.rules.give_up:g} s")

    def _report(self, request: Request, status: Ending, reason: str) -> None:
        self.send(request.report_to, JobEnded(request.job, status, reason, attempt=request.attempt))

    def _enqueue(self, request: Request) -> None:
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
        while self._held.requests:
            await self.sleep(max(self.grid.rules.user_period, pause_after(self.now - since)))
            jobs = [request.job for request in self._held.requests.values()]
            if jobs:
                await self._ask_for_resources(jobs[0].user, {job.site: None for job in jobs if job.site})
                self._reconsider(thoroughly=True)
        self._is_looking_again = False

    def _place_resolved(self) -> None:
        while self._requests and not self._is_asking and (locations := self._requests[0].locations) is not None:
            if not self._place(request := self._requests.popleft(), locations):
                self._hold_back(request, locations)

    def _hold_back(self, request: Request, locations: tuple[Locations, ...]) -> None:
        job = request.job
        if job.name in self._held.requests:  # an earlier attempt, which was still being looked up when this one came
            self._let_go(job.name)
        request.held_since, request.give_up = self.now, self.set_timer(GiveUp(job.name), delay=self.grid.rules.give_up)
        elements = [each.positions.tobytes() for each in self.grid.fitting.by_vo[kind_of(job)]]
        self._held.add(request, (job.cores, job.user, job.tags, *elements))
        self._files.watch(job.inputs, locations)
        if self.settings.asks and not self._is_looking_again:
            self.spawn(self._look_again())

    def _let_go(self, name: str) -> Request:
        request = self._held.remove(name)
        assert request.give_up is not None
        request.give_up.cancel()
        self._files.unwatch(request.job.inputs)
        return request

    def _reconsider(self, *, thoroughly: bool = False) -> None:
        placed, passed_over = self._held.offer(self._place_held, thoroughly=thoroughly)
        for request in placed:
            self._let_go(request.job.name)
        if passed_over is not None and (self._review is None or not self._review.active):
            delay = max(self.grid.rules.user_period, pause_after(self.now - passed_over.held_since))
            self._review = self.set_timer(ReviewDue(), delay=delay)

    def _place_held(self, request: Request) -> bool:
        return self._place(request, self._files.locations(request.job.inputs))

    def _place(self, request: Request, locations: tuple[Locations, ...]) -> bool:
        """Dispatch the job or reject it. False if it must wait."""
        job = request.job
        offers = Offers(job, locations, self._knowledge, self.now)
        if not offers.position.size and not self.grid.fitting.could_run(job):
            self._report(request, "rejected", why_nothing_fits(job))
        elif (index := offers.chosen_by(self.policy)) is not None:
            self._dispatch(request, locations, offers.position.item(index), offers.speed.item(index))
        else:
            return False
        return True

    def _dispatch(self, request: Request, locations: tuple[Locations, ...], position: int, speed: float) -> None:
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
