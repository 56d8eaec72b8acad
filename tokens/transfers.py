"""Moving bytes: what NICs say to each other and to the network."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from tokens.base import Address, Message, ServiceMessage
from tokens.catalog import DataFile

Purpose: TypeAlias = Literal["replica", "scratch", "read", "stream", "write", "output", "edge", "probe"]
Outcome: TypeAlias = Literal["arrived", "broken", "unreachable", "absent", "late", "error", "paused"]
"""This says how a transfer ended.

It has `arrived`, or has `broken` off. It never began if its source was `unreachable`, if the file was `absent` there,
or if it was `late` for its reservation. Only the source hears that it met an `error` or was `paused`, and then sends it
again.
"""
Resource: TypeAlias = tuple[str, str]
"""A resource is a link with a direction, or a worker (`ral.ce/0`) with `cores` or `memory`."""


class Endpoint(NamedTuple):
    """A transfer begins or ends at a site's gateway, at one of its elements, or at one worker of an element."""

    site: str
    element: Address | None = None
    worker: int | None = None


class ReservedFlow(Struct, frozen=True):
    """A path and a rate are set aside for this flow from `start` until `end`, when its last byte leaves."""

    name: str
    hops: tuple[Resource, ...]
    rate: float
    start: float
    end: float
    arrival: float
    planner: Address
    """The scheduler that is told which link or element was down, if the flow breaks."""


class Transfer(Message, frozen=True):
    """This asks the NIC at the source to send a file. Every byte moves by this request, reserved or not."""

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
    is_urgent: bool = False
    """Whether a job that holds cores waits for it, which puts it first in a queue of transfers."""
    is_watched: bool = False
    """Whether its requester is told by `TransferBegan` when its first byte arrives."""
    part: int | None = None
    """For a stream, how many of the file's bytes it carries."""
    rate: float | None = None
    """For a stream, the bytes a second that it must not exceed."""
    origins: tuple[Endpoint, ...] = ()
    """For one that is read through another site's cache, the holders that the cache asks if it lacks the file."""
    asked: float | None = None
    """If a recall had to wait for room in the tape's buffer, this is when it began to wait."""
    is_continued: bool = False
    """Whether it goes on with a stream that was cut at a checkpoint, and so needs no set-up."""
    found: str = "miss"
    """For a read through another site's cache, this says how that cache found the file."""


class CallOff(ServiceMessage, frozen=True):
    """This withdraws the request for a transfer that nothing waits for any longer."""

    transfer: Transfer


class StartTransfer(Message, frozen=True):
    """This has the network move a transfer's bytes now, and tell the NICs in `ends` when it is over."""

    transfer: Transfer
    ends: tuple[Address, ...] = ()
    size: int | None = None
    """The bytes to move, if not the whole file."""
    rate: float | None = None
    """The bytes a second that it must not exceed."""
    is_faulty: bool = False
    """Whether it ends in an error once those bytes have left."""
    is_held: bool = False
    """Whether its source is itself still receiving the file, so that it cannot end before `LetThrough`."""


class LetThrough(Message, frozen=True):
    """This tells the network that a held transfer's source has the whole file now, or else that it never will."""

    name: str
    is_whole: bool


class Abort(Message, frozen=True):
    """This has the network stop a transfer for good."""

    name: str


class Pause(Message, frozen=True):
    """This has the network stop a transfer that takes only spare bandwidth. The bytes that it has sent are kept."""

    name: str


class TransferBegan(ServiceMessage, frozen=True):
    """The first byte of a watched transfer has arrived."""

    transfer: Transfer


class TransferEnded(ServiceMessage, frozen=True):
    """A transfer is over, and `outcome` says how it ended."""

    transfer: Transfer
    outcome: Outcome
    broken_at: tuple[str, ...] = ()
    """The links, sites and elements on its way that were down."""
    sent: int = 0
    """The bytes that had left, if it stopped part-way."""


class Hurry(Message, frozen=True):
    """This tells the network, and a transfer's source, that a job which holds cores now waits for the transfer."""

    name: str


class SetBandwidth(Message, frozen=True):
    """This gives a link between sites another bandwidth from now on, in bytes a second."""

    link: str
    bandwidth: float
