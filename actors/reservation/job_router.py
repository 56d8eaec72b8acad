"""The JobRouter."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf
from typing import Any

from pydantic import Field

from actors.brokering.broker import why_nothing_fits
from actors.brokering.knowledge import Knowledge
from actors.brokering.offers import Offer
from actors.brokering.policies import BrokerPolicy
from actors.grid import Grid
from actors.policy import require
from actors.registry import register
from actors.reservation.cores import Cores
from actors.reservation.paths import Paths
from actors.reservation.site_offers import SiteOffers
from actors.reservation.site_policies import BookingBrokerPolicy
from actors.reservation.steps import Scheduler
from actors.settings import Role
from director import handles, not_after
from tokens import DataFile, Job, JobEnded, Locations, Notice, Order, PlaceJob, Queued, Reservation, Settled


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
        self._knowledge = Knowledge(self.grid)
        self._paths = Paths(self.grid, self.view, self.address)
        self._elements = [
            (Cores(each, self.view), self.grid.latency(self.address, each.address))
            for each in self.grid.compute.values()
        ]
        self._unsettled: dict[str, list[Reservation]] = {}

    @property
    def period(self) -> float:
        return self.policy.period

    @handles(Notice)
    def on_notice(self, notice: Notice) -> None:
        self._knowledge.notices[type(notice), notice.site] = notice

    @handles(Settled)
    def on_settled(self, settled: Settled) -> None:
        self.view.drop(self._unsettled.pop(settled.job))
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
                requests[request.job.name] = request
            else:
                self._reject(request, f"no core: {why_nothing_fits(request.job)}")
        jobs = [request.job for request in requests.values()]
        for job in self.policy.order(jobs, offers_for) if isinstance(self.policy, BookingBrokerPolicy) else jobs:
            self._route(requests.pop(job.name), offers_for(job))
        if requests:
            raise ValueError(f"the policy {self.policy.name} left {', '.join(requests)} out of its order")

    def _route(self, request: PlaceJob, offers: SiteOffers) -> None:
        job = request.job
        offer = offers[0] if job.site is not None and len(offers) == 1 else self.policy.choose(job, offers)
        if offer is None:
            lacking = "core" if offers.late(offers.completion).all() else "path"
            self._reject(request, f"no {lacking}: the policy {self.policy.name} expects no site to meet the deadline")
            return
        if not isinstance(offer, Offer) or offer.offers is not offers:
            raise ValueError(f"the policy {self.policy.name} returned {offer!r}, not one of its offers for {job.name}")
        self._count(job, *self._elements[offer.position])
        submission = self.grid.service(self.settings.sites, offer.site)
        assert submission is not None
        order = self.through_dispatch([Order(submission, replace(request, router=self.address), inf)])
        self.send(order.to, order.token)

    def _count(self, job: Job, cores: Cores, way: float) -> None:
        """Until the site has settled the job, its earliest fit counts as taken, so that a burst spreads."""
        window = cores.earliest(job, self.now + way)
        in_time = window is not None and (job.deadline is None or not_after(window.end, job.submit + job.deadline))
        self._unsettled[job.name] = cores.reservations(job, window) if window and in_time else []
        self.view.plan(self._unsettled[job.name])

    def _reject(self, request: PlaceJob, reason: str) -> None:
        self.send(request.report_to, JobEnded(request.job, "rejected", reason))
