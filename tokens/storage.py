"""Orders to a site's NIC about the files that the site stores."""

from msgspec import Struct

from tokens.base import Address, Message, ServiceMessage
from tokens.catalog import DataFile, Locations
from tokens.transfers import Endpoint


class NewFile(Struct, frozen=True, gc=False):
    """This describes a file that is written during the run, by a job or by the scenario's production."""

    file: DataFile
    at: tuple[Address, ...] = ()
    """The elements that get a first copy. If a job's output names none, it stays at the job's site."""
    keep: float | None = None
    lifetime: float | None = None


class CreateFile(ServiceMessage, frozen=True):
    """This orders a site's NIC, `grid.nics[site]`, to write a new file. A `Receipt` comes once the file is stored.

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
    """The dispatch that made the file. It tells a repeated order from the order of a later attempt."""


class Fetch(ServiceMessage, frozen=True):
    """This orders a site's NIC, `grid.nics[site]`, to copy a file to its cache. A `Receipt` comes once it is there.

    The copy can be evicted like any other. If no room can be made for it now, the order is refused.
    """

    file: DataFile


class Protect(Message, frozen=True):
    """This has an element hold a file and keep it from eviction. The answer is `ProtectionChanged`."""

    file: DataFile
    element: Address
    locations: Locations | None
    """Where the file can be fetched. If this is None, only a copy that the element already has will do."""
    is_permanent: bool = False


class Unprotect(ServiceMessage, frozen=True):
    """This lets a copy be evicted again. The answer is `ProtectionChanged`."""

    file: str
    element: Address


class ProtectionChanged(ServiceMessage, frozen=True):
    """A NIC tells the catalog whether a copy is protected now. If `Protect` has failed, `refusal` says why."""

    file: str
    element: Address
    is_protected: bool
    refusal: str = ""


class RoomWanted(ServiceMessage, frozen=True):
    """This tells the catalog how many bytes the first write that waits at an element needs, or 0 once none waits."""

    element: Address
    size: int


class DeleteFile(ServiceMessage, frozen=True):
    """This has an element's copy of a file deleted, as soon as nothing reads it."""

    file: DataFile
    element: Address
