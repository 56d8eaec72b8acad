"""The ResourceBroker."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from actors import units
from actors.brokering.knowledge import Knowledge
from actors.brokering.offers import Offer, Offers
from actors.brokering.policies import BrokerPolicy
from actors.grid import Grid, GridActor
from actors.policy import require
from actors.registry import register
from actors.settings import Peer
from director import Timer, handles
from tokens import (
    Address,
    ComputeStatus,
    FilesResolved,
    Job,
    JobEnded,
    Locations,
    Notice,
    ResolveFiles,
    RunJob,
    SubmitJob,
    Token,
)


@dataclass(slots=True)
class _Request:
    job: Job
    report_to: Address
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

    @classmethod
    def consults(cls, settings: Any, grid: Grid) -> Iterable[str]:
        does = "the broker knows queues and no reservations"
        require("broker", grid.rules.broker, lambda policy: issubclass(policy, BrokerPolicy), does)
        return "broker", "source"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        assert self.grid.rules.broker is not None
        self._policy: BrokerPolicy = self.grid.rules.broker.create(self.stream("policy"))
        self._knowledge = Knowledge(self.grid)
        self._requests: deque[_Request] = deque()
        self._declined: dict[str, _Request] = {}

    @handles(SubmitJob)
    def on_submit(self, submission: SubmitJob) -> None:
        if self.sender is None:
            raise ValueError("post a job to the user interface, which keeps the run open for it")
        self._enqueue(_Request(submission.job, self.sender, None))

    @handles(FilesResolved)
    def on_files_resolved(self, resolved: FilesResolved) -> None:
        # The catalog answers in the order it was asked, and the first request is always one that waits for it.
        self._requests[0].locations = resolved.locations
        self._place_resolved()

    @handles(ComputeStatus)
    def on_status(self, status: ComputeStatus) -> None:
        self._knowledge.learn(status, self.now)
        self._reconsider()

    @handles(Notice)
    def on_notice(self, notice: Notice) -> None:
        self._knowledge.notices[type(notice), notice.site] = notice
        self._reconsider()

    @handles(GiveUp)
    def on_give_up(self, give_up: GiveUp) -> None:
        request = self._declined.pop(give_up.job, None)
        if request is not None:  # else it is being looked up again, and `_place` gives it up
            self._give_up(request)

    def _give_up(self, request: _Request) -> None:
        reason = f"the policy {self._policy.name} found no element in {self.grid.rules.give_up:g} s"
        self.send(request.report_to, JobEnded(request.job, "failed", reason))

    def _enqueue(self, request: _Request) -> None:
        """Jobs are placed in order of arrival, so one without inputs does not overtake a catalog lookup."""
        request.locations = None if request.job.inputs else ()
        if request.job.inputs:
            self.send(self.settings.catalog, ResolveFiles(request.job.inputs))
        self._requests.append(request)
        self._place_resolved()

    def _place_resolved(self) -> None:
        while self._requests and (locations := self._requests[0].locations) is not None:
            self._place(self._requests.popleft(), locations)

    def _reconsider(self) -> None:
        if self._declined:
            declined, self._declined = self._declined, {}
            for request in declined.values():
                self._enqueue(request)

    def _place(self, request: _Request, locations: tuple[Locations, ...]) -> None:
        job = request.job
        offers = Offers(job, locations, self._knowledge, self.now)
        if not offers:
            self.send(request.report_to, JobEnded(job, "rejected", why_nothing_fits(job)))
            return
        offer = offers[0] if job.site is not None and len(offers) == 1 else self._policy.choose(job, offers)
        if offer is None:
            request.give_up = request.give_up or self.set_timer(GiveUp(job.name), delay=self.grid.rules.give_up)
            if request.give_up.active:
                self._declined[job.name] = request
            else:
                self._give_up(request)
            return
        if not isinstance(offer, Offer) or offer.offers is not offers:
            raise ValueError(f"the policy {self._policy.name} returned {offer!r}, not one of its offers for {job.name}")
        if request.give_up is not None:
            request.give_up.cancel()
        staging = offer.staging
        self._knowledge.count_dispatch(offer.position, self.now, staging + offer.run, job.cores)
        sources = tuple(self.grid.sources(where, offer.site) for where in locations)
        self.send(offer.element, RunJob(job, sources, request.report_to, inputs_due=self.now + staging))


def why_nothing_fits(job: Job) -> str:
    where = f" at {job.site}" if job.site else ""
    where += " at a site with a runtime for it" if job.site_runtimes else ""
    memory = f" and {units.SIZE.format(job.memory)} of memory" if job.memory else ""
    return f"no compute element{where} can give {job.cores} core{'s' * (job.cores > 1)}{memory}"
