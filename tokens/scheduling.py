"""What submission, scheduling and dispatch services say to each other."""

from typing import Any, NamedTuple

from msgspec import Struct

from tokens.base import Address, ServiceMessage, Token
from tokens.catalog import DataFile
from tokens.jobs import Job
from tokens.reservations import Supply, Tables
from tokens.transfers import Endpoint, Transfer


class PlaceJob(ServiceMessage, frozen=True):
    """This asks a scheduler to find cores for a job, and to tell `report_to` if it cannot."""

    job: Job
    report_to: Address
    attempt: int = 1
    router: Address | None = None
    """The router that chose the site, which is told `Settled`."""
    tried: tuple[str, ...] = ()
    """Sites that have passed it on."""


class Settled(ServiceMessage, frozen=True):
    """This tells a router that a site has admitted or rejected a job, and how the site's tables have changed."""

    job: str
    attempt: int
    tables: tuple[Tables, ...]


class RequestData(ServiceMessage, frozen=True):
    """This asks for reserved transfers. The answer is `DataVerdict`."""

    job: str
    dispatch_id: str
    files: tuple[DataFile, ...]
    destination: Endpoint
    """A worker, for a job's inputs; or just a site, for replicas."""
    due: float | None
    """When the files must be there, or None for as early as can be."""
    dispatcher: Address
    lead: float
    """How long after the verdict the dispatcher will send its orders."""
    margin: float = 0.0
    """Extra seconds to leave for tokens."""
    is_demand: bool = False
    """Whether it is a job's first request for these files, which counts towards replicating them."""


class Order(Struct, frozen=True):
    """An order holds a token that starts something reserved, and so must arrive by a time."""

    to: Address
    token: Token
    by: float


class Booking(Struct, frozen=True):
    """A booking says what has been reserved, and how to start it."""

    held: tuple[tuple[Address, str], ...] = ()
    """Each reservation service, with the name to cancel there."""
    orders: tuple[Order, ...] = ()
    supplies: tuple[Supply, ...] = ()
    transfers: tuple[Transfer, ...] = ()
    ready: float = 0.0
    """When the last of the data arrives."""


class DataVerdict(ServiceMessage, frozen=True):
    """A data scheduler answers `RequestData` with this. It has the booking, or else None and the reason."""

    booking: Booking | None
    refusal: str = ""


class Queued(NamedTuple):
    """This is a request that waits at a submission service."""

    request: Any
    """A `PlaceJob` or a `RequestData`."""
    asker: Any
    """The handle with which `Actor.answer` answers it, or None if it was not asked."""


class RequestsWaiting(ServiceMessage, frozen=True):
    """This tells a scheduler that its submission service has requests for it."""


class FetchRequests(ServiceMessage, frozen=True):
    """This asks a submission service for its whole queue. The answer is `Requests`."""


class Requests(ServiceMessage, frozen=True):
    """A submission service answers `FetchRequests` with the requests that were waiting, in order of arrival."""

    queued: tuple[Queued, ...]


class Dispatch(ServiceMessage, frozen=True):
    """This asks a dispatch service to send each order's token to its receiver."""

    orders: tuple[Order, ...]


class Befriend(ServiceMessage, frozen=True):
    """This asks a site's job scheduler for its `LoadLevel` from now on."""


class LoadLevel(ServiceMessage, frozen=True):
    """This tells the sites that have the sender's site as a buddy how loaded it is."""

    site: str
    level: int
    """This is 0 below the lower threshold, 1 between the two, 2 from the upper one."""
