"""What the rules look at: the records of a run, indexed.

The rules that concern every job or transfer work on whole columns. For those, a job is the number of its row in
`submissions`, and files, elements and workers are numbered too. The rules about rarer features go through rows, with
dictionaries that are made only if such a rule asks for them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate, chain
from math import fsum, inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from actors import ComputeSpec, WorkerGroup
from actors.records import AttemptRow, EdgeRow, InputRow, ReplicaRow, SubmissionRow, TransferRow
from gridstage.analysis.crossings import LinkCrossings
from gridstage.analysis.holding import Holding, shares_of
from gridstage.analysis.jobs import finished_attempts, slowest_speeds
from gridstage.analysis.outages import Downtime
from gridstage.analysis.reckoning import Reckoning
from gridstage.audit.residences import Residences
from gridstage.results.arrays import Categories, Floats, Mask, Positions, Wholes, rows_where, take, tolerance
from gridstage.results.derived import JobRow
from gridstage.results.formats import is_from_format_1
from gridstage.results.joins import Index, combined, firsts_of, spanned
from gridstage.results.run import RunData
from gridstage.results.submitted import site_runtimes
from gridstage.results.tables import Table
from tokens import Job


class Violation(NamedTuple):
    """A violation is one breach of a rule. It says when that happened, whom it concerns, and what is wrong."""

    rule: str
    time: float | None
    entities: tuple[str, ...]
    detail: str

    def __str__(self) -> str:
        when = "" if self.time is None else f" at {self.time:.12g} s"
        return f"{self.rule}{when}: {', '.join(self.entities)}: {self.detail}"


class WorkerShares(NamedTuple):
    """These are the cores that attempts took. There is an entry for each attempt and each of its workers."""

    attempts: Positions
    workers: Positions
    """The worker's number within the attempt's element."""
    cores: Positions


def offenders(
    table: Table[Any], is_wrong: Mask, *details: NDArray[Any], rows: Positions | None = None
) -> Iterator[Any]:
    """Yield each row for which the mask is true, in a tuple with its entry in each of the `details`.

    The mask and the details have an entry for each of `rows` if that is given, and else for each row of the table.
    """
    if not len(wrong := is_wrong.nonzero()[0]):
        return iter(())
    found = table.rows_at(wrong if rows is None else rows[wrong])
    return zip(found, *(each[wrong].tolist() for each in details), strict=True)


class Evidence:
    """The evidence is a run's records and platform, with what several rules work out from them."""

    def __init__(self, run: RunData) -> None:
        self._run = run
        self.grid = run.grid
        self.tables = tables = run.tables
        self.summary = run.summary
        self.is_format_1 = is_from_format_1(run.summary)
        self.can_fail = self.grid.rules.detection is not None
        self.reserves = self.grid.rules.data_scheduler is not None
        """Whether jobs run by reservation, so that their data comes before they take their cores."""
        self.submissions: Table[SubmissionRow] = tables["submissions"]
        self.jobs: Table[JobRow] = tables["jobs"]
        self.attempts: Table[AttemptRow] = tables["attempts"]
        self.inputs: Table[InputRow] = tables["inputs"]
        self.transfers: Table[TransferRow] = tables["transfers"]
        self.replicas: Table[ReplicaRow] = tables["replicas"]
        self.elements = [*self.grid.storage, *self.grid.compute]
        """The addresses of all elements, in the order of their numbers."""

    def job_of(self, table: Table[Any]) -> Positions:
        """Return the number of each row's job, or -1 if there is no such job."""
        return table.rows_in(self.submissions, "job")

    def asked(self, column: str, table: Table[Any]) -> Floats:
        """Return a column of `submissions` for each row's job."""
        return take(self.submissions.numbers(column), self.job_of(table))

    def file_of(self, table: Table[Any]) -> Positions:
        """Return the number of each row's file, or -1. Files are numbered through `files` and then `outputs`."""
        files, outputs = self.tables["files"], self.tables["outputs"]
        numbers = table.rows_in(files, "file")
        if not outputs:
            return numbers
        planned = table.rows_in(outputs, "file")
        return np.where((numbers < 0) & (planned >= 0), len(files) + planned, numbers)

    def element_of(self, table: Table[Any], column: str = "element") -> Positions:
        """Return the number of each row's element, or -1 if it has none."""
        return table.categories(column).positions_in(self.elements)

    def site_of(self, table: Table[Any], column: str = "site") -> Positions:
        """Return the position of each row's site among the grid's, or -1 if it has none."""
        return table.categories(column).positions_in(self.grid.sites)

    def of_compute(self, read: Callable[[ComputeSpec], Any], dtype: DTypeLike = float) -> NDArray[Any]:
        """Return for each attempt what `read` gives for its compute element."""
        return self.attempts.categories("element").mapped(lambda address: read(self.grid.compute[address]), dtype)

    def with_file(self, others: Positions, files: Positions) -> Positions:
        """Return one key for each file together with a job or an element."""
        return combined(others, files, len(self.sizes))

    @cached_property
    def reckoning(self) -> Reckoning:
        return Reckoning.of(self._run)

    @cached_property
    def element_sites(self) -> Positions:
        """The site of each element."""
        specs: Iterator[Any] = chain(self.grid.storage.values(), self.grid.compute.values())
        return Categories.of(spec.site for spec in specs).positions_in(self.grid.sites)

    @cached_property
    def sizes(self) -> Wholes:
        """The size of every file, whether it was there from the start, was written, or never came to be."""
        return np.concatenate([self.tables[name].wholes("bytes") for name in ("files", "outputs")])

    def is_master(self, elements: Positions, files: Positions) -> Mask:
        """Say for each element whether it holds a master of its file."""
        holders, pairs, _ = self._masters
        return np.isin(combined(take(holders, files, -1), elements, len(self.elements)), pairs)

    def has_master_at(self, sites: Positions, files: Positions) -> Mask:
        """Say for each site whether any of its elements holds a master of its file."""
        holders, _, pairs = self._masters
        return np.isin(combined(take(holders, files, -1), sites, len(self.grid.sites)), pairs)

    @cached_property
    def _masters(self) -> tuple[Positions, Positions, Positions]:
        """A number for each file's set of masters, and the keys of each such set with its elements and its sites."""
        names = chain(self.tables["files"].values("file"), self.tables["outputs"].values("file"))
        holders = Categories.of(self.grid.masters.of_each(names))
        sets = np.arange(len(holders.values)).repeat(list(map(len, holders.values)))
        elements = Categories.of(chain.from_iterable(holders.values)).positions_in(self.elements)
        sites = take(self.element_sites, elements, -1)
        return holders.codes, combined(sets, elements, len(self.elements)), combined(sets, sites, len(self.grid.sites))

    @cached_property
    def has_plain_data(self) -> bool:
        """Whether all files are on disk throughout, and jobs alone decide where else they are."""
        has_events = set(self.tables["files"].categories("event").values) - {"master"} or self.tables["rules"]
        return not (has_events or self.grid.tapes or self.grid.reads_through)

    @cached_property
    def finished_attempts(self) -> Positions:
        """For each job, the row of its attempt that is done, or -1."""
        return finished_attempts(self.tables)

    @cached_property
    def is_stream(self) -> Mask:
        """For each job, whether it streams its inputs."""
        return ~np.isnan(self.submissions.numbers("stream"))

    @cached_property
    def residences(self) -> Residences:
        return Residences(self.replicas, self.with_file(self.element_of(self.replicas), self.file_of(self.replicas)))

    def deliveries(self, *purposes: str) -> Index:
        """Index by job and file the transfers that brought bytes for these purposes. A file may come in parts."""
        transfers = self.transfers
        has_arrived = transfers.categories("status").among("done", "paused")
        rows = (has_arrived & transfers.categories("purpose").among(*purposes)).nonzero()[0]
        return Index(self.with_file(self.job_of(transfers)[rows], self.file_of(transfers)[rows]), rows)

    @cached_property
    def worker_shares(self) -> WorkerShares:
        """The cores that each attempt took on each of its workers."""
        texts = self.attempts.categories("workers")
        shares = list(map(shares_of, texts.values))
        bounds = np.cumsum([0, *map(len, shares)])
        workers, cores = np.array(list(chain.from_iterable(shares)), np.int32).reshape(-1, 2).T
        attempts, positions = spanned(bounds[:-1][texts.codes], bounds[1:][texts.codes])
        return WorkerShares(attempts, workers[positions], cores[positions])

    def of_workers(self, read: Callable[[WorkerGroup], Any], dtype: DTypeLike = float) -> NDArray[Any]:
        """Return for each of the `worker_shares` what `read` gives for its worker's kind."""
        kinds = [group for element in self.grid.compute.values() for group in element.groups]
        ends = np.cumsum([group.workers for group in kinds])
        return np.array(list(map(read, kinds)), dtype).take(ends.searchsorted(self.grid_workers(), "right"))

    def grid_workers(self) -> Positions:
        """Return for each of the `worker_shares` its worker's number, counted through all elements."""
        firsts = self.of_compute(lambda spec: self.first_workers[spec.address], np.int32)
        numbers: Positions = firsts[self.worker_shares.attempts] + self.worker_shares.workers
        return numbers

    @cached_property
    def first_workers(self) -> dict[str, int]:
        """For each compute element, how many workers the elements before it have."""
        totals = accumulate((element.workers for element in self.grid.compute.values()), initial=0)
        return dict(zip(self.grid.compute, totals, strict=False))

    @cached_property
    def has_linked_worker(self) -> Mask:
        """For each attempt, whether its element's backbone or its first worker's own link lies on its data's way."""
        is_linked, attempts = self.of_compute(lambda spec: spec.backbone is not None, bool), self.worker_shares.attempts
        if any(element.has_worker_links for element in self.grid.compute.values()):
            has_link = self.of_workers(lambda kind: bool(kind.bandwidth or kind.latency), bool)
            is_linked[attempts[has_link & firsts_of(attempts)]] = True
        return is_linked

    def whole_times(self) -> Floats:
        """Return the computing that all of each attempt's job needs on the workers that it had."""
        lengths, speeds = self.asked("length", self.attempts), slowest_speeds(self.grid, self.attempts)
        times = np.where(np.isnan(lengths), np.nan_to_num(self.asked("runtime", self.attempts)), lengths / speeds)
        if any((by_site := self.submissions.categories("site_runtimes")).values):
            codes, sites = by_site.codes[self.job_of(self.attempts)], self.attempts.categories("site")
            known = [site_runtimes(text or "{}") for text in by_site.values]
            for row in rows_where(np.array(list(map(bool, known)))[codes] & np.isnan(lengths)):
                times[row] = known[codes[row]].get(sites.at(row), 0.0)
        return times

    @cached_property
    def least_times(self) -> Floats:
        """For each attempt, the computing that the work which was left needs, with the checkpoints in it."""
        left = self.whole_times() * (1 - self.attempts.numbers("resumed"))
        if (checkpoint := self.grid.rules.recovery.checkpoint) is not None:
            left += checkpoint.cost * np.maximum(np.ceil(left / checkpoint.interval * (1 - 2e-9)) - 1, 0)
        return left

    @cached_property
    def pilots_placed(self) -> Floats | None:
        """For each attempt, when its pilot took its cores, or NaN. It is None in a run without pilots."""
        if not self.tables["pilots"]:
            return None
        return np.array([pilot and pilot.placed for pilot in map(self.holding.pilot_of, self.attempts)], float)

    @cached_property
    def downtime(self) -> Downtime:
        return self.holding.downtime

    @cached_property
    def holding(self) -> Holding:
        return Holding(self.grid, self.tables)

    def outages_during(self, name: str, start: Floats, end: Floats, worker: int | None = None) -> tuple[Floats, Floats]:
        """Return the start and the end of the first outage between each pair of times, or NaN where there is none."""
        outages = self.downtime.of.get(name, []) if worker is None else self.downtime.of_workers[name][worker]
        began, ended = np.array([*outages, (np.nan, inf), (np.nan, np.nan)]).T
        first = ended[:-1].searchsorted(start)
        first[~(began[first] <= end)] = -1
        return began[first], ended[first]

    def down_within(self, name: str, start: Floats, end: Floats, worker: int | None = None) -> tuple[Floats, Floats]:
        """Do as `outages_during`, without the outages that only touch a time, since either may have come first."""
        start, end = start + 4 * tolerance(start), end - 4 * tolerance(end)
        return self.outages_during(name, np.where(start < end, start, np.nan), end, worker)

    @cached_property
    def routes(self) -> dict[int, list[tuple[str, str]]]:
        """The links of each route, each with its direction."""
        routes = defaultdict(list)
        for route, link, direction in self.tables["routes"].zipped("route", "link", "direction"):
            routes[route].append((link, direction))
        return routes

    def latencies(self) -> Floats:
        """Return how long before its finish each transfer had sent all that it did. A stopped one ends at once."""
        is_done = self.transfers.categories("status").among("done")
        return self._route_latencies.take(self.transfers.categories("route").codes) * is_done

    @cached_property
    def _route_latencies(self) -> Floats:
        of_link = {name: self.grid.link(name).latency for name in self.tables["routes"].categories("link").values}
        routes = self.transfers.categories("route").values
        return np.array([fsum([of_link[link] for link, _ in self.routes.get(route, ())]) for route in routes], float)

    @cached_property
    def crossings(self) -> LinkCrossings:
        return LinkCrossings(self.tables["routes"], self.transfers)

    @cached_property
    def demands(self) -> dict[str, Job]:
        """What each job asked for, by its name."""
        return self._run.submitted

    @cached_property
    def edges(self) -> dict[str, EdgeRow]:
        """For each file, the first of the edges that carry it."""
        return {row.file: row for row in self.tables["edges"][::-1]}

    @cached_property
    def tries(self) -> dict[str, list[AttemptRow]]:
        """The attempts of each job, by its name."""
        tries = defaultdict(list)
        for attempt in self.attempts:
            tries[attempt.job].append(attempt)
        return tries

    @cached_property
    def finished(self) -> dict[str, AttemptRow]:
        """The attempt that finished each job, by the job's name."""
        return {attempt.job: attempt for attempt in self.attempts if attempt.status == "done"}

    def workers(self, attempt: AttemptRow) -> list[tuple[int, int, WorkerGroup]]:
        """Return the number, the cores taken and the kind of each of an attempt's workers."""
        element = self.grid.compute[attempt.element]
        return [(number, cores, element.group_of(number)) for number, cores in shares_of(attempt.workers)]

    def capacity(self, resource: str, aspect: str) -> float:
        """Return how much of a resource can be reserved at one time. Raises KeyError or ValueError if there is none."""
        if aspect == "space":
            return self.grid.storage[resource].capacity
        if aspect in ("cores", "memory"):
            address, _, number = resource.rpartition("/")
            if not 0 <= int(number) < self.grid.compute[address].workers:
                raise ValueError("there is no such worker")
            amount = getattr(self.grid.compute[address].group_of(int(number)), aspect)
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
