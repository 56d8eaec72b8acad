"""Files, and the protocol of the replica catalog."""

from msgspec import Struct

from tokens.base import Address, ServiceMessage


class DataFile(Struct, frozen=True, gc=False):
    """A logical file and its size in bytes."""

    name: str
    size: int


class Locations(Struct, frozen=True, gc=False):
    """The storage elements that hold a logical file: masters as listed, replicas as registered."""

    masters: tuple[Address, ...]
    replicas: tuple[Address, ...] = ()


class ResolveFiles(ServiceMessage, frozen=True):
    """Asks the catalog where these files are. Answered by `FilesResolved`."""

    files: tuple[DataFile, ...]


class FilesResolved(ServiceMessage, frozen=True):
    """One entry for each file asked about, in the same order."""

    locations: tuple[Locations, ...]


class ReplicaAdded(ServiceMessage, frozen=True):
    """A storage element now holds the whole of a file."""

    file: str
    element: Address


class ReplicaRemoved(ServiceMessage, frozen=True):
    """A storage element has evicted or lost its replica of a file."""

    file: str
    element: Address
