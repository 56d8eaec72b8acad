"""The JobRouter."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf
from typing import Any

from pydantic import Field

from actors.platform.grid import Grid
from actors.plugin.policy import require
from actors.plugin.registry import register
from actors.plugin.settings import Role
from actors.scheduling.queued.broker import why_nothing_fits
from actors.scheduling.queued.knowledge import Knowledge
from actors.scheduling.queued.offers import Offer
from actors.scheduling.queued.policies import BrokerPolicy
from actors.scheduling.reserved.cores import Cores
from actors.scheduling.reserved.paths import Paths
from actors.scheduling.reserved.site_offers import SiteOffers
from actors.scheduling.reserved.site_policies import BookingBrokerPolicy
from actors.scheduling.reserved.steps import Scheduler
from director import handles
from tokens import DataFile, Job, Locations, Notice, Order, PlaceJob, Queued, Reservation, Settled


@register
class JobRouter(Scheduler):
    """Chooses a site for each job from the tables that sites push. The site's own scheduler admits or rejects it."""

    class Settings(Scheduler.Settings):
        sites: Role = Field(description="The service at the chosen site that gets the job.")

    @classmethod
    def consults(cls, settings: Any, grid: Grid) -> Iterable[str]:
        def fits(policy: type) -> bool:
            return issubclass(policy, BrokerPolicy | BookingBrokerPolicy)

        require("broker", grid.rules.broker, fits, "the broker chooses a site and not a core")
        return ("broker",)

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        assert self.grid.rules.broker is not None
        self.policy: BrokerPolicy | BookingBrokerPolicy = self.grid.rules.broker.create(self.stream("policy"))
        self._knowledge = Knowledge(self.grid, self.view.suspects)
        self._paths = Paths(self.grid, self.view, self.address)
        self._elements = [
            (Cores(each, self.view), self.grid.latency(self.address, each.address))
            for each in self.grid.compute.values()
        ]
        self._unsettled: dict[tuple[str, int], list[Reservation]] = {}

    @property
    def period(self) -> float:
        return self.policy.period

    @handles(Notice)
    def on_notice(self, notice: Notice) -> None:
        self._knowledge.notices[type(notice), notice.site] = notice

    @handles(Settled)
    def on_settled(self, settled: Settled) -> None:
        self.view.drop(self._unsettled.pop((settled.job, settled.attempt)))
        for tables in settled.tables:
            self.view.learn(tables)

    def files_to_locate(self, request: PlaceJob) -> Iterable[DataFile]:
        return request.job.inputs

    async def schedule(self, batch: Sequence[Queued], locations: dict[str, Locations]) -> None:
        def offers_for(job: Job) -> SiteOffers:
            where = tuple([locations[file.name] for file in job.inputs])
            return SiteOffers(job, where, self._knowledge, self.now, self._elements, self._paths)

        requests = {}
        for request, _ in batch:
            if len(self._knowledge.candidates(request.job)[0]):
                requests[request.job.name] = request  # a later attempt replaces an earlier one
            elif self._knowledge.able(request.job):
                self.turn_down(request, "no core: no element that could run it is up", could_ever_run=True)
            else:
                self.turn_down(request, f"no core: {why_nothing_fits(request.job)}", could_ever_run=False)
        jobs = [request.job for request in requests.values()]
        for job in self.policy.order(jobs, offers_for) if isinstance(self.policy, BookingBrokerPolicy) else jobs:
            self._route(requests.pop(job.name), offers_for(job))
        if requests:
            raise ValueError(f"the policy {self.policy.name} left {', '.join(requests)} out of its order")

    def _route(self, request: PlaceJob, offers: SiteOffers) -> None:
        job = request.job
        offer = offers[0] if job.site is not None and len(offers) == 1 else self.policy.choose(job, offers)
        if offer is None:
            lacking = "path" if job.inputs and not offers.late(offers.completion).all() else "core"
            self.turn_down(request, f"no {lacking}: the policy {self.policy.name} chose no site", could_ever_run=True)
            return
        if not isinstance(offer, Offer) or offer.offers is not offers:
            raise ValueError(f"the policy {self.policy.name} returned {offer!r}, not one of its offers for {job.name}")
        self._count(request, *self._elements[offer.position])
        self.entrust(request, offer.element, None)
        submission = self.grid.service(self.settings.sites, offer.site)
        assert submission is not None
        order = self.through_dispatch([Order(submission, replace(request, router=self.address), inf)])
        self.send(order.to, order.token)

    def _count(self, request: PlaceJob, cores: Cores, way: float) -> None:
        """Until the site has settled the job, what it will probably book counts as taken."""
        job, start = request.job, self.now + way
        if job.deadline is None:
            window = cores.earliest(job, start)
        else:
            window = cores.best(job, start, job.submit + job.deadline, any_speed=True)
        counted = self._unsettled[job.name, request.attempt] = cores.reservations(job, window) if window else []
        self.view.plan(counted)
