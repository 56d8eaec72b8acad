"""Moving bytes."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from tokens.base import Address, ServiceToken, Token
from tokens.catalog import DataFile
from tokens.reservations import Resource

Purpose: TypeAlias = Literal["replica", "scratch", "read", "output", "edge"]


class Endpoint(NamedTuple):
    """Where a transfer begins or ends: a site's gateway, one of its elements, or one worker of an element."""

    site: str
    element: Address | None = None
    worker: int | None = None


class ReservedFlow(NamedTuple):
    """A path and a rate that are set aside from `start` until `end`, when the last byte leaves."""

    name: str
    hops: tuple[Resource, ...]
    rate: float
    start: float
    end: float
    arrival: float
    booked: float
    planner: Address
    """Who is told what it broke on."""
    lock: str | None = None
    """The holder of the lock that keeps its file at its source."""
    follows: tuple[str, ...] = ()
    """The flows that bring its file to its source."""


@dataclass(frozen=True, slots=True)
class Delivery:
    """A file that is wanted somewhere."""

    file: DataFile
    destination: Endpoint
    purpose: Purpose
    job: str
    on_arrival: tuple[tuple[Address, Token], ...]
    """Tokens that the network hands over when the last byte arrives."""
    on_abort: tuple[tuple[Address, Token], ...] = ()
    """Those that it hands over, after the timeout, if the source, the route or the destination dies."""
    flow: ReservedFlow | None = None


@dataclass(frozen=True, slots=True)
class StartTransfer(Token):
    """Goes from an element through its site's NIC to the network."""

    source: Endpoint
    delivery: Delivery


@dataclass(frozen=True, slots=True)
class SendFile(Token):
    """Asks a storage element for a file. Answered by `Sending`."""

    delivery: Delivery


@dataclass(frozen=True, slots=True)
class Sending(Token):
    has_it: bool


@dataclass(frozen=True, slots=True)
class SendReserved(ServiceToken):
    """Has the source's NIC start a reserved flow when it is due."""

    source: Address
    delivery: Delivery


@dataclass(frozen=True, slots=True)
class Delivered(Token):
    """One of the reserved flows for a job's stay has arrived."""

    stay: str


@dataclass(frozen=True, slots=True)
class SetBandwidth(Token):
    """Gives a link between sites another bandwidth from now on, in bytes a second."""

    link: str
    bandwidth: float
