"""The rows of the tables that follow from the recorded ones."""

from typing import NamedTuple


class JobRow(NamedTuple):
    """A row of `jobs` says how one job ended and where its time went."""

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
    queued: float | None
    data_wait: float | None
    computing: float | None
    wait: float | None
    response: float | None
    estimate: float | None
    bounded_slowdown: float | None
    recorded_wait: float | None


class SiteRow(NamedTuple):
    """A row of `sites` says how much one site computed, queued, cached and moved."""

    site: str
    cores: int
    jobs: int
    core_seconds: float
    idle_core_seconds: float
    utilisation: float | None
    mean_queue: float | None
    max_queue: int
    hits: int
    joined: int
    misses: int
    hit_rate: float | None
    bytes_in: int
    bytes_out: int


class LinkRow(NamedTuple):
    """A row of `links` says how much one direction of a link carried."""

    link: str
    direction: str
    bandwidth: float | None
    bytes: int
    utilisation: float | None


class VoRow(NamedTuple):
    """A row of `vos` counts the machines and the jobs of one virtual organisation, and those that failed."""

    vo: str
    machines: int
    failed_machines: int
    jobs: int
    failed_jobs: int
    mean_failure_time: float | None


class AvailabilityRow(NamedTuple):
    """A row of `availability` gives the computing power that was up after a change at a site."""

    time: float
    vo: str
    site: str
    failed_machines: int
    site_mips: float
    vo_mips: float


class TimelineRow(NamedTuple):
    """A row of `timeline` counts one user's jobs submitted, attempts lost and jobs done up to a time."""

    user: str | None
    time: float
    submitted: int
    lost: int
    done: int


class WorkflowRow(NamedTuple):
    """A row of `workflows` says how one workflow ended, and how that compares with its plan."""

    workflow: str
    status: str
    reason: str
    user: str | None
    tasks: int
    submit: float
    deadline: float | None
    planned_makespan: float | None
    makespan: float | None
    turnaround: float | None
    returned: float
    bytes_moved: int
    critical_path: str


class PowerRow(NamedTuple):
    """A row of `power` gives the watts that a site drew from a time on."""

    time: float
    site: str
    watts: float


class AccountRow(NamedTuple):
    """A row of `accounts` gives what one user used of one item at one site, and what that cost."""

    site: str
    user: str | None
    item: str
    quantity: float
    energy: float | None
    cost: float | None


class OccupancyRow(NamedTuple):
    """A row of `occupancy` gives the bytes in a storage element from a time on."""

    element: str
    time: float
    protected: int
    cached: int


class LostFileRow(NamedTuple):
    """A row of `lost_files` says when and where the last copy of a file was lost."""

    file: str
    bytes: int
    time: float
    element: str


DATA_TYPES: dict[str, type[NamedTuple]] = {"occupancy": OccupancyRow, "lost_files": LostFileRow}
USAGE_TYPES: dict[str, type[NamedTuple]] = {
    "sites": SiteRow,
    "links": LinkRow,
    "vos": VoRow,
    "availability": AvailabilityRow,
    "timeline": TimelineRow,
    "workflows": WorkflowRow,
    **DATA_TYPES,
    "power": PowerRow,
    "accounts": AccountRow,
}
