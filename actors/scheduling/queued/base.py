"""What every broker does, however it chooses: taking in jobs, finding their inputs, holding and dispatching them."""

from collections import deque
from collections.abc import Iterable
from typing import Any, ClassVar

from msgspec import Struct
from pydantic import Field

from actors.failures.suspects import Suspects
from actors.jobs.tracker import entrust
from actors.platform.actor import GridActor
from actors.platform.fitting import why_nothing_fits
from actors.platform.grid import Platform
from actors.plugin.policy import JobPolicy, require
from actors.plugin.settings import Peer
from actors.scheduling.queued.feedback import FeedbackScheduler
from actors.scheduling.queued.input_locations import InputLocations
from director import Timer, handles
from director.actor import port_of
from tokens import (
    Address,
    FilesResolved,
    Job,
    JobEnded,
    Locations,
    Message,
    ReplicaAdded,
    ReplicaRemoved,
    ResolveFiles,
    RunJob,
    SubmitJob,
)


class JobRequest(Struct, eq=False):
    """A request is one submission of a `job` to a `Broker`. A job that is lost comes again, with a higher `attempt`."""

    job: Job
    report_to: Address
    attempt: int
    locations: tuple[Locations, ...] | None = None
    """Where the catalog had each input when the job came."""
    give_up: Timer | None = None
    held_since: float = 0.0


class GiveUp(Message, frozen=True):
    """A job has been held for `give_up`."""

    job: str


class Broker(FeedbackScheduler):
    """User interfaces hand their jobs to a broker. To write one, define `place`, which may `dispatch` a job.

    It looks up each job's inputs, keeps the jobs that cannot be placed yet in `held`, and fails them after `give_up`.
    `policy` is the scenario's broker policy, and `suspects` holds the elements that are believed to be down.
    """

    policy_type: ClassVar[type[JobPolicy]]
    """The base class of the broker policies that it can follow."""
    way: ClassVar[str]
    """A few words on how this broker works, for the message that refuses any other policy."""

    class Settings(GridActor.Settings):
        catalog: Peer = Field("catalog", description="It asks this catalog where files are.")

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        require("broker", grid.rules.broker, lambda policy: issubclass(policy, cls.policy_type), cls.way)
        return "broker", "source", "prefetch"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        assert self.grid.rules.broker is not None
        self.policy: Any = self.grid.rules.broker.create(self.stream("policy"))
        self.suspects = Suspects()
        self.held: dict[str, JobRequest] = {}
        self.dispatches = 0
        """How many jobs it has dispatched, which is also the number of the last dispatch."""
        self._port = port_of(self)
        self._clock = self._port.clock
        self._catalog: Address = self.settings.catalog
        self._asks = self._is_paused = False
        self._requests: deque[JobRequest] = deque()
        self._unresolved: deque[JobRequest] = deque()
        self._files = InputLocations(self, self._catalog)
        self._wants_outcomes = self.policy.wants_outcomes

    def place(self, request: JobRequest, locations: tuple[Locations, ...]) -> bool:
        """Dispatch or reject a job that has just come, and return True; or return False to have it held."""
        raise NotImplementedError

    def on_held(self, request: JobRequest) -> None:
        """React to a job that has joined `held`. By default this does nothing."""

    def on_let_go(self, request: JobRequest) -> None:
        """React to a job that has left `held`, for whatever reason. By default this does nothing."""

    def on_resubmitted(self, job: Job) -> None:
        """React to a job that comes again, so that its last dispatch is void. By default this does nothing."""

    def why_held(self, job: Job) -> str:
        """Return the reason that is given when a held job fails."""
        return "nothing could serve it"

    def locations(self, job: Job) -> tuple[Locations, ...]:
        """Return where each input of a held job is, as far as the catalog has said."""
        return self._files.locations(job.inputs)

    def let_go(self, job: str) -> JobRequest:
        """Stop holding the job of this name, once it has been dispatched, and return its request."""
        request = self.held.pop(job)
        assert request.give_up is not None
        request.give_up.cancel()
        self._files.unwatch(request.job.inputs)
        self.on_let_go(request)
        return request

    def dispatch(
        self,
        request: JobRequest,
        element: Address,
        locations: tuple[Locations, ...],
        *,
        pilot: str | None = None,
        inputs_due: float = 0.0,
        staging: float = 0.0,
    ) -> None:
        """Send a job to an element's queue, or to one of its pilots, and have its tracker watch that element."""
        number = self.dispatches = self.dispatches + 1
        entrust(self, request.report_to, request.job, request.attempt, element, self.address)
        name, suspects = f"{self.address}#{number}", tuple(self.suspects) if self.suspects else ()
        order = RunJob(
            request.job, locations, request.report_to, name, request.attempt, number, inputs_due, staging, suspects,
            None, pilot,
        )  # fmt: skip
        self._port.send(element, order)

    def reject(self, request: JobRequest, reason: str = "") -> None:
        """End a job that can never run. The default reason is that no element is large enough."""
        ended = JobEnded(request.job, "rejected", reason or why_nothing_fits(request.job), attempt=request.attempt)
        self.send(request.report_to, ended)

    @handles(SubmitJob)
    def on_submit(self, submission: SubmitJob) -> None:
        """Look up a new job's inputs. Jobs are placed in order of arrival, so one without inputs overtakes no other."""
        if self.sender is None:
            raise ValueError("post a job to the user interface, which keeps the run open for it")
        job = submission.job
        if submission.attempt > 1:
            self.on_resubmitted(job)
            if job.name in self.held:
                self.let_go(job.name)
        if self._wants_outcomes:
            self.await_outcome(job, self.sender)
        self._requests.append(request := JobRequest(job, self.sender, submission.attempt, None if job.inputs else ()))
        if job.inputs:
            self._unresolved.append(request)
            self._port.send(self._catalog, ResolveFiles(job.inputs))
        if self._asks:
            self._ask_for_news(job)
        if not job.inputs:
            self._place_resolved()

    @handles(FilesResolved)
    def on_files_resolved(self, resolved: FilesResolved) -> None:
        self._unresolved.popleft().locations = resolved.locations  # the catalog answers in the order it was asked
        self._place_resolved()

    @handles(ReplicaAdded, ReplicaRemoved)
    async def on_replicas_changed(self, news: ReplicaAdded | ReplicaRemoved) -> None:
        await self._files.refresh(news.file)

    @handles(GiveUp)
    def on_give_up(self, give_up: GiveUp) -> None:
        request = self.let_go(give_up.job)
        reason = f"{self.why_held(request.job)} in {self.grid.rules.give_up:g} s"
        self.send(request.report_to, JobEnded(request.job, "failed", reason, attempt=request.attempt))

    def _ask_for_news(self, job: Job) -> None:
        """Ask for news of the elements before a job is placed. Only a broker that is sent no statuses defines this."""

    def _place_resolved(self) -> None:
        """Place or hold the jobs in order of arrival, up to the first whose inputs are still being looked up."""
        while self._requests and not self._is_paused and (locations := self._requests[0].locations) is not None:
            if not self.place(request := self._requests.popleft(), locations):
                self._hold_back(request, locations)

    def _hold_back(self, request: JobRequest, locations: tuple[Locations, ...]) -> None:
        job = request.job
        if job.name in self.held:  # an earlier attempt, which was still being looked up when this one came
            self.let_go(job.name)
        request.held_since, request.give_up = self.now, self.set_timer(GiveUp(job.name), delay=self.grid.rules.give_up)
        self.held[job.name] = request
        self._files.watch(job.inputs, locations)
        self.on_held(request)
