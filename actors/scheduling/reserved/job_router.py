"""The JobRouter, which is the broker of Model I."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import Any

from msgspec.structs import replace
from pydantic import Field

from actors.jobs.tracker import entrust
from actors.platform.fitting import why_nothing_fits
from actors.platform.grid import Platform
from actors.plugin.policy import require
from actors.plugin.registry import register
from actors.plugin.settings import Role
from actors.scheduling.queued.feedback import FeedbackScheduler
from actors.scheduling.queued.knowledge import Knowledge
from actors.scheduling.queued.policies import BrokerPolicy
from actors.scheduling.reserved.cores import Cores
from actors.scheduling.reserved.scheduler import Scheduler
from actors.scheduling.reserved.site_offers import SiteOffers
from actors.scheduling.reserved.site_policies import BookingBrokerPolicy
from director import handles
from tokens import DataFile, Job, Locations, Notice, Order, PlaceJob, Queued, Reservation, Settled


@register
class JobRouter(Scheduler, FeedbackScheduler):
    """Chooses a site for each job from the tables that sites push. The site's own scheduler admits or rejects it."""

    class Settings(Scheduler.Settings):
        sites: Role = Field(description="This service at the chosen site gets the job.")

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        def fits(policy: type) -> bool:
            return issubclass(policy, BrokerPolicy | BookingBrokerPolicy)

        require("broker", grid.rules.broker, fits, "the broker chooses a site and not a core")
        return *super().consults(settings, grid), "broker"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        assert self.grid.rules.broker is not None
        self.policy: BrokerPolicy | BookingBrokerPolicy = self.grid.rules.broker.create(self.stream("policy"))
        self.period = self.policy.period
        self._knowledge = Knowledge(self.grid, self.view.suspects)
        self._elements = [
            (Cores(each, self.view), self.grid.latency(self.address, each.address))
            for each in self.grid.compute.values()
        ]
        self._unsettled: dict[tuple[str, int], list[Reservation]] = {}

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
        """Turn down the jobs that no element could take now, and route the others in the policy's order."""

        def offers_for(job: Job) -> SiteOffers:
            where = tuple([locations[file.name] for file in job.inputs])
            return SiteOffers(job, where, self._knowledge, self.now, self._elements, self.paths)

        requests = {}
        for request, _ in batch:
            self.await_outcome(request.job, request.report_to)
            if self._knowledge.availability.candidates(request.job).positions.size:
                requests[request.job.name] = request  # a later attempt replaces an earlier one
            elif self.grid.fitting.could_run(request.job):
                self.turn_down(request, "no core: no element that could run it is up", may_pass=True)
            else:
                self.turn_down(request, f"no core: {why_nothing_fits(request.job)}", may_pass=False)
        jobs = [request.job for request in requests.values()]
        for job in self.policy.order(jobs, offers_for) if isinstance(self.policy, BookingBrokerPolicy) else jobs:
            self._route(requests.pop(job.name), offers_for(job))
        if requests:
            raise ValueError(f"the policy {self.policy.name} left {', '.join(requests)} out of its order")

    def _route(self, request: PlaceJob, offers: SiteOffers) -> None:
        """Send a job to the site that the policy chooses, or turn it down if the policy chooses none."""
        job = request.job
        if (index := offers.chosen_by(self.policy)) is None:
            lacking = "path" if job.inputs and not offers.late(offers.completion).all() else "core"
            reason = f"no {lacking}: the policy {self.policy.name} chose no site"
            self.turn_down(request, reason, may_pass=bool(self.view.suspects) or inf in offers.completion)
            return
        offer = offers[index]
        self._count(request, *self._elements[offer.position])
        entrust(self, request.report_to, job, request.attempt, offer.element, via=None)
        submission = self.grid.service(self.settings.sites, offer.site)
        assert submission is not None
        order = self.through_dispatch([Order(submission, replace(request, router=self.address), inf)])
        self.send(order.to, order.token)

    def _count(self, request: PlaceJob, cores: Cores, way: float) -> None:
        """Count the cores that the site will probably book as taken, until it has admitted or rejected the job."""
        job, start = request.job, self.now + way
        if job.deadline is None:
            window = cores.earliest(job, start)
        else:
            window = cores.best(job, start, job.submit + job.deadline, any_speed=True)
        counted = self._unsettled[job.name, request.attempt] = cores.reservations(job, window) if window else []
        self.view.plan(counted)
