"""Files, and the protocol of the replica catalog."""

from typing import ClassVar

from msgspec import Struct

from tokens.base import Address, ServiceMessage
from tokens.tags import NO_TAGS, Tags


class DataFile(Struct, frozen=True, gc=False):
    """A logical file has a `name`, and a `size` in bytes. A job's `inputs` and `grid.files` hold these."""

    name: str
    size: int

    @property
    def tags(self) -> Tags:
        """The names and values that its scenario gives it."""
        return NO_TAGS


class TaggedFile(DataFile, frozen=True, gc=False):
    """This file has tags. Files are hashed very often, so the others do without the field."""

    labels: Tags

    @property
    def tags(self) -> Tags:
        return self.labels


class Locations(Struct, frozen=True, gc=False, cache_hash=True):
    """This lists the storage elements and tape libraries that hold a logical file, as the catalog knows them."""

    masters: tuple[Address, ...]
    """The disks with a master or a protected copy. If there are none it lists the other disks, or else the tapes."""
    replicas: tuple[Address, ...] = ()
    tapes: tuple[Address, ...] = ()
    """The tape libraries to fall back on if none of the disks can be reached."""
    gone: str = ""
    """If no copy is left, this says why, and `masters` names where the last one was."""


class ResolveFiles(ServiceMessage, frozen=True):
    """This asks the catalog where some files are. The answer is `FilesResolved`."""

    files: tuple[DataFile, ...]


class FilesResolved(ServiceMessage, frozen=True):
    """The catalog answers `ResolveFiles` with the `locations` of each file, in the order asked."""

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
    """A choice stands for inputs that are picked when their job is submitted, from the files that exist by then."""

    pool: int
    """The index of the files to choose among, in the pools of the scenario's `DataPlan`."""
    draws: tuple[float, ...]
    """Each input has a random number from 0 to 1 or, if files are taken in turn, the number of its turn."""


class AwaitFiles(ServiceMessage, frozen=True):
    """This asks the catalog to answer with `FilesThere` once a job's inputs exist, or one of them never will."""

    job: str
    files: tuple[DataFile, ...]
    choice: Choice | None = None
    wants_disk: bool = False
    """Whether the files must also have been recalled from tape. They then stay on disk until `InputsUsed`."""
    is_maker: bool = False
    """Whether other jobs may in turn wait for this one's outputs."""


class FilesThere(ServiceMessage, frozen=True):
    """The catalog answers `AwaitFiles` with this. If an input will never exist, `refusal` says why."""

    files: tuple[DataFile, ...]
    """The job's inputs, the chosen ones included."""
    refusal: str = ""


class FileWritten(ServiceMessage, frozen=True):
    """This tells the catalog that a file's first copy is stored. It stays protected until the catalog releases it."""

    file: DataFile
    element: Address
    keep: float | None
    lifetime: float | None


class AbandonFiles(ServiceMessage, frozen=True):
    """This tells the catalog that any of these files which does not exist yet never will."""

    files: tuple[str, ...]
    reason: str


class InputsUsed(ServiceMessage, frozen=True):
    """This tells the catalog that a job has ended, so the files recalled from tape for it need not stay on disk."""

    job: str


class DataAppeared(ServiceMessage, frozen=True):
    """This tells `Production` that a file or dataset now exists or, if there is a `refusal`, that it never will."""

    name: str
    refusal: str = ""


class Ping(ServiceMessage, frozen=True):
    """This tests whether a catalog or a NIC can be reached. The answer is another `Ping`."""
