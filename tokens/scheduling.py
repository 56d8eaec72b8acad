"""What submission, scheduling and dispatch services say to each other."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tokens.base import Address, ServiceToken, Token
from tokens.catalog import DataFile
from tokens.jobs import Job
from tokens.reservations import Supply, Tables
from tokens.transfers import Endpoint


@dataclass(frozen=True, slots=True)
class PlaceJob(ServiceToken):
    job: Job
    report_to: Address
    attempt: int = 1
    router: Address | None = None
    """Who chose the site, and is told `Settled`."""
    tried: tuple[str, ...] = ()
    """Sites that have passed it on."""


@dataclass(frozen=True, slots=True)
class Settled(ServiceToken):
    """A site has admitted or rejected a job, and its tables have changed so."""

    job: str
    attempt: int
    tables: tuple[Tables, ...]


@dataclass(frozen=True, slots=True)
class RequestData(ServiceToken):
    """Asks for reserved transfers. Answered by `DataVerdict`."""

    job: str
    stay: str
    files: tuple[DataFile, ...]
    destination: Endpoint
    """A worker, for a job's inputs; or just a site, for replicas."""
    due: float | None
    """None for as early as can be."""
    dispatcher: Address
    lead: float
    """How long after the verdict the dispatcher will send its orders."""


class Order(NamedTuple):
    """A token that starts something reserved, and so must arrive by a time."""

    to: Address
    token: Token
    by: float


@dataclass(frozen=True, slots=True)
class Booking:
    """What has been reserved, and how to start it."""

    held: tuple[tuple[Address, str], ...] = ()
    """Each reservation service, with the name to cancel there."""
    orders: tuple[Order, ...] = ()
    supplies: tuple[Supply, ...] = ()
    deliveries: int = 0
    ready: float = 0.0
    """When the last of the data arrives."""


@dataclass(frozen=True, slots=True)
class DataVerdict(ServiceToken):
    booking: Booking | None
    refusal: str = ""


class Queued(NamedTuple):
    request: Any
    """A `PlaceJob` or a `RequestData`."""
    asker: Any
    """For `Actor.answer`."""


@dataclass(frozen=True, slots=True)
class RequestsWaiting(ServiceToken):
    pass


@dataclass(frozen=True, slots=True)
class FetchRequests(ServiceToken):
    """Answered by `Requests`."""


@dataclass(frozen=True, slots=True)
class Requests(ServiceToken):
    queued: tuple[Queued, ...]


@dataclass(frozen=True, slots=True)
class Dispatch(ServiceToken):
    orders: tuple[Order, ...]


@dataclass(frozen=True, slots=True)
class Befriend(ServiceToken):
    """Asks a site's job scheduler for its `LoadLevel` from now on."""


@dataclass(frozen=True, slots=True)
class LoadLevel(ServiceToken):
    site: str
    level: int
    """0 below the lower threshold, 1 between the two, 2 from the upper one."""
