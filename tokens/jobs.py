"""Jobs, and the tokens that carry one from its user to a core and back."""

from dataclasses import dataclass
from typing import Literal

from tokens.base import Address, Token
from tokens.catalog import DataFile
from tokens.reservations import Slot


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

    def true_time(self, site: str, speed: float) -> float:
        """How long the job computes at `site` on cores of `speed`."""
        if self.length is not None:
            return self.length / speed
        return dict(self.site_runtimes)[site] if self.runtime is None else self.runtime

    def expected_time(self, site: str, speed: float) -> float:
        """What a scheduler believes `true_time` to be."""
        if self.estimate is None:
            return self.true_time(site, speed)
        return self.estimate if self.estimate_speed is None else self.estimate * (self.estimate_speed / speed)


@dataclass(frozen=True, slots=True)
class SubmitJob(Token):
    """Hands a job to the user interface, and from there to the broker."""

    job: Job


@dataclass(frozen=True, slots=True)
class RunJob(Token):
    """Dispatches a job to a compute element."""

    job: Job
    sources: tuple[tuple[Address, ...], ...]
    """For each input, the storage elements to fetch it from, best first."""
    report_to: Address
    attempt: int = 1
    inputs_due: float = 0.0
    """When the broker expects them all to be there."""
    slot: Slot | None = None
    """With one, the job does not queue and its inputs are brought for it."""


@dataclass(frozen=True, slots=True)
class JobEnded(Token):
    """Tells the user interface what became of a job."""

    job: Job
    status: Literal["done", "rejected", "failed"]
    reason: str = ""
    element: Address | None = None
    start: float | None = None
    finish: float | None = None
    attempts: int = 0
