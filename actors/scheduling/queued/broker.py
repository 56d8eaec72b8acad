"""The ResourceBroker."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

from pydantic import Field

from actors.failures.suspects import Suspects
from actors.information.service import InformationService
from actors.jobs.tracker import pause_after
from actors.platform.grid import Grid, GridActor
from actors.plugin import units
from actors.plugin.policy import require
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.scheduling.queued.knowledge import Knowledge
from actors.scheduling.queued.offers import Offer, Offers
from actors.scheduling.queued.policies import BrokerPolicy
from director import Timer, handles
from tokens import (
    Address,
    ComputeStatus,
    Entrusted,
    FilesResolved,
    Job,
    JobEnded,
    ListResources,
    Locations,
    Notice,
    ResolveFiles,
    RunJob,
    SubmitJob,
    Suspicion,
    Token,
)


@dataclass(slots=True)
class _Request:
    job: Job
    report_to: Address
    attempt: int
    locations: tuple[Locations, ...] | None
    give_up: Timer | None = None


@dataclass(frozen=True, slots=True)
class GiveUp(Token):
    job: str


@register
class ResourceBroker(GridActor):
    """Looks up each job's inputs in the catalog, and sends it to the compute element that its policy chooses."""

    class Settings(GridActor.Settings):
        catalog: Peer = "catalog"
        asks: bool = Field(False, description="Whether it asks its user's VOs' information services, or is pushed to.")

    @classmethod
    def consults(cls, settings: Any, grid: Grid) -> Iterable[str]:
        does = "the broker knows queues and no reservations"
        require("broker", grid.rules.broker, lambda policy: issubclass(policy, BrokerPolicy), does)
        return "broker", "source"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        assert self.grid.rules.broker is not None
        self._policy: BrokerPolicy = self.grid.rules.broker.create(self.stream("policy"))
        self._knowledge = Knowledge(self.grid, Suspects())
        self._numbers = count(1)
        self._asking = False
        self._looking_again = False
        self._requests: deque[_Request] = deque()
        self._unresolved: deque[_Request] = deque()
        self._declined: dict[str, _Request] = {}

    @handles(SubmitJob)
    def on_submit(self, submission: SubmitJob) -> None:
        if self.sender is None:
            raise ValueError("post a job to the user interface, which keeps the run open for it")
        name = submission.job.name
        self._knowledge.forget_dispatch(name)
        if name in self._declined and (timer := self._declined.pop(name).give_up):
            timer.cancel()
        self._enqueue(_Request(submission.job, self.sender, submission.attempt, None))

    @handles(FilesResolved)
    def on_files_resolved(self, resolved: FilesResolved) -> None:
        self._unresolved.popleft().locations = resolved.locations  # the catalog answers in the order it was asked
        self._place_resolved()

    @handles(ComputeStatus, Notice, Suspicion)
    def on_news(self, news: Token) -> None:
        self._learn(news)
        self._reconsider()

    @handles(GiveUp)
    def on_give_up(self, give_up: GiveUp) -> None:
        request = self._declined.pop(give_up.job, None)
        if request is not None:  # else it is being looked up again, and `_place` gives it up
            self._give_up(request)

    def _learn(self, news: Token) -> None:
        if isinstance(news, ComputeStatus):
            self._knowledge.learn(news, self.address, self.now)
        elif isinstance(news, Suspicion):
            self._knowledge.suspects.learn(news)
        elif isinstance(news, Notice):
            self._knowledge.notices[type(news), news.site] = news

    def _give_up(self, request: _Request) -> None:
        is_up = len(self._knowledge.candidates(request.job)[0])
        cause = f"the policy {self._policy.name} found no element" if is_up else "no element that could run it was up"
        self._report(request, "failed", f"{cause} in {self.grid.rules.give_up:g} s")

    def _report(self, request: _Request, status: Any, reason: str) -> None:
        self.send(request.report_to, JobEnded(request.job, status, reason, attempt=request.attempt))

    def _enqueue(self, request: _Request) -> None:
        """Jobs are placed in order of arrival, so one without inputs does not overtake a catalog lookup."""
        request.locations = None if request.job.inputs else ()
        if request.job.inputs:
            self._unresolved.append(request)
            self.send(self.settings.catalog, ResolveFiles(request.job.inputs))
        self._requests.append(request)
        if self.settings.asks and not self._asking:
            self.spawn(self._ask_for_resources(request.job))
        self._place_resolved()

    async def _ask_for_resources(self, job: Job) -> None:
        """If a service is silent, the broker goes by what it last heard."""
        self._asking = True
        vos = self.grid.user_vos.get(job.user or "") or dict.fromkeys(self.grid.vos.values())
        vos = [*vos, self.grid.vos[job.site]] if job.site else vos
        services = dict.fromkeys(filter(None, (self.grid.service(InformationService, ("vo", vo)) for vo in vos)))
        for answer in await self.try_asking_all(services, ListResources()):
            for news in answer.news if answer else ():
                self._learn(news)
        self._asking = False
        self._place_resolved()

    async def _look_again(self) -> None:
        """Nothing is pushed to a broker that asks, so it asks again while jobs wait."""
        self._looking_again, since = True, self.now
        detection = self.grid.rules.detection
        settings = dict(detection.settings) if detection else {}
        period = settings.get("user_period") or settings.get("period") or self.grid.rules.information_period or 1.0
        while self._declined or self._requests:
            await self.sleep(max(period, pause_after(self.now - since)))
            self._reconsider()
        self._looking_again = False

    def _place_resolved(self) -> None:
        while self._requests and not self._asking and (locations := self._requests[0].locations) is not None:
            self._place(self._requests.popleft(), locations)

    def _reconsider(self) -> None:
        if self._declined:
            declined, self._declined = self._declined, {}
            for request in declined.values():
                self._enqueue(request)

    def _place(self, request: _Request, locations: tuple[Locations, ...]) -> None:
        job = request.job
        offers = Offers(job, locations, self._knowledge, self.now)
        choices = len(offers)
        if not choices and not self._knowledge.able(job):
            self._report(request, "rejected", why_nothing_fits(job))
            return
        is_settled = not choices or (job.site is not None and choices == 1)
        offer = next(iter(offers), None) if is_settled else self._policy.choose(job, offers)
        if offer is None:
            request.give_up = request.give_up or self.set_timer(GiveUp(job.name), delay=self.grid.rules.give_up)
            if request.give_up.active:
                self._declined[job.name] = request
                if self.settings.asks and not self._looking_again:
                    self.spawn(self._look_again())
            else:
                self._give_up(request)
            return
        if not isinstance(offer, Offer) or offer.offers is not offers:
            raise ValueError(f"the policy {self._policy.name} returned {offer!r}, not one of its offers for {job.name}")
        if request.give_up is not None:
            request.give_up.cancel()
        self._dispatch(request, offer, locations)

    def _dispatch(self, request: _Request, offer: Offer, locations: tuple[Locations, ...]) -> None:
        job, number, staging, suspects = request.job, next(self._numbers), offer.staging, self._knowledge.suspects
        position, now = offer.position, self.now
        element = self._knowledge.elements[position]
        self._knowledge.count_dispatch(job, position, now, staging + offer.run, number)
        sources = [self.grid.sources(where, element.site) for where in locations]
        if suspects:
            sources = [tuple(sorted(own, key=suspects.__contains__)) for own in sources]
        stay = f"{self.address}#{number}"
        if self.grid.rules.detection is not None:
            due = now + self.grid.latency(self.address, element.address)
            self.send(request.report_to, Entrusted(job.name, request.attempt, element.address, now, due))
        order = RunJob(job, tuple(sources), request.report_to, stay, request.attempt, number, now + staging)
        self.send(element.address, order)


def why_nothing_fits(job: Job) -> str:
    where = f" at {job.site}" if job.site else ""
    where += " at a site with a runtime for it" if job.site_runtimes else ""
    memory = f" and {units.SIZE.format(job.memory)} of memory" if job.memory else ""
    return f"no compute element{where} can give {job.cores} core{'s' * (job.cores > 1)}{memory}"
