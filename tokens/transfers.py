"""Moving bytes."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from tokens.base import Address, Token
from tokens.catalog import DataFile
from tokens.reservations import Resource

Purpose: TypeAlias = Literal["replica", "scratch", "read", "output"]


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


@dataclass(frozen=True, slots=True)
class Delivery:
    """A file that is wanted somewhere."""

    file: DataFile
    destination: Endpoint
    purpose: Purpose
    job: str
    on_arrival: tuple[tuple[Address, Token], ...]
    """Tokens that the network hands over when the last byte arrives."""
    flow: ReservedFlow | None = None


@dataclass(frozen=True, slots=True)
class StartTransfer(Token):
    """Goes from an element through its site's NIC to the network."""

    source: Endpoint
    delivery: Delivery


@dataclass(frozen=True, slots=True)
class SendFile(Token):
    """Asks a storage element for a file. If it has none, it answers `FileMissing`."""

    delivery: Delivery
    fallbacks: tuple[Address, ...]


@dataclass(frozen=True, slots=True)
class FileMissing(Token):
    request: SendFile


@dataclass(frozen=True, slots=True)
class SendReserved(Token):
    """Has a storage element start a reserved flow when it is due."""

    delivery: Delivery


@dataclass(frozen=True, slots=True)
class Delivered(Token):
    """One of the reserved flows for a job has arrived."""

    job: str
