"""The tokens with which schedulers ask what is reserved, reserve all or nothing, and cancel."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct

from tokens.base import Address, Message, ServiceMessage
from tokens.catalog import DataFile
from tokens.transfers import Resource, Transfer


class Reservation(Struct, frozen=True, eq=False, gc=False):
    """A reservation sets an amount of one resource aside from `start` until `end`.

    It is equal only to itself, so that a scheduler knows its own plan again in a reservation service's log.
    """

    resource: Resource
    start: float
    end: float
    amount: float
    """This is in bytes a second, cores or bytes, as the resource is."""
    use: str
    """The job or the flow that it is for."""


class Lock(NamedTuple):
    """A lock keeps a replica where it is until `holder` is released."""

    element: Address
    file: DataFile
    holder: str


class Space(NamedTuple):
    """This is room for a replica that will have arrived by `until`. With a holder, the replica is locked too."""

    element: Address
    file: DataFile
    ticket: str
    """The name of the first transfer that brings it."""
    holder: str | None
    until: float


class Tables(ServiceMessage, frozen=True, eq=False):
    """This is the latest page of a reservation service's log. It holds the one before, so a reader misses nothing."""

    owner: Address
    version: int
    time: float
    changes: tuple[tuple[Reservation, int], ...]
    """Each reservation has 1 if it was granted, and -1 if it was given back."""
    room: tuple[tuple[Address, int], ...]
    """Free room in storage elements."""
    previous: Tables | None

    def __repr__(self) -> str:
        return f"Tables(owner={self.owner!r}, version={self.version}, changes={self.changes})"


class Query(ServiceMessage, frozen=True):
    """This asks a reservation service for its `Tables`."""


class Reserve(ServiceMessage, frozen=True):
    """This asks a reservation service for all of these, or none, under the name `booking`. The answer is `Reserved`."""

    booking: str
    job: str
    reservations: tuple[Reservation, ...]
    locks: tuple[Lock, ...] = ()
    spaces: tuple[Space, ...] = ()


class Reserved(ServiceMessage, frozen=True):
    """A reservation service answers `Reserve` with this, which carries its latest tables."""

    tables: Tables | None
    refusal: str = ""
    """This is empty if all was granted. Otherwise nothing was."""
    unavailable: tuple[Address, str] | None = None
    """The element and file, if it was for a replica that is gone or for which there is no room."""
    was_late: bool = False
    """Whether the request came after the time that it asked for."""


class Cancel(ServiceMessage, frozen=True):
    """This gives back what is left of a booking. If it is sent with `ask`, the answer is `Tables`."""

    booking: str
    was_dispatched: bool = False
    """Whether its job and its flows may have begun, and so must be stopped."""


class Vacate(ServiceMessage, frozen=True):
    """This gives back the rest of a booking whose job has finished early. It gets no answer."""

    booking: str


class HoldStorage(Message, frozen=True):
    """This asks a NIC for all of a booking's locks and room, or none. The answer is `StorageHeld`."""

    locks: tuple[Lock, ...]
    spaces: tuple[Space, ...]


class FreeStorage(Message, frozen=True):
    """This gives back a booking's locks and room. The answer is `StorageHeld`."""

    locks: tuple[Lock, ...]
    spaces: tuple[Space, ...]


class StorageHeld(Message, frozen=True):
    """A NIC answers a request about locks and room with this, which has the free room of each storage element."""

    room: tuple[tuple[Address, int], ...]
    refusal: str = ""
    unavailable: tuple[Address, str] | None = None


class Supply(Struct, frozen=True, gc=False):
    """A supply says how a job gets one input."""

    file: DataFile
    found: str
    element: Address | None
    """The storage element that it is read from; None for scratch space."""
    time: float = 0.0
    """When it was found or asked for."""


class Slot(Struct, frozen=True):
    """A slot has the cores that are reserved for a job, and the data that will be there by then."""

    booking: str
    owner: Address
    shares: tuple[tuple[int, int], ...]
    start: float
    end: float
    supplies: tuple[Supply, ...]
    transfers: tuple[Transfer, ...]
