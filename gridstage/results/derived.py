"""The rows of the tables that follow from the recorded ones."""

from typing import NamedTuple


class JobRow(NamedTuple):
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
    link: str
    direction: str
    bandwidth: float | None
    bytes: int
    utilisation: float | None


class VoRow(NamedTuple):
    vo: str
    machines: int
    failed_machines: int
    jobs: int
    failed_jobs: int
    mean_failure_time: float | None


class AvailabilityRow(NamedTuple):
    time: float
    vo: str
    site: str
    failed_machines: int
    site_mips: float
    vo_mips: float


class TimelineRow(NamedTuple):
    user: str | None
    time: float
    submitted: int
    lost: int
    done: int


class WorkflowRow(NamedTuple):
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
    time: float
    site: str
    watts: float


class AccountRow(NamedTuple):
    site: str
    user: str | None
    item: str
    quantity: float
    energy: float | None
    cost: float | None


class OccupancyRow(NamedTuple):
    element: str
    time: float
    protected: int
    cached: int


class LostFileRow(NamedTuple):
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
