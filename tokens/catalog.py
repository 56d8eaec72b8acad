"""Files, and the protocol of the replica catalog."""

from dataclasses import dataclass

from tokens.base import Address, ServiceToken


@dataclass(frozen=True, slots=True)
class DataFile:
    """A logical file and its size in bytes."""

    name: str
    size: int


@dataclass(frozen=True, slots=True)
class Locations:
    """The storage elements that hold a logical file: masters as listed, replicas as registered."""

    masters: tuple[Address, ...]
    replicas: tuple[Address, ...]


@dataclass(frozen=True, slots=True)
class ResolveFiles(ServiceToken):
    """Asks the catalog where these files are. Answered by `FilesResolved`."""

    files: tuple[DataFile, ...]


@dataclass(frozen=True, slots=True)
class FilesResolved(ServiceToken):
    """One entry for each file asked about, in the same order."""

    locations: tuple[Locations, ...]


@dataclass(frozen=True, slots=True)
class ReplicaAdded(ServiceToken):
    file: str
    element: Address


@dataclass(frozen=True, slots=True)
class ReplicaRemoved(ServiceToken):
    file: str
    element: Address
