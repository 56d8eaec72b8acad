"""The rows that the built-in actors record. docs/results.md explains each column."""

from typing import NamedTuple


class SubmissionRow(NamedTuple):
    """A job was submitted, and asked for this."""

    job: str
    submit: float
    cores: int
    memory: int
    length: float | None
    runtime: float | None
    site_runtimes: str | None
    estimate: float | None
    estimate_speed: float | None
    output: int
    deadline: float | None
    site: str | None
    origin: str | None
    user: str | None
    workflow: str | None
    recorded_wait: float | None
    stream: float | None
    tags: str | None
    walltime: float | None
    priority: int
    cpu_load: float
    sites: str | None


class OutputRow(NamedTuple):
    """A job is to write this output file."""

    job: str
    file: str
    bytes: int


class RequestRow(NamedTuple):
    """A job asks for this input file."""

    job: str
    file: str


class EdgeRow(NamedTuple):
    """A task of a workflow needs this file from its parent. A file with no parent is an input of the workflow."""

    workflow: str
    parent: str | None
    child: str
    file: str
    bytes: int


class FileRow(NamedTuple):
    """A file was there from the start, or was written, left unwritten, abandoned or deleted."""

    file: str
    bytes: int
    time: float
    element: str | None
    event: str
    job: str | None
    reason: str


class FileWaitRow(NamedTuple):
    """A job waited for this time to hear that its inputs exist."""

    job: str
    start: float
    finish: float


class RuleRow(NamedTuple):
    """A rule fell due for one file or dataset. `met` is None if it was never met."""

    rule: str
    data: str
    bytes: int
    due: float
    met: float | None
    reason: str


class QueuedTransferRow(NamedTuple):
    """A transfer waited for a place among the active transfers between two sites."""

    file: str
    source: str
    destination: str
    job: str
    requested: float
    admitted: float


class TapeRow(NamedTuple):
    """A tape library recalled or wrote a file."""

    file: str
    library: str
    action: str
    cartridge: int
    drive: int
    mounts: int
    requested: float
    taken: float
    start: float
    finish: float
    status: str


class EndingRow(NamedTuple):
    """A job has ended. These columns begin the table of jobs, and the rest follow from its submission and attempts."""

    job: str
    status: str
    reason: str
    site: str | None
    cores: int
    submit: float
    start: float | None
    finish: float | None
    deadline: float | None
    attempts: int
    user: str | None
    returned: float


class ExtraJobRow(NamedTuple):
    """A job was submitted from Python or by a plug-in, and not by the scenario's workload."""

    job: str
    submit: float
    cores: int
    memory: int
    length: float | None
    runtime: float | None
    output: int
    deadline: float | None
    user: str | None


class AttemptRow(NamedTuple):
    """A job held cores once, from `placed` until `finish`."""

    job: str
    attempt: int
    status: str
    site: str
    element: str
    workers: str
    cores: int
    arrived: float
    placed: float
    start: float | None
    finish: float
    computing: float
    resumed: float
    checkpointed: float
    saved: float
    data_wait: float


class InputRow(NamedTuple):
    """An attempt that finished got one of its inputs in this way."""

    job: str
    attempt: int
    file: str
    site: str
    found: str
    element: str | None
    time: float


class TransferRow(NamedTuple):
    """Bytes moved over a route, until they had all arrived or the transfer was stopped."""

    file: str
    source: str
    destination: str
    bytes: int
    start: float
    finish: float
    status: str
    purpose: str
    job: str
    from_element: str | None
    to_element: str | None
    route: int
    flow: str | None


class RouteRow(NamedTuple):
    """The route of this number crosses this link. Its rows are in the order of its links."""

    route: int
    link: str
    direction: str


class ReplicaRow(NamedTuple):
    """The state of a replica in a storage element changed."""

    time: float
    event: str
    file: str
    element: str
    bytes: int


class LoadRow(NamedTuple):
    """A background load was drawn for one link and one period."""

    link: str
    start: float
    finish: float
    load: float


class LinkChangeRow(NamedTuple):
    """A link was given another bandwidth."""

    time: float
    link: str
    bandwidth: float


class ReservationRow(NamedTuple):
    """A booking reserved an amount of one resource for a span of time."""

    time: float
    booking: str
    owner: str
    job: str
    use: str
    resource: str
    aspect: str
    start: float
    end: float
    amount: float


