"""What the rules look at: the records of a run, indexed."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cached_property
from math import ceil, fsum, inf
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from actors import WorkerGroup
from actors.records import AttemptRow, EdgeRow, InputRow, ReplicaRow, RouteRow, TransferRow
from director import not_after, tolerance
from gridstage.analysis.holding import Holding
from gridstage.analysis.outages import Downtime
from gridstage.results.derived import JobRow
from gridstage.results.formats import is_from_format_1
from gridstage.results.run import RunData
from gridstage.results.tables import Table
from tokens import Job


class Violation(NamedTuple):
    rule: str
    time: float | None
    entities: tuple[str, ...]
    detail: str

    def __str__(self) -> str:
        when = "" if self.time is None else f" at {self.time:.12g} s"
        return f"{self.rule}{when}: {', '.join(self.entities)}: {self.detail}"


class Residence(Struct):
    """One replica's time in one cache."""

    admitted: float
    stored: float = inf
    evicted: float = inf
    protections: tuple[tuple[float, float], ...] = ()

    def is_protected_between(self, first: float, last: float) -> bool:
        """Whether it was at any of those times."""
        return any(not_after(began, last) and not_after(first, ended) for began, ended in self.protections)


_NONE: list[Residence] = []
_ADMITTED, _EVICTED = attrgetter("admitted"), attrgetter("evicted")


class Evidence:
    def __init__(self, run: RunData) -> None:
        self._run = run
        self.grid = run.grid
        self.tables = tables = run.tables
        self.summary = run.summary
        self.is_format_1 = is_from_format_1(run.summary)
        self.jobs: Table[JobRow] = tables["jobs"]
        # Many rules go through these three, and indexes hold their rows, so each row is made only once.
        self.attempts: list[AttemptRow] = list(tables["attempts"])
        self.inputs: list[InputRow] = list(tables["inputs"])
        self.transfers: list[TransferRow] = list(tables["transfers"])
        self.replicas: Table[ReplicaRow] = tables["replicas"]
        self._speeds: dict[tuple[str, str], float] = {}
        self._workers: dict[tuple[str, str], list[tuple[int, int, WorkerGroup]]] = {}

    @cached_property
    def demands(self) -> dict[str, Job]:
        """What each job asked for."""
        return self._run.submitted

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Of every file, whether it was there from the start, was written, or never came to be."""
        return dict([*self.tables["outputs"].zipped("file", "bytes"), *self.tables["files"].zipped("file", "bytes")])

    @cached_property
    def has_plain_data(self) -> bool:
        """Whether all files are on disk throughout, and jobs alone decide where else they are."""
        has_events = set(self.tables["files"].column("event")) - {"master"} or self.tables["rules"]
        return not (has_events or self.grid.tapes or self.grid.reads_through)

    @cached_property
    def linked(self) -> set[str]:
        """The elements that have links of their own on the way from storage to a worker."""
        storage = {
            name for name, own in self.grid.storage.items() if any(each.only != "back" for each in own.links(None))
        }
        return storage | {name for name, own in self.grid.compute.items() if own.has_links}

    @cached_property
    def edges(self) -> dict[str, EdgeRow]:
        """By file, the first of the edges that carry it."""
        return {row.file: row for row in self.tables["edges"][::-1]}

    @cached_property
    def finished(self) -> dict[str, AttemptRow]:
        return {attempt.job: attempt for attempt in self.attempts if attempt.status == "done"}

    @cached_property
    def can_fail(self) -> bool:
        return self.grid.rules.detection is not None

    @cached_property
    def downtime(self) -> Downtime:
        return Downtime(self.grid, self.tables["failures"])

    @cached_property
    def holding(self) -> Holding:
        return Holding(self.grid, self.tables)

    def down_within(
        self, name: str | None, start: float, end: float, worker: int | None = None
    ) -> tuple[float, float] | None:
        """An outage between the two times. At either of them, which came first is not recorded."""
        if name not in (self.downtime.of if worker is None else self.downtime.of_workers):
            return None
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
            if row.status in ("done", "paused"):
                deliveries[row.job or "", row.file, row.purpose].append(row)
        return deliveries

    @cached_property
    def routes(self) -> dict[int, list[RouteRow]]:
        routes = defaultdict(list)
        for row in self.tables["routes"]:
            routes[row.route].append(row)
        return routes

    def latency(self, transfer: TransferRow) -> float:
        """How long before its finish a transfer had sent all that it did. One that was stopped ends at once."""
        return self._latencies.get(transfer.route, 0.0) if transfer.status == "done" else 0.0

    @cached_property
    def _latencies(self) -> dict[int, float]:
        return {route: fsum([self.grid.link(step.link).latency for step in own]) for route, own in self.routes.items()}

    @cached_property
    def residences(self) -> dict[tuple[str, str], list[Residence]]:
        """By element and file, in order. The storage rule reports events that are out of turn."""
        residences: dict[tuple[str, str], list[Residence]] = defaultdict(list)
        for time, event, file, element, _ in self.replicas:
            own = residences[element, file]
            if event == "admitted":
                own.append(Residence(time))
            elif not own:
                continue
            elif event == "protected":
                own[-1].protections += ((time, inf),)
            elif event == "released":
                own[-1].protections = tuple((began, min(ended, time)) for began, ended in own[-1].protections)
            elif event == "stored":
                own[-1].stored = min(time, own[-1].stored)
            else:
                own[-1].evicted = min(time, own[-1].evicted)
        return residences

    def residence_during(self, element: str, file: str, began: float, ended: float) -> Residence | None:
        """Of the replica's residences admitted by `began`, the first that lasts until `ended`, or else the last."""
        residences = self.residences.get((element, file), _NONE)
        admitted = bisect_right(residences, began + tolerance(began), key=_ADMITTED)
        if admitted < 2:
            return residences[0] if admitted else None
        if residences[admitted - 2].evicted < began - 1e-3 and began <= ended:  # the usual case, with no tie
            return residences[admitted - 1]
        lasting = bisect_left(residences, ended - tolerance(ended), hi=admitted, key=_EVICTED)
        while (
            lasting < admitted - 1 and residences[lasting].stored == inf
        ):  # withdrawn, and admitted again at that instant
            lasting += 1
        return residences[min(lasting, admitted - 1)]

    def workers(self, attempt: AttemptRow) -> list[tuple[int, int, WorkerGroup]]:
        """Each worker's number, the cores taken and its kind. Raises ValueError if they cannot be read."""
        key = attempt.element, attempt.workers
        if (workers := self._workers.get(key)) is None:
            shares = [tuple(map(int, share.split("x"))) for share in attempt.workers.split()]
            workers = [(number, cores, self._kind(attempt.element, number)) for number, cores in shares]
            self._workers[key] = workers
        return workers

    def whole_time(self, attempt: AttemptRow) -> float:
        """The computing that all of the job needs on the workers it had."""
        job = self.demands[attempt.job]
        if job.length is None:
            return dict(job.site_runtimes).get(attempt.site, 0.0) if job.site_runtimes else job.runtime or 0.0
        if (key := (attempt.element, attempt.workers)) not in self._speeds:
            kinds = [kind for _, _, kind in self.workers(attempt)] or self.grid.compute[attempt.element].groups[:1]
            self._speeds[key] = min(kind.speed for kind in kinds)
        return job.length / self._speeds[key]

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
