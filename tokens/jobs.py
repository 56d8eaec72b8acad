"""Jobs, and the tokens that carry one from its user to a core and back."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from tokens.base import Address, Message, ServiceMessage
from tokens.catalog import Choice, DataFile, Locations
from tokens.reservations import Slot
from tokens.storage import NewFile
from tokens.tags import NO_TAGS, Tags
from tokens.transfers import Endpoint, ReservedFlow


class Feed(Struct, frozen=True):
    """A feed is something that a task waits for: a file on one of its edges, or the task before it on its core."""

    file: DataFile
    parent: str | None
    """The task that makes the file. If there is none, the file is at the services site from the start."""
    source: Endpoint
    flows: tuple[ReservedFlow, ...] = ()
    """With reservations, there is one flow for each leg of the file's journey."""


class Task(Struct, frozen=True):
    """A job that is part of a workflow has this as its `task`."""

    workflow: str
    round: int = 0
    """This goes up each time that the workflow is planned anew."""
    feeds: tuple[Feed, ...] = ()
    speed: float | None = None
    """The speed of the cores that it is planned for; it takes no others."""
    is_deployed: bool = False
    """Whether a plan has sent it to an element before."""


class Job(Struct, frozen=True):
    """A job is a request for cores. Times are in seconds, sizes in bytes, lengths in flop and speeds in flop/s.

    Exactly one of `length`, `runtime` and `site_runtimes` says how long it takes.
    """

    name: str
    submit: float = 0.0
    length: float | None = None
    runtime: float | None = None
    site_runtimes: tuple[tuple[str, float], ...] = ()
    estimate: float | None = None
    estimate_speed: float | None = None
    """The speed that `estimate` was stated for, if it scales with the core."""
    cores: int = 1
    memory: int = 0
    """The bytes of memory for the whole job, which are divided evenly among its cores."""
    inputs: tuple[DataFile, ...] = ()
    output: int = 0
    deadline: float | None = None
    """The seconds after `submit` by which it should finish."""
    site: str | None = None
    origin: str | None = None
    user: str | None = None
    saved: float = 0.0
    """The share of its work that checkpoints have kept from earlier attempts."""
    checkpoints: tuple[float, float] | None = None
    """The seconds of computing between two checkpoints, and the seconds that one checkpoint takes."""
    task: Task | None = None
    outputs: tuple[NewFile, ...] = ()
    """The files that it writes for other jobs to read."""
    access: Literal["copy", "stream"] = "copy"
    read: float = 1.0
    """The share of each input that it needs, if it streams them."""
    choice: Choice | None = None
    """This stands for further inputs, until they have been picked."""
    is_retry: bool = False
    """Whether it is being submitted again, in which case its inputs count as no new demand."""
    margin: float = 0.0
    """The extra seconds that its reservations leave for tokens, once an attempt has come too late for them."""
    recorded_wait: float | None = None
    """How long it waited in the real system whose log it comes from."""
    out_of_reach: tuple[str, ...] = ()
    """The sites where it cannot run, since they lack a route to the services, to its inputs or to its user."""
    tags: Tags = NO_TAGS
    walltime: float | None = None
    """It is killed when it has held its cores for this long."""
    priority: int = 0
    cpu_load: float = 1.0
    """The share of its cores' power that it draws while it computes."""
    sites: tuple[str, ...] = ()
    """If this is not empty, the job may run only at these sites."""
    worker_group: int | None = None
    """Only a pilot has this. It is the index of the group of which the pilot takes one whole worker."""

    def copy(self, **changes: Any) -> "Job":
        """Return a job like this one but for some fields, as in `job.copy(name="again", site="ral")`.

        A file has one maker, so a job with another name does not write this one's `outputs`.
        """
        outputs = self.outputs if changes.get("name", self.name) == self.name else ()
        return replace(self, **{"outputs": outputs, **changes})

    def may_run_at(self, site: str) -> bool:
        """Say whether the job's own keys allow that site, whether or not the site has enough cores."""
        is_named = self.site in (None, site) and (not self.sites or site in self.sites)
        return is_named and (not self.site_runtimes or site in dict(self.site_runtimes))

    def parts_read(self) -> tuple[DataFile, ...]:
        """Return the job's inputs, each cut down to the size that the job reads of it."""
        return tuple([DataFile(file.name, round(file.size * self.read)) for file in self.inputs])

    def whole_time(self, site: str, speed: float) -> float:
        """Return the seconds that all the job's work takes at `site`, on cores of `speed`."""
        if self.length is not None:
            return self.length / speed
        return dict(self.site_runtimes)[site] if self.runtime is None else self.runtime

    def true_time(self, site: str, speed: float) -> float:
        """Return the seconds that the job's remaining work takes, including its checkpoints."""
        whole = self.whole_time(site, speed) if self.length is None else self.length / speed
        return self._left_of(whole) if self.saved or self.checkpoints else whole

    def expected_time(self, site: str, speed: float) -> float:
        """Return what a scheduler believes `true_time` to be, going by the job's estimate if it has one."""
        if self.estimate is None:
            return self.true_time(site, speed)
        return self._left_of(self.estimate * (1 if self.estimate_speed is None else self.estimate_speed / speed))

    def expected_times(self, sites: Iterable[str], speeds: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the `expected_time` for each of these speeds, at the site that goes with it."""
        times = np.empty(len(speeds))
        if self.site_runtimes:
            times[:] = list(map(self.expected_time, sites, speeds.tolist()))
        else:  # The formula then ignores the site, and works on a whole column of speeds.
            times[:] = self.expected_time("", speeds)  # type: ignore[arg-type]
        return times

    def _left_of(self, whole: float) -> float:
        """Take the saved work off a run time, and add the time of the checkpoints that are still to come."""
        left = whole * (1 - self.saved) if self.saved else whole
        if self.checkpoints is None:
            return left
        interval, cost = self.checkpoints
        return left + cost * (left * (1 - 1e-9) // interval)  # none at the very end


class JobsDue(Message, frozen=True):
    """A source hands these jobs to a user interface at one instant."""

    jobs: tuple[Job, ...]


class SubmitJob(ServiceMessage, frozen=True):
    """This orders a user interface to submit a `job`, whose name no other job of the run may have.

    The job's `submit` becomes the time at which the order arrives. The same token takes it on to the broker.
    """

    job: Job
    attempt: int = 1


class RunJob(Message, frozen=True):
    """This dispatches a job to a compute element. `report_to` is the job's tracker."""

    job: Job
    locations: tuple[Locations, ...]
    """Where the catalog had each of the job's inputs."""
    report_to: Address
    dispatch_id: str
    """A unique name for this dispatch, which locks and later tokens use to refer to it."""
    attempt: int = 1
    number: int = 0
    """The sender counts its dispatches, and this is the number of this one."""
    inputs_due: float = 0.0
    """When the broker expects all its inputs to be there."""
    staging: float = 0.0
    """How long the broker expects the job to hold its cores waiting for its inputs, if it has to queue first."""
    suspects: tuple[Address, ...] = ()
    """The elements that the sender believes to be down. They are asked last for any input."""
    slot: Slot | None = None
    """A job with reserved cores has a slot. It does not queue, and its inputs are brought for it."""
    pilot: str | None = None
    """If this names a pilot, the job does not queue, but runs on that pilot's worker."""


Ending: TypeAlias = Literal["done", "rejected", "failed", "killed", "lost", "late", "unserved", "recalled"]
"""This says how an attempt ended.

`done`, `rejected` and `failed` are final, and a job that is `killed` at its wall time fails. The job may be tried again
if it was `lost` to a failure, came too `late` for its reservations, is `unserved` since nothing can take it now, or was
`recalled` before it began.
"""


class JobComputed(ServiceMessage, frozen=True):
    """This tells a tracker that its job has finished, while the output is still on its way. `JobEnded` follows."""

    job: str
    attempt: int


class JobEnded(ServiceMessage, frozen=True):
    """This says what became of a `job`. Its tracker gets it from the element, and publishes it once if it is final.

    Subscribers and policies see the `status` done, rejected or failed, with a `reason` for the last two. `site` is
    where it ended, and `start` and `finish` say when it computed. Each is None if the job did not get that far.
    """

    is_published: ClassVar[bool] = True

    job: Job
    status: Ending
    reason: str = ""
    element: Address | None = None
    start: float | None = None
    finish: float | None = None
    attempt: int = 1
    worker: int | None = None
    """The worker that wrote its results."""
    output_arrived: float | None = None
    unwritten: tuple[str, ...] = ()
    """The names of the job's `outputs` that could not be written."""
    site: str | None = None


class JobSubmitted(ServiceMessage, frozen=True):
    """This is published once for each `job`, when it reaches its user interface or its workflow manager."""

    is_published: ClassVar[bool] = True

    job: Job


class JobDispatched(ServiceMessage, frozen=True):
    """A compute `element` publishes this when a `job` arrives there, and so again after a move or a retry."""

    is_published: ClassVar[bool] = True

    job: Job
    element: Address
    site: str
    time: float


class JobStarted(ServiceMessage, frozen=True):
    """A compute `element` publishes this when a `job` takes its cores there, and so no longer waits.

    `expected_end` is when it should give them back, by its estimate.
    """

    is_published: ClassVar[bool] = True

    job: Job
    element: Address
    site: str
    time: float
    expected_end: float