class CancellationRow(NamedTuple):
    """A booking was cancelled."""

    time: float
    booking: str
    owner: str


class ReplicationRow(NamedTuple):
    """A replication policy asked for a file to be copied to a site, with this result."""

    time: float
    file: str
    site: str
    status: str
    reason: str


class FailureRow(NamedTuple):
    """An outage began. `finish` is None if it lasts for ever."""

    target: str
    workers: str | None
    start: float
    finish: float | None


class DetectionRow(NamedTuple):
    """A watcher suspected an element, cleared it, or found a job missing there."""

    time: float
    watcher: str
    target: str
    event: str
    since: float


class LossRow(NamedTuple):
    """A job's tracker took an attempt as lost."""

    time: float
    job: str
    attempt: int
    element: str | None
    reason: str


class PlanRow(NamedTuple):
    """One round of planning gave a task this element and these times."""

    job: str
    round: int
    time: float
    element: str
    start: float
    finish: float


class OrderRow(NamedTuple):
    """An actor carried out an order, or refused it."""

    time: float
    order: str
    sender: str | None
    receiver: str
    subject: str
    target: str
    status: str
    reason: str


class ResizeRow(NamedTuple):
    """A worker began to drain, went off, or came back into service."""

    time: float
    element: str
    worker: int
    event: str


class StallRow(NamedTuple):
    """A job that had begun to compute had to wait for data. This is recorded only where power is given."""

    job: str
    element: str
    start: float
    finish: float


class AbandonedWaitRow(NamedTuple):
    """A job waited for an element's cores from `start` until `finish`, and then left without having had them."""

    job: str
    element: str
    start: float
    finish: float


class PilotRow(NamedTuple):
    """A pilot held a worker from `placed` until `finish`."""

    pilot: str
    status: str
    site: str
    element: str
    worker: int
    cores: int
    arrived: float
    placed: float
    finish: float
    jobs: int
    idle_core_seconds: float


ROW_TYPES: dict[str, type[NamedTuple]] = {
    "submissions": SubmissionRow,
    "requests": RequestRow,
    "edges": EdgeRow,
    "outputs": OutputRow,
    "files": FileRow,
    "file_waits": FileWaitRow,
    "rules": RuleRow,
    "transfer_queue": QueuedTransferRow,
    "tape": TapeRow,
    "jobs": EndingRow,
    "extra_jobs": ExtraJobRow,
    "attempts": AttemptRow,
    "inputs": InputRow,
    "transfers": TransferRow,
    "routes": RouteRow,
    "replicas": ReplicaRow,
    "loads": LoadRow,
    "link_changes": LinkChangeRow,
    "failures": FailureRow,
    "detections": DetectionRow,
    "losses": LossRow,
    "reservations": ReservationRow,
    "cancellations": CancellationRow,
    "replications": ReplicationRow,
    "plans": PlanRow,
    "orders": OrderRow,
    "resizes": ResizeRow,
    "stalls": StallRow,
    "abandoned_waits": AbandonedWaitRow,
    "pilots": PilotRow,
}

KEYWORDS: dict[str, dict[str, tuple[str, ...]]] = {
    "jobs": {"status": ("done", "rejected", "failed")},
    "attempts": {"status": ("done", "killed", "lost", "requeued", "discarded", "unfinished")},
    "inputs": {"found": ("master", "hit", "joined", "miss")},
    "transfers": {
        "status": ("done", "aborted", "error", "paused", "unfinished"),
        "purpose": ("replica", "scratch", "read", "stream", "write", "output", "edge"),
    },
    "replicas": {"event": ("admitted", "stored", "evicted", "withdrawn", "lost", "deleted", "protected", "released")},
    "files": {"event": ("master", "written", "unwritten", "abandoned", "deleted")},
    "tape": {"action": ("recall", "write"), "status": ("done", "aborted", "unfinished")},
    "reservations": {"aspect": ("cores", "memory", "space", "forward", "back", "both")},
    "routes": {"direction": ("forward", "back", "both")},
    "orders": {"status": ("done", "refused")},
    "pilots": {"status": ("idle", "old", "drained", "lost", "unfinished")},
    "resizes": {"event": ("draining", "off", "on")},
}
"""For each table, this has the columns that hold one of a few words, and those words."""
