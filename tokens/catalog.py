"""Files, and the protocol of the replica catalog."""

from typing import ClassVar

from msgspec import Struct

from tokens.base import Address, ServiceMessage


class DataFile(Struct, frozen=True, gc=False):
    """A logical file, with its `name` and its `size` in bytes. A job's `inputs` and `grid.files` hold these."""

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
    """The catalog's answer to `ResolveFiles`. It has `locations` for each file asked about, in the same order."""

    locations: tuple[Locations, ...]


class ReplicaAdded(ServiceMessage, frozen=True):
    """The storage `element` now holds the whole of the `file` of that name. The catalog gets this, and publishes it."""

    is_published: ClassVar[bool] = True

    file: str
    element: Address


class ReplicaRemoved(ServiceMessage, frozen=True):
    """The storage `element` has evicted or lost its replica of `file`. The catalog gets this, and publishes it."""

    is_published: ClassVar[bool] = True

    file: str
    element: Address
