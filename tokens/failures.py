"""Failing, noticing it, and recovering."""

from tokens.base import Address, Message, ServiceMessage


class Outage(Message, frozen=True):
    """Has the failure injector take down a site, an element or a link now, for `duration` or for ever."""

    target: str
    duration: float | None = None
    workers: tuple[int, ...] | None = None
    """Of a compute element, if not all."""
    wipe: bool = False
    """Whether storage loses its replicas."""


class Condition(Message, frozen=True):
    """The physical state of a site, an element or a link. Only the network, that element and its NIC get it."""

    target: str
    dead: bool
    workers_down: frozenset[int] = frozenset()
    wipe: bool = False


class Poll(Message, frozen=True):
    """A datagram, answered by `Alive`. With `repeat`, it also asks for a heartbeat at each multiple of that."""

    time: float
    repeat: float | None = None
    priority: float = 0
    """Of the answers, so that those which come at one time are always taken in the same order."""


class Unwatch(ServiceMessage, frozen=True):
    """Ends the sender's heartbeats."""


class Alive(Message, frozen=True):
    """A datagram: an answer to the poll sent at `asked`, or else a heartbeat."""

    element: Address
    time: float
    asked: float | None
    jobs: tuple[str, ...]
    """Those of the receiver's that the element holds."""
    started: float = 0.0
    """When the element last came up."""


class Suspicion(ServiceMessage, frozen=True):
    """An element or link has been silent since `time` or, if not `suspected`, was alive then."""

    target: str
    suspected: bool
    time: float


class Entrusted(ServiceMessage, frozen=True):
    """Tells a job's tracker which element to watch for it."""

    job: str
    attempt: int
    element: Address
    sent: float
    due: float | None
    """When the element should have it. None if it has only gone to that element's site, to be scheduled there."""
    held: tuple[tuple[Address, str], ...] = ()
    """The bookings to cancel if it is lost."""
    is_move: bool = False
    """Whether it only goes from one element's queue to another's, which is no new attempt."""


class Checkpointed(ServiceMessage, frozen=True):
    job: str
    saved: float
    """The share of the job's whole work that is safe."""


class BeginWatching(Message, frozen=True):
    """Ends the quiet time before the first submission or failure, in which the outcome of every poll is certain."""


class Probe(Message, frozen=True):
    """Tests the way to a link, a site or an element. If it is up, a `Suspicion` that clears it comes back."""

    target: str


class WorkersDown(Message, frozen=True):
    """A compute element tells its site's reservation service which workers must not be booked."""

    element: Address
    workers: frozenset[int]


class Revoke(Message, frozen=True):
    """Tells a compute element that a job's cores are no longer reserved."""

    booking: str


class StopFlows(Message, frozen=True):
    """Tells the network that these reserved flows have lost their reservations."""

    flows: tuple[str, ...]
