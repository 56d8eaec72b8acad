"""Advance reservations: query, reserve all or nothing, cancel."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct

from tokens.base import Address, Message, ServiceMessage
from tokens.catalog import DataFile
from tokens.transfers import Resource, Transfer


class Reservation(Struct, frozen=True, eq=False, gc=False):
    """An amount of one resource that is set aside from `start` until `end`.

    It is equal only to itself, so that a scheduler knows its own plan again in a reservation service's log.
    """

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
    """The name of the first transfer that brings it."""
    holder: str | None
    until: float


class Tables(ServiceMessage, frozen=True, eq=False):
    """The latest page of one reservation service's log. Each page holds the one before, so a reader misses nothing."""

    owner: Address
    version: int
    time: float
    changes: tuple[tuple[Reservation, int], ...]
    """Each with 1 if it was granted, and -1 if it was given back."""
    room: tuple[tuple[Address, int], ...]
    """Free room in storage elements."""
    previous: Tables | None

    def __repr__(self) -> str:
        return f"Tables(owner={self.owner!r}, version={self.version}, changes={self.changes})"


class Query(ServiceMessage, frozen=True):
    """Asks a reservation service for its `Tables`."""


class Reserve(ServiceMessage, frozen=True):
    """Asks a reservation service for all of these, or none, under the name `booking`. Answered by `Reserved`."""

    booking: str
    job: str
    reservations: tuple[Reservation, ...]
    locks: tuple[Lock, ...] = ()
    spaces: tuple[Space, ...] = ()


class Reserved(ServiceMessage, frozen=True):
    """A reservation service's answer to `Reserve`, with its latest tables."""

    tables: Tables | None
    refusal: str = ""
    """Empty if all was granted. Else nothing was."""
    unavailable: tuple[Address, str] | None = None
    """The element and file, if it was for a replica that is gone or for which there is no room."""
    was_late: bool = False
    """Whether the request came after the time that it asked for."""


class Cancel(ServiceMessage, frozen=True):
    """Gives back what is left of a booking. One who asks gets `Tables`."""

    booking: str
    was_dispatched: bool = False
    """Whether its job and its flows may have begun, and so must be stopped."""


class Vacate(ServiceMessage, frozen=True):
    """Gives back the rest of a booking whose job has finished early. It gets no answer."""

    booking: str


class HoldStorage(Message, frozen=True):
    """Asks a NIC for all of a booking's locks and room, or none. Answered by `StorageHeld`."""

    locks: tuple[Lock, ...]
    spaces: tuple[Space, ...]


class FreeStorage(Message, frozen=True):
    """Gives back a booking's locks and room. Answered by `StorageHeld`."""

    locks: tuple[Lock, ...]
    spaces: tuple[Space, ...]


class StorageHeld(Message, frozen=True):
    """A NIC's answer about locks and room, with the free room of each of its storage elements."""

    room: tuple[tuple[Address, int], ...]
    refusal: str = ""
    unavailable: tuple[Address, str] | None = None


class Supply(Struct, frozen=True, gc=False):
    """How a job gets one input."""

    file: DataFile
    found: str
    element: Address | None
    """The storage element that it is read from; None for scratch space."""
    time: float = 0.0
    """When it was found or asked for."""


class Slot(Struct, frozen=True):
    """The cores that are reserved for a job, and the data that will be there by then."""

    booking: str
    owner: Address
    shares: tuple[tuple[int, int], ...]
    start: float
    end: float
    supplies: tuple[Supply, ...]
    transfers: tuple[Transfer, ...]
