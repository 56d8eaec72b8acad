"""Failing, noticing it, and recovering."""

from dataclasses import dataclass

from tokens.base import Address, ServiceToken, Token


@dataclass(frozen=True, slots=True)
class Outage(Token):
    """Has the failure injector take down a site, an element or a link now, for `duration` or for ever."""

    target: str
    duration: float | None = None
    workers: tuple[int, ...] | None = None
    """Of a compute element, if not all."""
    wipe: bool = False
    """Whether storage loses its replicas."""


@dataclass(frozen=True, slots=True)
class Condition(Token):
    """The physical state of a site, an element or a link. Only that element and the network ever get it."""

    target: str
    dead: bool
    workers_down: frozenset[int] = frozenset()
    wipe: bool = False


@dataclass(frozen=True, slots=True)
class Poll(Token):
    """A datagram, answered by `Alive`. With `repeat`, it also asks for a heartbeat at each multiple of that."""

    time: float
    repeat: float | None = None


@dataclass(frozen=True, slots=True)
class Unwatch(ServiceToken):
    """Ends the sender's heartbeats."""


@dataclass(frozen=True, slots=True)
class Alive(Token):
    """A datagram: an answer to the poll sent at `asked`, or else a heartbeat."""

    element: Address
    time: float
    asked: float | None
    jobs: tuple[str, ...]
    """Those of the receiver's that the element holds."""
    started: float = 0.0
    """When the element last came up."""


@dataclass(frozen=True, slots=True)
class Suspicion(ServiceToken):
    """An element or link has been silent since `time` or, if not `suspected`, was alive then."""

    target: str
    suspected: bool
    time: float


@dataclass(frozen=True, slots=True)
class Entrusted(ServiceToken):
    """Tells a job's keeper which element to watch for it."""

    job: str
    attempt: int
    element: Address
    sent: float
    due: float | None
    """When the element should have it. None if it has only gone to that element's site, to be scheduled there."""
    held: tuple[tuple[Address, str], ...] = ()
    """The bookings to cancel if it is lost."""


@dataclass(frozen=True, slots=True)
class Checkpointed(ServiceToken):
    job: str
    saved: float
    """The share of the job's whole work that is safe."""


@dataclass(frozen=True, slots=True)
class ConnectionsLost(Token):
    """A compute element's connections to its site's NIC have fallen silent. The NIC finds out after the timeout."""

    element: Address


@dataclass(frozen=True, slots=True)
class Restarted(Token):
    """A storage element tells its NIC that it is back."""


@dataclass(frozen=True, slots=True)
class WorkersDown(Token):
    """A compute element tells its site's reservation service which workers must not be booked."""

    element: Address
    workers: frozenset[int]


@dataclass(frozen=True, slots=True)
class Revoke(Token):
    """Tells a compute element that a job's cores are no longer reserved."""

    booking: str


@dataclass(frozen=True, slots=True)
class StopFlows(Token):
    """Tells the network that these reserved flows have lost their reservations."""

    flows: tuple[str, ...]
