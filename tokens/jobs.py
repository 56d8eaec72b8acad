"""Jobs, and the tokens that carry one from its user to a core and back."""

from dataclasses import dataclass
from typing import Literal

from tokens.base import Address, ServiceToken, Token
from tokens.catalog import DataFile
from tokens.reservations import Slot
from tokens.tasks import Task


@dataclass(frozen=True, slots=True)
class Job:
    """A request for cores. Times are seconds, sizes bytes, lengths flop and speeds flop/s.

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
    """For the whole job, divided evenly among its cores."""
    inputs: tuple[DataFile, ...] = ()
    output: int = 0
    deadline: float | None = None
    """Counted from `submit`."""
    site: str | None = None
    origin: str | None = None
    user: str | None = None
    saved: float = 0.0
    """The share of its work that checkpoints have kept from earlier attempts."""
    checkpoints: tuple[float, float] | None = None
    """The computing between two checkpoints, and the time that one takes."""
    task: Task | None = None

    @property
    def planned_speed(self) -> float | None:
        return None if self.task is None else self.task.speed

    def may_run_at(self, site: str) -> bool:
        return self.site in (None, site) and (not self.site_runtimes or site in dict(self.site_runtimes))

    def whole_time(self, site: str, speed: float) -> float:
        """How long all its work takes at `site` on cores of `speed`."""
        if self.length is not None:
            return self.length / speed
        return dict(self.site_runtimes)[site] if self.runtime is None else self.runtime

    def true_time(self, site: str, speed: float) -> float:
        """How long the work that is left takes, with its checkpoints."""
        whole = self.whole_time(site, speed)
        return self._left_of(whole) if self.saved or self.checkpoints else whole

    def expected_time(self, site: str, speed: float) -> float:
        """What a scheduler believes `true_time` to be."""
        if self.estimate is None:
            return self.true_time(site, speed)
        return self._left_of(self.estimate * (1 if self.estimate_speed is None else self.estimate_speed / speed))

    def _left_of(self, whole: float) -> float:
        left = whole * (1 - self.saved) if self.saved else whole
        if self.checkpoints is None:
            return left
        interval, cost = self.checkpoints
        return left + cost * (left * (1 - 1e-9) // interval)  # none at the very end


@dataclass(frozen=True, slots=True)
class SubmitJob(ServiceToken):
    """Hands a job to the user interface, and from there to the broker."""

    job: Job
    attempt: int = 1


@dataclass(frozen=True, slots=True)
class RunJob(Token):
    """Dispatches a job to a compute element."""

    job: Job
    sources: tuple[tuple[Address, ...], ...]
    """For each input, the storage elements to fetch it from, best first."""
    report_to: Address
    stay: str
    """Names this dispatch, in locks and in what is sent about it."""
    attempt: int = 1
    number: int = 0
    """Among the sender's dispatches."""
    inputs_due: float = 0.0
    """When the broker expects them all to be there."""
    slot: Slot | None = None
    """With one, the job does not queue and its inputs are brought for it."""


@dataclass(frozen=True, slots=True)
class JobEnded(ServiceToken):
    """Tells the user interface what became of a job."""

    job: Job
    status: Literal["done", "rejected", "failed", "lost", "unserved"]
    """The last two are not final: its attempt was lost, or nothing that could serve it is up."""
    reason: str = ""
    element: Address | None = None
    start: float | None = None
    finish: float | None = None
    attempt: int = 1
