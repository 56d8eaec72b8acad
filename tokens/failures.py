"""The tokens that cause failures, detect them, and recover from them."""

from tokens.base import Address, Message, ServiceMessage


class Outage(Message, frozen=True):
    """This has the failure injector take down a site, an element or a link now, for `duration` or for ever."""

    target: str
    duration: float | None = None
    workers: tuple[int, ...] | None = None
    """The numbers of the workers that fail, if only part of a compute element does."""
    wipe: bool = False
    """Whether storage loses its replicas."""


class Condition(Message, frozen=True):
    """This gives the true state of a site, an element or a link. Only the network, that element and its NIC get it."""

    target: str
    dead: bool
    workers_down: frozenset[int] = frozenset()
    wipe: bool = False


class Poll(Message, frozen=True):
    """A watcher asks whether an element is up, and `Alive` is the answer. Either of them can be lost.

    With `repeat`, the watcher also asks for a heartbeat at each multiple of that period.
    """

    time: float
    repeat: float | None = None
    priority: float = 0
    """The priority of the answers, so that those which come at one time are always taken in the same order."""


class Unwatch(ServiceMessage, frozen=True):
    """This tells an element to stop sending heartbeats to the sender."""


class Alive(Message, frozen=True):
    """An element says that it was up at `time`. This answers the poll sent at `asked`, or is a heartbeat if None."""

    element: Address
    time: float
    asked: float | None
    jobs: tuple[str, ...]
    """The names of the receiver's jobs that the element holds."""
    started: float = 0.0
    """When the element last came up."""


class Suspicion(ServiceMessage, frozen=True):
    """An element or link has been silent since `time` or, if not `suspected`, was alive then."""

    target: str
    suspected: bool
    time: float


class Entrusted(ServiceMessage, frozen=True):
    """This tells a job's tracker to which element the job was sent, so that it can watch that element."""

    job: str
    attempt: int
    element: Address
    sent: float
    due: float | None
    """When the element should have the job. It is None if the job has only gone to that site, to be scheduled there."""
    held: tuple[tuple[Address, str], ...] = ()
    """The bookings to cancel if the job is lost, each with the address of its owner."""
    is_move: bool = False
    """Whether the job only moves from one element's queue to another's, which does not count as a new attempt."""


class Checkpointed(ServiceMessage, frozen=True):
    """This tells a job's tracker that the job has completed a checkpoint."""

    job: str
    saved: float
    """The share of the job's whole work that is safe."""


class BeginWatching(Message, frozen=True):
    """This has an information service begin to watch, at the first submission or failure. Nothing is polled before."""


class Probe(Message, frozen=True):
    """This asks the network to test the route to a link, a site or an element.

    If the target can be reached, a `Suspicion` that clears it comes back. Otherwise there is no answer.
    """

    target: str


class WorkersDown(Message, frozen=True):
    """A compute element tells its site's reservation service which workers must not be booked."""

    element: Address
    workers: frozenset[int]


class Revoke(Message, frozen=True):
    """This tells a compute element that a job's cores are no longer reserved."""

    booking: str


class StopFlows(Message, frozen=True):
    """This tells the network to stop some flows, since they have lost their reservations."""

    flows: tuple[str, ...]
