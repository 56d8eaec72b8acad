"""Getting a job's inputs: the protocol between a site's compute elements, NIC and storage elements."""

from dataclasses import dataclass

from tokens.base import Token
from tokens.catalog import DataFile
from tokens.jobs import RunJob
from tokens.reservations import Supply
from tokens.transfers import Endpoint


@dataclass(frozen=True, slots=True)
class StageInputs(Token):
    """Asks the NIC for a job's inputs. Without a worker the job is still queued, and they are only cached."""

    order: RunJob
    worker: Endpoint | None


@dataclass(frozen=True, slots=True)
class InputReady(Token):
    stay: str
    file: DataFile
    supply: Supply
    claimed: float
    """When it was found or asked for."""


@dataclass(frozen=True, slots=True)
class InputLost(Token):
    """An input will not come: its reserved flow broke or, if `for_good`, no source has answered for `give_up`."""

    stay: str
    file: str
    for_good: bool = False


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
    ticket: str
    """Names this admission, so that news of an earlier one cannot be taken for it."""
    lock_for: str | None
    sparing: tuple[DataFile, ...] = ()
    """The job's other inputs, which are not evicted for this one even while they are unlocked."""


@dataclass(frozen=True, slots=True)
class Admission(Token):
    """Sent only to one who asked."""

    granted: bool
    free: int


@dataclass(frozen=True, slots=True)
class ReplicaArrived(Token):
    """Answered by `Admission`."""

    file: DataFile
    ticket: str
    parts: int = 1
    """How many of these make the whole file."""


@dataclass(frozen=True, slots=True)
class Pin(Token):
    """Locks a stored file for `holder`. Answered by `Admission`."""

    file: DataFile
    holder: str


@dataclass(frozen=True, slots=True)
class Withdraw(Token):
    """Gives back the room of a replica that will not come. Answered by `Admission`."""

    file: DataFile
    ticket: str


@dataclass(frozen=True, slots=True)
class Release(Token):
    """Lifts a holder's locks at a storage element. Sent to a NIC, it ends all that is being done for that stay."""

    holder: str
