"""Moving bytes: what NICs say to each other and to the network."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from tokens.base import Address, Message, ServiceMessage
from tokens.catalog import DataFile

Purpose: TypeAlias = Literal["replica", "scratch", "read", "output", "edge", "probe"]
Outcome: TypeAlias = Literal["arrived", "broken", "unreachable", "absent", "late"]
"""A transfer has arrived, or has broken off; or it never began, because its source could not be reached, did not have
the file, or had missed its reservation."""
Resource: TypeAlias = tuple[str, str]
"""A link and a direction, or a worker (`ral.ce/0`) and `cores` or `memory`."""


class Endpoint(NamedTuple):
    """Where a transfer begins or ends: a site's gateway, one of its elements, or one worker of an element."""

    site: str
    element: Address | None = None
    worker: int | None = None


class ReservedFlow(Struct, frozen=True):
    """A path and a rate that are set aside from `start` until `end`, when the last byte leaves."""

    name: str
    hops: tuple[Resource, ...]
    rate: float
    start: float
    end: float
    arrival: float
    planner: Address
    """The scheduler that is told what the flow broke on."""


class Transfer(Message, frozen=True):
    """Asks the NIC at the source to send a file. Every byte moves by this request, with or without a reservation."""

    name: str
    file: DataFile
    source: Endpoint
    destination: Endpoint
    purpose: Purpose
    job: str
    requester: Address
    """The NIC that waits for it, which stands at one of its ends."""
    flow: ReservedFlow | None = None
    is_spare: bool = False
    """Whether it takes only the bandwidth that ordinary transfers leave."""
    maker: tuple[str, str] | None = None
    """For an edge, the workflow and the task that make the file. It is sent as soon as it is made."""
    onward: Transfer | None = None
    """For a relayed file, the next leg, which the requester of this one begins."""


class CallOff(ServiceMessage, frozen=True):
    """Withdraws the request for a transfer that still waits for its file to be made."""

    transfer: Transfer


class StartTransfer(Message, frozen=True):
    """Has the network move the bytes now, and tell the NICs at these ends when it is over."""

    transfer: Transfer
    ends: tuple[Address, ...] = ()


class TransferEnded(ServiceMessage, frozen=True):
    transfer: Transfer
    outcome: Outcome
    broken_at: tuple[str, ...] = ()
    """The links, sites and elements on its way that were down."""


class Hurry(Message, frozen=True):
    """Has the network treat a transfer that took only spare bandwidth as an ordinary one from now on."""

    name: str


class SetBandwidth(Message, frozen=True):
    """Gives a link between sites another bandwidth from now on, in bytes a second."""

    link: str
    bandwidth: float
