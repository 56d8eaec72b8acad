"""A job's data: the protocol between a compute element and its site's NIC."""

from tokens.base import Message
from tokens.jobs import Ending, RunJob
from tokens.reservations import Supply
from tokens.transfers import Endpoint


class GatherData(Message, frozen=True):
    """The job can have no cores until its edges or reserved transfers have come, or a silent source has answered.

    Without a reservation, it is answered by `DataAvailable`.
    """

    order: RunJob


class Prefetch(Message, frozen=True):
    """The job waits in the queue, so its inputs may be brought to the site's cache."""

    order: RunJob
    rank: float = 0.0
    """Jobs of a lower rank are expected to start first, and those of one rank in order of arrival."""


class StageInputs(Message, frozen=True):
    """The job has its cores, and wants its inputs at this worker. The answer is `InputsReady`."""

    order: RunJob
    worker: Endpoint


class InputsReady(Message, frozen=True):
    """These inputs have reached the job's worker. More follow if the job may start on its first input."""

    dispatch_id: str
    supplies: tuple[Supply, ...]


class DataAwaited(Message, frozen=True):
    """No holder of one of the job's inputs can be reached, so the job should not keep its cores."""

    dispatch_id: str
    share_read: float = 0.0
    """If the job streams, this is the share of the current part that it has read."""


class DataAvailable(Message, frozen=True):
    """Nothing that the job needs is out of reach any longer."""

    dispatch_id: str


class DataLost(Message, frozen=True):
    """An input, an edge or the output of the job will not come through."""

    dispatch_id: str
    status: Ending
    reason: str


class Release(Message, frozen=True):
    """The job has left its element's queue or cores, so its locks are lifted and nothing more is fetched for it."""

    dispatch_id: str


class KeepResults(Message, frozen=True):
    """The job has finished at this worker. Its output goes to its user, and a task's edges to its children."""

    order: RunJob
    worker: Endpoint


class OutputDelivered(Message, frozen=True):
    """The job's output has reached its user, and each of its `outputs` is stored or cannot be."""

    dispatch_id: str
    arrived: float
    """When the output arrived or, if the job has no output, when it finished."""
    unwritten: tuple[str, ...] = ()


class ReadPart(Message, frozen=True):
    """A job that streams wants the next part of an input. `InputsReady` comes with its first byte, then `PartRead`."""

    dispatch_id: str
    index: int
    """The index of the input in the job's `inputs`."""
    size: int
    seconds: float
    """The seconds of computing that go with this part. It is read no faster than that."""
    is_continued: bool = False
    """Whether it follows another part of the same input."""


class PartRead(Message, frozen=True):
    """The last byte of the part that `ReadPart` asked for has arrived."""

    dispatch_id: str
