"""Files, and the protocol of the replica catalog."""

from typing import ClassVar

from msgspec import Struct

from tokens.base import Address, ServiceMessage
from tokens.tags import NO_TAGS, Tags


class DataFile(Struct, frozen=True, gc=False):
    """A logical file, with its `name` and its `size` in bytes. A job's `inputs` and `grid.files` hold these."""

    name: str
    size: int

    @property
    def tags(self) -> Tags:
        """The names and values that its scenario gives it."""
        return NO_TAGS


class TaggedFile(DataFile, frozen=True, gc=False):
    """Files are hashed all the time, so only those that have tags carry them."""

    labels: Tags

    @property
    def tags(self) -> Tags:
        return self.labels


class Locations(Struct, frozen=True, gc=False, cache_hash=True):
    """The storage elements and tape libraries that hold a logical file, as the catalog knows them."""

    masters: tuple[Address, ...]
    """The disks with a master or a protected copy. Without any, the other disks; and without those, the tapes."""
    replicas: tuple[Address, ...] = ()
    tapes: tuple[Address, ...] = ()
    """Those to fall back on if none of the disks can be reached."""
    gone: str = ""
    """Why no copy is left, if none is. `masters` then names where the last one was."""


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


class Choice(Struct, frozen=True, gc=False):
    """Inputs that are picked when their job is submitted, from the files of a pool that exist by then."""

    pool: int
    """Its place among the pools of the scenario's `DataPlan`."""
    draws: tuple[float, ...]
    """For each input, a number from 0 to 1 or, where files are taken in turn, its turn."""


class AwaitFiles(ServiceMessage, frozen=True):
    """Asks the catalog to answer with `FilesThere` once a job's inputs exist, or one of them never will."""

    job: str
    files: tuple[DataFile, ...]
    choice: Choice | None = None
    wants_disk: bool = False
    """Whether the files must also have been recalled from tape. They then stay on disk until `InputsUsed`."""
    is_maker: bool = False
    """Whether other jobs may in turn wait for this one's outputs."""


class FilesThere(ServiceMessage, frozen=True):
    files: tuple[DataFile, ...]
    """The job's inputs, the chosen ones included."""
    refusal: str = ""


class FileWritten(ServiceMessage, frozen=True):
    """Tells the catalog that a file's first copy is stored, and protected until the catalog says otherwise."""

    file: DataFile
    element: Address
    keep: float | None
    lifetime: float | None


class AbandonFiles(ServiceMessage, frozen=True):
    """Tells the catalog that those of these files that do not exist yet never will."""

    files: tuple[str, ...]
    reason: str


class InputsUsed(ServiceMessage, frozen=True):
    """Tells the catalog that a job has ended, so that what was recalled from tape for it need no longer stay."""

    job: str


class DataAppeared(ServiceMessage, frozen=True):
    """Tells the source of the jobs that wait for some data that it is there or, with a refusal, never will be."""

    name: str
    refusal: str = ""


class Ping(ServiceMessage, frozen=True):
    """Asks a catalog or a NIC whether it can be reached. It answers with another."""
