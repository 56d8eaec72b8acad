"""The power that workers drew, from the records of when they computed, were down and were out of service."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from actors import ComputeSpec, Platform
from actors.platform.hardware import Power
from gridstage.analysis.holding import shares_of
from gridstage.analysis.load_shares import LoadShares
from gridstage.analysis.outages import Downtime
from gridstage.results.derived import PowerRow
from gridstage.results.tables import Table

_Period: TypeAlias = tuple[str, float, float, bool]
"""The site and the start of a period without changes, its watts without load, and whether it is its workers' first."""


class _Change(NamedTuple):
    """At `time`, a user's cores begin or cease to compute, or a reason for a worker to be off comes or goes."""

    time: float
    worker: int
    cores: int = 0
    load: float = 0.0
    """Those cores, each weighted by its job's `cpu_load`."""
    user: str | None = None
    off: int = 0


class Energy:
    """This works out the table `power` from `begin` until `end`, and whose the joules are.

    What a worker draws above `idle` belongs to the jobs that compute on it, and the rest belongs to no user.
    """

    def __init__(self, grid: Platform, tables: Mapping[str, Table[Any]], begin: float, end: float) -> None:
        self._begin, self._end = begin, end
        self.idle: defaultdict[str, float] = defaultdict(float)
        """Joules by site."""
        self._shares = LoadShares[tuple[str, str | None]]()
        self._periods: list[_Period] = []
        changes, downtime = _computing(grid, tables), Downtime(grid, tables["failures"])
        for address, change in _out_of_service(tables["resizes"]):
            changes[address].append(change)
        for element in (each for each in grid.compute.values() if each.has_power):
            own = sorted([*changes[element.address], *_outages(element, downtime)], key=itemgetter(0))
            (self._follow_shared if element.time_shared else self._follow_workers)(element, own)
        self._extra, self.computing = self._shares.shared_out()
        """The watts above `idle` in each period, and their joules by site and user."""

    def table(self) -> Table[PowerRow]:
        """Return a row for each change of a site's power, in order of time."""
        by_site, before, rows = defaultdict(list), 0.0, []
        for (site, since, base, is_first), extra in zip(self._periods, self._extra.tolist(), strict=True):
            by_site[site].append((since, base + extra - (0.0 if is_first else before)))
            before = base + extra
        for site, steps in by_site.items():
            total, shown = 0.0, None
            for time, together in groupby(sorted(steps, key=itemgetter(0)), itemgetter(0)):
                total += sum([step for _, step in together])
                if (watts := round(total, 6) + 0.0) != shown:
                    rows.append(PowerRow(time, site, shown := watts))
        return Table(PowerRow, sorted(rows, key=itemgetter(0)))

    def _follow_workers(self, element: ComputeSpec, changes: list[_Change]) -> None:
        by_worker = defaultdict(list)
        for change in changes:
            by_worker[change.worker].append(change)
        for position, group in enumerate(element.groups):
            assert group.power is not None
            for worker in element.workers_of(position):
                self._follow(element.site, [(group.power, group.cores)], by_worker[worker], first=worker)

    def _follow_shared(self, element: ComputeSpec, changes: list[_Change]) -> None:
        workers = [(group.power, group.cores) for group in element.groups for _ in range(group.workers) if group.power]
        self._follow(element.site, workers, changes, first=0)

    def _follow(self, site: str, workers: list[tuple[Power, int]], changes: list[_Change], first: int) -> None:
        """Follow workers over which the load is spread evenly: one alone, or all those of a time-shared element."""
        reasons_off, earlier = [0] * len(workers), len(self._periods)
        sums, since = _sums(workers, reasons_off), self._begin
        for change in [*changes, _Change(inf, first)]:
            if (until := min(change.time, self._end)) > since or (change.time == inf and since == self._begin):
                base, step, span, cores = sums
                self.idle[site] += base * (until - since)
                self._shares.add_period(until - since, step, span, cores)
                self._periods.append((site, since, base, len(self._periods) == earlier))
                since = until
            if change.off:
                reasons_off[change.worker - first] += change.off
                sums = _sums(workers, reasons_off)
            elif change.cores:
                self._shares.change((site, change.user), change.cores, change.load)
        self._shares.end_stints()


def _sums(workers: list[tuple[Power, int]], reasons_off: list[int]) -> tuple[float, float, float, int]:
    """Return the watts without load, those that the least load adds, those that full load adds to that, and the cores
    that are on.
    """
    on = [worker for worker, reasons in zip(workers, reasons_off, strict=True) if not reasons]
    off = sum([power.off for (power, _), reasons in zip(workers, reasons_off, strict=True) if reasons])
    return (
        off + sum([power.idle for power, _ in on]),
        sum([power.active - power.idle for power, _ in on]),
        sum([power.busy - power.active for power, _ in on]),
        sum([cores for _, cores in on]),
    )


def _computing(grid: Platform, tables: Mapping[str, Table[Any]]) -> defaultdict[str, list[_Change]]:
    asked = {job: (user, load) for job, user, load in tables["submissions"].zipped("job", "user", "cpu_load")}
    stalls: defaultdict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    changes: defaultdict[str, list[_Change]] = defaultdict(list)
    for job, element, start, finish in tables["stalls"]:
        stalls[job, element].append((start, finish))
    columns = "job", "element", "workers", "cores", "start", "finish"
    for job, element, workers, all_cores, start, finish in tables["attempts"].zipped(*columns):
        if start is None or not grid.compute[element].has_power:
            continue
        own, (user, load) = stalls.get((job, element), []), asked[job]
        pauses = [time for pair in own if start <= pair[0] < finish for time in pair]
        for worker, cores in shares_of(workers) or [(0, all_cores)]:
            for turn, time in enumerate((start, *pauses, finish)):
                step = -cores if turn % 2 else cores
                changes[element].append(_Change(time, worker, step, step * load, user))
    return changes


def _out_of_service(resizes: Table[Any]) -> Iterator[tuple[str, _Change]]:
    off: set[tuple[str, int]] = set()
    for time, element, worker, event in resizes:
        if (event == "off") != ((element, worker) in off):
            off ^= {(element, worker)}
            yield element, _Change(time, worker, off=1 if event == "off" else -1)


def _outages(element: ComputeSpec, downtime: Downtime) -> Iterator[_Change]:
    whole, partial = downtime.of.get(element.address, []), downtime.of_workers.get(element.address, {})
    for worker in range(element.workers) if whole else partial:
        for start, end in (*whole, *partial.get(worker, ())):
            yield _Change(start, worker, off=1)
            if end < inf:
                yield _Change(end, worker, off=-1)
