"""What the rules look at: the scenario's facts and the records, indexed."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import ceil, inf
from typing import Any, NamedTuple

from actors import Grid, WorkerGroup
from actors.records import AttemptRow, InputRow, JobRow, ReplicaRow, RouteRow, TransferRow
from director import tolerance
from gridstage.analysis.outages import Downtime
from gridstage.results.tables import Table
from tokens import DataFile, Job


class Violation(NamedTuple):
    rule: str
    time: float | None
    entities: tuple[str, ...]
    detail: str

    def __str__(self) -> str:
        when = "" if self.time is None else f" at {self.time:.12g} s"
        return f"{self.rule}{when}: {', '.join(self.entities)}: {self.detail}"


@dataclass
class Stay:
    """One replica's time in one cache."""

    admitted: float
    stored: float = inf
    evicted: float = inf


class Evidence:
    def __init__(self, grid: Grid, tables: Mapping[str, Table[Any]], summary: Mapping[str, Any]) -> None:
        self.grid = grid
        self.tables = tables
        self.summary = summary
        self.jobs: Table[JobRow] = tables["jobs"]
        self.attempts: Table[AttemptRow] = tables["attempts"]
        self.inputs: Table[InputRow] = tables["inputs"]
        self.transfers: Table[TransferRow] = tables["transfers"]
        self.replicas: Table[ReplicaRow] = tables["replicas"]
        self._workers: dict[tuple[str, str], list[tuple[int, int, WorkerGroup]]] = {}

    @cached_property
    def demands(self) -> dict[str, Job]:
        """What each job asked for. For one from outside the workload, only the records can say."""
        demands = {job.name: job for job in self.grid.jobs}
        files: dict[str, list[DataFile]] = defaultdict(list)
        for row in self.inputs:
            if (
                row.job not in demands
                and row.file not in (each.name for each in files[row.job])
                and row.file in self.grid.files
            ):
                files[row.job].append(self.grid.files[row.file])
        for row in self.tables["extra_jobs"]:
            keys = {key: value for key, value in row._asdict().items() if key != "job"}
            demands.setdefault(row.job, Job(row.job, inputs=tuple(files[row.job]), **keys))
        return demands

    @cached_property
    def finished(self) -> dict[str, AttemptRow]:
        return {attempt.job: attempt for attempt in self.attempts if attempt.status == "done"}

    @cached_property
    def can_fail(self) -> bool:
        return self.grid.rules.detection is not None

    @cached_property
    def downtime(self) -> Downtime:
        return Downtime(self.grid, self.tables["failures"])

    def down_within(
        self, name: str | None, start: float, end: float, worker: int | None = None
    ) -> tuple[float, float] | None:
        """An outage between the two times. At either of them, which came first is not recorded."""
        start, end = start + 4 * tolerance(start), end - 4 * tolerance(end)
        return self.downtime.during(name, start, end, worker) if start < end else None

    @cached_property
    def tries(self) -> dict[str, list[AttemptRow]]:
        tries = defaultdict(list)
        for attempt in self.attempts:
            tries[attempt.job].append(attempt)
        return tries

    @cached_property
    def reserves(self) -> bool:
        """Whether jobs run by reservation, so that their data comes before they take their cores."""
        return self.grid.rules.data_scheduler is not None

    @cached_property
    def deliveries(self) -> dict[tuple[str, str, str], list[TransferRow]]:
        """By job, file and purpose. A file may come in parts, or a second time after an eviction."""
        deliveries = defaultdict(list)
        for row in self.transfers:
            if row.status == "done":
                deliveries[row.job or "", row.file, row.purpose].append(row)
        return deliveries

    @cached_property
    def routes(self) -> dict[int, list[RouteRow]]:
        routes = defaultdict(list)
        for row in self.tables["routes"]:
            routes[row.route].append(row)
        return routes

    @cached_property
    def stays(self) -> dict[tuple[str, str], list[Stay]]:
        """By element and file, in order. The storage rule reports events that are out of turn."""
        stays: dict[tuple[str, str], list[Stay]] = defaultdict(list)
        for row in self.replicas:
            own = stays[row.element, row.file]
            if row.event == "admitted":
                own.append(Stay(row.time))
            elif own:
                event = "stored" if row.event == "stored" else "evicted"
                setattr(own[-1], event, min(row.time, getattr(own[-1], event)))
        return stays

    def stay_during(self, element: str, file: str, began: float, ended: float) -> Stay | None:
        """Of the replica's stays admitted by `began`, the first that lasts until `ended`, or else the last."""
        stays = self.stays.get((element, file), [])
        admitted = bisect_right(stays, began + tolerance(began), key=lambda stay: stay.admitted)
        lasting = bisect_left(stays, ended - tolerance(ended), hi=admitted, key=lambda stay: stay.evicted)
        while lasting < admitted - 1 and stays[lasting].stored == inf:  # withdrawn, and admitted again at that instant
            lasting += 1
        return stays[min(lasting, admitted - 1)] if admitted else None

    def workers(self, attempt: AttemptRow) -> list[tuple[int, int, WorkerGroup]]:
        """Each worker's number, the cores taken and its kind. Raises ValueError if they cannot be read."""
        key = attempt.element, attempt.workers
        if key not in self._workers:
            shares = [tuple(map(int, share.split("x"))) for share in attempt.workers.split()]
            self._workers[key] = [(number, cores, self._kind(attempt.element, number)) for number, cores in shares]
        return self._workers[key]

    def whole_time(self, attempt: AttemptRow) -> float:
        """The computing that all of the job needs on the workers it had."""
        job, groups = self.demands[attempt.job], self.grid.compute[attempt.element].groups
        if job.length is not None:
            return job.length / min((kind.speed for _, _, kind in self.workers(attempt)), default=groups[0].speed)
        return dict(job.site_runtimes).get(attempt.site, job.runtime or 0.0)

    def least_time(self, attempt: AttemptRow) -> float:
        """The same for the work that was left, with the checkpoints in it."""
        left, checkpoint = self.whole_time(attempt) * (1 - attempt.resumed), self.grid.rules.recovery.checkpoint
        return (
            left
            if checkpoint is None
            else left + checkpoint.cost * max(ceil(left / checkpoint.interval * (1 - 2e-9)) - 1, 0)
        )

    def capacity(self, resource: str, aspect: str) -> float:
        """How much of it can be reserved at one time. Raises KeyError or ValueError if there is no such thing."""
        if aspect == "space":
            return self.grid.storage[resource].capacity
        if aspect in ("cores", "memory"):
            element, _, number = resource.rpartition("/")
            amount = getattr(self._kind(element, int(number)), aspect)
            return inf if amount is None else amount
        link = self.grid.link(resource)
        return link.bandwidth * (1 - (self.load_range[1] if link.load is None else link.load))

    @cached_property
    def load_range(self) -> tuple[float, float]:
        """The least and the most that a varying background load can be."""
        load = self.grid.topology.background.load if self.grid.topology.background else None
        ends = (
            [each for each in (load.min, load.max, load.value, *(load.values or ())) if each is not None]
            if load
            else []
        )
        return (min(ends), max(ends)) if ends else (0.0, 1.0)

    def _kind(self, element: str, worker: int) -> WorkerGroup:
        for group in self.grid.compute[element].groups:
            if 0 <= worker < group.workers:
                return group
            worker -= group.workers
        raise ValueError("no such worker")
