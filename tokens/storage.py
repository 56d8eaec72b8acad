"""Orders to a site's NIC about the files that the site stores."""

from msgspec import Struct

from tokens.base import Address, Message, ServiceMessage
from tokens.catalog import DataFile, Locations
from tokens.transfers import Endpoint


class NewFile(Struct, frozen=True, gc=False):
    """A file that is written during the run, by a job or by the scenario's production."""

    file: DataFile
    at: tuple[Address, ...] = ()
    """The elements that get a first copy. A job's output without any stays at the job's site."""
    keep: float | None = None
    lifetime: float | None = None


class CreateFile(ServiceMessage, frozen=True):
    """Orders a site's NIC, `grid.nics[site]`, to write a new file. Its `Receipt` comes once the file is stored.

    The write waits for room. The file then joins the catalog, and jobs can name it as an input.
    """

    file: DataFile
    element: Address | None = None
    """The storage element or tape library to write to. Default: the site's storage element with most room."""
    keep: float | None = None
    """For how many seconds this copy is protected from eviction. Default: for ever."""
    lifetime: float | None = None
    """After how many seconds all its copies are deleted. Default: never."""
    job: str = ""
    """The job whose output it is, if any."""
    source: Endpoint | None = None
    """The worker that has the bytes of that output."""
    dispatch_id: str = ""
    """The dispatch that made it, which tells an order that is repeated from that of a later attempt."""


class Fetch(ServiceMessage, frozen=True):
    """Orders a site's NIC, `grid.nics[site]`, to copy a file to its cache. Its `Receipt` comes once it is there.

    The copy can be evicted like any other. If no room can be made for it now, the order is refused.
    """

    file: DataFile


class Protect(Message, frozen=True):
    """Has an element hold a file and keep it from eviction. Answered by `ProtectionChanged`."""

    file: DataFile
    element: Address
    locations: Locations | None
    """Where to get it from. Without them, only a copy that is there already will do."""
    is_permanent: bool = False


class Unprotect(ServiceMessage, frozen=True):
    """Lets a copy be evicted again. Answered by `ProtectionChanged`."""

    file: str
    element: Address


class ProtectionChanged(ServiceMessage, frozen=True):
    file: str
    element: Address
    is_protected: bool
    refusal: str = ""


class RoomWanted(ServiceMessage, frozen=True):
    """Tells the catalog how many bytes the first write that waits at an element needs; 0 once none waits."""

    element: Address
    size: int


class DeleteFile(ServiceMessage, frozen=True):
    """Has an element's copy of a file deleted, as soon as nothing reads it."""

    file: DataFile
    element: Address
