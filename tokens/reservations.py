"""Advance reservations: query, reserve all or nothing, cancel."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from tokens.base import Address, ServiceToken
from tokens.catalog import DataFile

Resource: TypeAlias = tuple[str, str]
"""A link and a direction, or a worker (`ral.ce/0`) and `cores` or `memory`."""


class Reservation(NamedTuple):
    resource: Resource
    start: float
    end: float
    amount: float
    """Bytes a second, cores or bytes."""
    use: str
    """The job or the flow that it is for."""


class Lock(NamedTuple):
    """Keeps a replica where it is until `holder` is released."""

    element: Address
    file: DataFile
    holder: str


class Space(NamedTuple):
    """Room for a replica that will have arrived by `until`. With a holder, it is locked too."""

    element: Address
    file: DataFile
    ticket: str
    holder: str | None
    until: float


class Usage(NamedTuple):
    """How much of a resource is reserved: `used[i]` from `times[i]` to the next time, and none before the first."""

    times: tuple[float, ...] = ()
    used: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Tables(ServiceToken):
    """What has changed at one reservation service since it last told the receiver."""

    version: int
    usage: tuple[tuple[Resource, Usage], ...]
    room: tuple[tuple[Address, int], ...]
    """Free room in storage elements."""


@dataclass(frozen=True, slots=True)
class Query(ServiceToken):
    """Answered by `Tables`."""


@dataclass(frozen=True, slots=True)
class Missed(ServiceToken):
    """The sender has stopped waiting for an answer, so the next `Tables` that it gets must be whole."""


@dataclass(frozen=True, slots=True)
class Reserve(ServiceToken):
    """Answered by `Reserved`."""

    booking: str
    job: str
    reservations: tuple[Reservation, ...]
    locks: tuple[Lock, ...] = ()
    spaces: tuple[Space, ...] = ()


@dataclass(frozen=True, slots=True)
class Reserved(ServiceToken):
    tables: Tables
    refusal: str = ""
    """Empty if all was granted. Else nothing was."""
    unavailable: tuple[Address, str] | None = None
    """The element and file, if it was for a replica that is gone or for which there is no room."""


@dataclass(frozen=True, slots=True)
class Cancel(ServiceToken):
    """Gives back what is left of a booking. One who asks gets `Tables`."""

    booking: str


@dataclass(frozen=True, slots=True)
class Vacate(ServiceToken):
    """As `Cancel`, from an element whose job has finished early. It gets no answer."""

    booking: str


class Supply(NamedTuple):
    """How a job with a reservation gets one input."""

    file: str
    found: str
    element: Address | None


@dataclass(frozen=True, slots=True)
class Slot:
    """The cores that are reserved for a job, and the data that will be there by then."""

    booking: str
    owner: Address
    shares: tuple[tuple[int, int], ...]
    start: float
    end: float
    supplies: tuple[Supply, ...]
    deliveries: int
