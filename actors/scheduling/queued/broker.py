"""The ResourceBroker."""

from collections.abc import Collection, Hashable
from itertools import chain, compress, repeat
from operator import is_not
from typing import Any

from pydantic import Field

from actors.information.service import InformationService
from actors.platform.rules import pause_after
from actors.plugin.registry import register
from actors.scheduling.queued.base import Broker, JobRequest
from actors.scheduling.queued.forecast import Dispatched
from actors.scheduling.queued.held_jobs import HeldJobs
from actors.scheduling.queued.knowledge import Knowledge
from actors.scheduling.queued.offers import Offers
from actors.scheduling.queued.policies import BrokerPolicy
from director import Timer, handles
from tokens import (
    Address,
    ComputeStatus,
    DescribeLoad,
    Job,
    JobEnded,
    ListResources,
    LoadDescribed,
    Locations,
    Message,
    Notice,
    Suspicion,
    Token,
)


class ReviewDue(Message, frozen=True):
    """It is time to offer the policy even those held jobs that have been passed over."""


@register
class ResourceBroker(Broker):
    """Looks up each job's inputs in the catalog, and sends it to the compute element that its policy chooses.

    It goes by the elements' last status and by what it has itself sent since. It holds what it cannot place yet.
    """

    policy_type = BrokerPolicy
    way = "the broker knows queues and no reservations"

    class Settings(Broker.Settings):
        asks: bool = Field(
            False,
            description="If true, it asks the information services of its user's VOs for news, and is sent none.",
        )

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._knowledge = Knowledge(self.grid, self.suspects, asks=self.settings.asks)
        self._availability, self._forecasts = self._knowledge.availability, self._knowledge.forecasts
        self._news: dict[Hashable, Token] = {}
        self._asks, self._keeps_asking = self.settings.asks, False
        self._all_vos = tuple(dict.fromkeys(self.grid.vos.values()))
        self._answers: dict[Address, tuple[Token, ...]] = {}
        """What each information service said when it was last asked."""
        self._prefetches = self.grid.staging_routes.prefetches
        self._lines = HeldJobs()
        self._review: Timer | None = None

    def place(self, request: JobRequest, locations: tuple[Locations, ...]) -> bool:
        """Dispatch the job where the policy chooses, reject it if no element could ever run it, or have it held."""
        job = request.job
        offers = Offers(job, locations, self._knowledge, self._clock.now)
        if (index := offers.chosen_by(self.policy)) is not None:
            self._send_to(request, locations, offers.position.item(index), offers.speed.item(index))
        elif not offers and not self.grid.fitting.could_run(job):
            self.reject(request)
        else:
            return False
        return True

    def on_held(self, request: JobRequest) -> None:
        """Put a held job in line with the others of its kind, which a policy is likely to treat alike."""
        job, fitting = request.job, self.grid.fitting
        elements = [each.positions.tobytes() for each in fitting.by_vo[fitting.kind_of(job)]]
        self._lines.add(request, (job.cores, job.user, job.tags, job.priority, *elements))
        if self.settings.asks and not self._keeps_asking:
            self.spawn(self._keep_asking())

    def on_let_go(self, request: JobRequest) -> None:
        self._lines.remove(request)

    def on_resubmitted(self, job: Job) -> None:
        self._knowledge.forget_dispatch(job.name)

    def why_held(self, job: Job) -> str:
        is_up = len(self._availability.candidates(job).positions)
        return f"the policy {self.policy.name} found no element" if is_up else "no element that could run it was up"

    @handles(ComputeStatus, Notice, Suspicion)
    def on_news(self, news: Token) -> None:
        self._learn(news)
        if self.held:
            self._reconsider()

    @handles(JobEnded)
    def pass_on_outcome(self, ended: JobEnded) -> None:
        """Tell the policy of a job's end, and offer it the held jobs again, since it may have been waiting for that."""
        super().pass_on_outcome(ended)
        self._reconsider()

    @handles(ReviewDue)
    def on_review_due(self, _: ReviewDue) -> None:
        self._reconsider(thoroughly=True)

    @handles(DescribeLoad)
    async def on_describe_load(self, request: DescribeLoad) -> LoadDescribed:
        if self.settings.asks:
            await self._ask_for_resources(request.user, request.sites)
        forecasts = enumerate(self._forecasts)
        busy = tuple((position, forecast.busy_cores(self.now)) for position, forecast in forecasts if forecast.demand)
        return LoadDescribed(tuple(self._news.values()), busy)

    def _learn(self, news: Token) -> None:
        """Take in a status, a suspicion or a notice."""
        if isinstance(news, ComputeStatus):
            if (position := self._availability.learn(news)) is not None:
                self._forecasts[position].update(news, self.address, self._clock.now)
            self._news[news.element] = news
        elif isinstance(news, Suspicion):
            self.suspects.learn(news)
            self._news[news.target, news.suspected] = news
        elif isinstance(news, Notice):
            self._knowledge.notices[type(news), news.site] = news

    def _ask_for_news(self, job: Job) -> None:
        if not self._is_paused:
            self.spawn(self._ask_and_place(job))

    async def _ask_and_place(self, job: Job) -> None:
        """Ask for news on behalf of a job, and place no job until the answers have come."""
        self._is_paused = True
        await self._ask_for_resources(job.user, [job.site] if job.site else job.sites)
        self._is_paused = False
        self._place_resolved()

    async def _ask_for_resources(self, user: str | None, sites: Collection[str]) -> None:
        """Ask the services of the user's VOs and of these sites. If one is silent, what it last said stands."""
        grid = self.grid
        vos = [*(grid.user_vos.get(user or "") or self._all_vos), *(grid.vos[each] for each in sites)]
        services = dict.fromkeys(filter(None, (grid.service(InformationService, ("vo", vo)) for vo in vos)))
        for service, answer in zip(services, await self.try_asking_all(services, ListResources()), strict=True):
            if answer is not None:
                # A service lists its news in a fixed order, and most of it is what it said the last time.
                before, self._answers[service] = chain(self._answers.get(service, ()), repeat(None)), answer.news
                for news in compress(answer.news, map(is_not, answer.news, before)):
                    self._learn(news)

    async def _keep_asking(self) -> None:
        """Keep asking for news while jobs are held, since a broker that asks is sent none."""
        self._keeps_asking, since = True, self.now
        while self.held:
            await self.sleep(max(self.grid.rules.user_period, pause_after(self.now - since)))
            if jobs := [request.job for request in self.held.values()]:
                sites = {site: None for job in jobs for site in (job.site, *job.sites) if site}
                await self._ask_for_resources(jobs[0].user, sites)
                self._reconsider(thoroughly=True)
        self._keeps_asking = False

    def _reconsider(self, *, thoroughly: bool = False) -> None:
        """Offer the held jobs to the policy again, and plan a thorough review if some were passed over."""
        placed, passed_over = self._lines.offer(self._place_held, thoroughly=thoroughly)
        for request in placed:
            self.let_go(request.job.name)
        if passed_over is not None and (self._review is None or not self._review.active):
            delay = max(self.grid.rules.user_period, pause_after(self.now - passed_over.held_since))
            self._review = self.set_timer(ReviewDue(), delay=delay)

    def _place_held(self, request: JobRequest) -> bool:
        return self.place(request, self.locations(request.job))

    def _send_to(self, request: JobRequest, locations: tuple[Locations, ...], position: int, speed: float) -> None:
        """Dispatch a job, and count its inputs and its cores in the broker's own forecasts."""
        job, now, element = request.job, self._clock.now, self._knowledge.elements[position]
        staging = due = 0.0
        run = job.expected_time(element.site, speed)
        if job.access == "stream":
            reading, _ = self._knowledge.deliveries.count(job.parts_read(), locations, position, now, is_kept=False)
            staging = due = max(reading - run, 0.0)
        elif job.inputs:
            staging, due = self._knowledge.deliveries.count(job.inputs, locations, position, now)
            staging = 0.0 if self._prefetches[position] else staging
        held, end = staging + run, now + due + run
        if job.walltime or element.start_overhead or element.end_overhead or element.max_walltime:
            held = element.holding_time(job, held)
            end = now + element.holding_time(job, due + run)
        memory = element.memory_share(job.cores, job.memory) if job.memory else 0
        self._forecasts[position].add(job.name, Dispatched(now, held, job.cores, memory, end, self.dispatches + 1))
        self.dispatch(request, element.address, locations, inputs_due=now + due, staging=staging)
