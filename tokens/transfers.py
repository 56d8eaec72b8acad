"""Moving bytes."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from tokens.base import Address, Token
from tokens.catalog import DataFile


class Endpoint(NamedTuple):
    """Where a transfer begins or ends: a site's gateway, one of its elements, or one worker of an element."""

    site: str
    element: Address | None = None
    worker: int | None = None


@dataclass(frozen=True, slots=True)
class Delivery:
    """A file that is wanted somewhere."""

    file: DataFile
    destination: Endpoint
    purpose: Literal["replica", "scratch", "read", "output"]
    job: str
    on_arrival: tuple[tuple[Address, Token], ...]
    """Tokens that the network hands over when the last byte arrives."""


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
