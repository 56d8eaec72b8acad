"""The rows that the built-in actors record. docs/results.md explains each column."""

from typing import NamedTuple


class SubmissionRow(NamedTuple):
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
    job: str
    file: str
    bytes: int


class RequestRow(NamedTuple):
    job: str
    file: str


class EdgeRow(NamedTuple):
    workflow: str
    parent: str | None
    child: str
    file: str
    bytes: int


class FileRow(NamedTuple):
    file: str
    bytes: int
    time: float
    element: str | None
    event: str
    job: str | None
    reason: str


class FileWaitRow(NamedTuple):
    job: str
    start: float
    finish: float


class RuleRow(NamedTuple):
    rule: str
    data: str
    bytes: int
    due: float
    met: float | None
    reason: str


class QueuedTransferRow(NamedTuple):
    file: str
    source: str
    destination: str
    job: str
    requested: float
    admitted: float


class TapeRow(NamedTuple):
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
    """The first columns of the table of jobs. The others follow from the job's submission and its attempts."""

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
    job: str
    attempt: int
    file: str
    site: str
    found: str
    element: str | None
    time: float


class TransferRow(NamedTuple):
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
    route: int
    link: str
    direction: str


class ReplicaRow(NamedTuple):
    time: float
    event: str
    file: str
    element: str
    bytes: int


class LoadRow(NamedTuple):
    link: str
    start: float
    finish: float
    load: float


class LinkChangeRow(NamedTuple):
    time: float
    link: str
    bandwidth: float


class ReservationRow(NamedTuple):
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
    time: float
    booking: str
    owner: str


class ReplicationRow(NamedTuple):
    time: float
    file: str
    site: str
    status: str
    reason: str


class FailureRow(NamedTuple):
    target: str
    workers: str | None
    start: float
    finish: float | None


class DetectionRow(NamedTuple):
    time: float
    watcher: str
    target: str
    event: str
    since: float


class LossRow(NamedTuple):
    time: float
    job: str
    attempt: int
    element: str | None
    reason: str


class PlanRow(NamedTuple):
    job: str
    round: int
    time: float
    element: str
    start: float
    finish: float


class OrderRow(NamedTuple):
    time: float
    order: str
    sender: str | None
    receiver: str
    subject: str
    target: str
    status: str
    reason: str


class ResizeRow(NamedTuple):
    time: float
    element: str
    worker: int
    event: str


class StallRow(NamedTuple):
    job: str
    element: str
    start: float
    finish: float


class PilotRow(NamedTuple):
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
"""The columns that hold one of a few words."""
