"""Getting a job's inputs: the protocol between a site's compute elements, NIC and storage elements."""

from dataclasses import dataclass

from tokens.base import Address, Token
from tokens.catalog import DataFile
from tokens.jobs import RunJob
from tokens.transfers import Endpoint


@dataclass(frozen=True, slots=True)
class StageInputs(Token):
    """Asks the NIC for a job's inputs. Without a worker the job is still queued, and they are only cached."""

    order: RunJob
    worker: Endpoint | None


@dataclass(frozen=True, slots=True)
class InputReady(Token):
    job: str
    file: DataFile
    locked_at: Address | None
    """The storage element to release when the job ends; none for a file in scratch space."""


@dataclass(frozen=True, slots=True)
class Claim(Token):
    """Marks as used those of the files that a storage element holds or awaits. Answered by `Claimed`."""

    files: tuple[DataFile, ...]
    lock_for: str | None
    repeated: bool
    """The job has claimed before, so this is no further use."""


@dataclass(frozen=True, slots=True)
class Claimed(Token):
    masters: tuple[str, ...]
    replicas: tuple[str, ...]
    free: int


@dataclass(frozen=True, slots=True)
class Admit(Token):
    """Asks a storage element to set room aside for a replica. Answered by `Admission`."""

    file: DataFile
    lock_for: str | None
    sparing: tuple[DataFile, ...] = ()
    """The job's other inputs, which are not evicted for this one even while they are unlocked."""


@dataclass(frozen=True, slots=True)
class Admission(Token):
    granted: bool
    free: int


@dataclass(frozen=True, slots=True)
class ReplicaArrived(Token):
    file: DataFile
    element: Address
    parts: int = 1
    """How many of these make the whole file."""


@dataclass(frozen=True, slots=True)
class Pin(Token):
    """Locks a stored replica for `holder`. Answered by `Admission`."""

    file: DataFile
    holder: str


@dataclass(frozen=True, slots=True)
class Withdraw(Token):
    """Gives back the room of a replica that will not come. Answered by `Admission`."""

    file: DataFile


@dataclass(frozen=True, slots=True)
class Release(Token):
    """Lifts the locks that a job holds at a storage element."""

    job: str
