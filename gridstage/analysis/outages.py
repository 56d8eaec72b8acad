"""When things were down, and the figures about failures that follow from the records."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, pairwise, repeat
from math import fsum, inf, isclose, nextafter
from operator import itemgetter
from typing import Any

import numpy as np

from actors import ComputeSpec, Platform
from actors.records import DetectionRow
from gridstage.analysis.reckoning import Reckoning
from gridstage.results.arrays import exact_sum, groups, take
from gridstage.results.derived import AvailabilityRow, TimelineRow, VoRow
from gridstage.results.submitted import rows_in_jobs
from gridstage.results.tables import Table

Interval = tuple[float, float]
_END = itemgetter(1)


def _merged(intervals: Iterable[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


class Downtime:
    """This knows when each site, link, element and worker was down. An element is down with all its workers."""

    def __init__(self, grid: Platform, failures: Iterable[Any]) -> None:
        whole: dict[str, list[Interval]] = defaultdict(list)
        partial: dict[str, dict[int, list[Interval]]] = defaultdict(lambda: defaultdict(list))
        for row in failures:
            interval = row.start, inf if row.finish is None else row.finish
            for worker in map(int, (row.workers or "").split()):
                partial[row.target][worker].append(interval)
            if row.workers is None:
                whole[row.target].append(interval)
        self.of_workers = {
            name: {number: _merged(own) for number, own in workers.items()} for name, workers in partial.items()
        }
        for address, site in (
            (each.address, each.site) for kind in (grid.compute, grid.storage) for each in kind.values()
        ):
            whole[address] += whole.get(site, [])
        for address, workers in self.of_workers.items():
            changes = sorted(
                (time, step)
                for own in workers.values()
                for each in own
                for time, step in zip(each, (1, -1), strict=True)
            )
            down = 0
            for (time, step), (until, _) in pairwise(changes):
                down += step
                if down == grid.compute[address].workers:
                    whole[address].append((time, until))
        self.of = {name: _merged(intervals) for name, intervals in whole.items() if intervals}

    def during(self, name: str | None, start: float, end: float, worker: int | None = None) -> Interval | None:
        """Return the first outage that overlaps the time from `start` to `end`, ends included."""
        intervals = (
            self.of.get(name or "", []) if worker is None else self.of_workers.get(name or "", {}).get(worker, [])
        )
        index = bisect_left(intervals, start, key=_END)
        return intervals[index] if index < len(intervals) and intervals[index][0] <= end else None

    def workers_over_time(self, element: Any) -> list[tuple[float, int, int, float]]:
        """Return the time of each change at an element, with the change in failed workers, in cores up and in flop/s
        up.
        """
        whole, partial = self.of.get(element.address, []), self.of_workers.get(element.address, {})
        kinds = [(element.group_of(number), 1, _merged([*own, *whole])) for number, own in partial.items()]
        for position, group in enumerate(element.groups) if whole else ():
            kinds.append((group, sum(number not in partial for number in element.workers_of(position)), whole))
        return sorted(
            (time, step * count, -step * count * kind.cores, -step * count * kind.cores * kind.speed)
            for kind, count, intervals in kinds
            for interval in intervals
            for time, step in zip(interval, (1, -1), strict=True)
            if count and time < inf
        )


def first_noticed(downtime: Downtime, detections: Iterable[DetectionRow]) -> dict[tuple[str, float], DetectionRow]:
    """Return the first detection of each outage, by its element and the time when that went down."""
    noticed: dict[tuple[str, float], DetectionRow] = {}
    for row in detections:
        if row.event != "cleared" and (outage := _outage_behind(row, downtime)):
            noticed.setdefault((row.target, outage[0]), row)
    return noticed


def _outage_behind(row: DetectionRow, downtime: Downtime) -> Interval | None:
    # What is repaired at the instant of a poll answers it.
    return downtime.during(row.target, nextafter(row.since, inf) if row.event == "suspected" else row.since, row.time)


def availability_window(tables: Mapping[str, Table[Any]], origin: float) -> Interval:
    """Return the time over which availability counts, which is from `origin` until the last job was returned."""
    return origin, float(tables["jobs"].numbers("returned").max(initial=origin))


def share_up(elements: Sequence[ComputeSpec], downtime: Downtime, window: Interval) -> float | None:
    """Return the share of these elements' core time that was up, or None if they had none."""
    first, last = window
    capacity = (last - first) * sum(element.cores for element in elements)
    changes = (change for element in elements for change in downtime.workers_over_time(element))
    lost = fsum(cores * max(last - max(time, first), 0) for time, _, cores, _ in changes)
    return 1 + lost / capacity if capacity else None


def failure_figures(
    grid: Platform, tables: Mapping[str, Table[Any]], begin: float, reckoning: Reckoning
) -> dict[str, Any]:
    """Return the summary's figures about failures.

    Events count from `begin`, and availability from then or from the reckoning's origin, whichever is later.
    """
    downtime = Downtime(grid, tables["failures"])
    delays = [
        row.time - down for (_, down), row in first_noticed(downtime, tables["detections"]).items() if down >= begin
    ]
    false_suspicions = sum(
        row.event == "suspected" and row.time >= begin and _outage_behind(row, downtime) is None
        for row in tables["detections"]
    )
    attempts = tables["attempts"]
    is_done = attempts.categories("status").among("done")
    uncounted = (
        0.0 if is_done.all() else exact_sum((attempts.numbers("cores") * attempts.numbers("computing"))[~is_done])
    )
    savers, seconds = reckoning.saved
    kept = exact_sum(seconds * attempts.cells_at("cores", savers)) if len(savers) else 0.0
    window = availability_window(tables, max(begin, reckoning.origin))
    return {
        "failures": sum(row.start >= begin for row in tables["failures"]),
        "attempts_lost": len(tables["losses"]),
        "availability": share_up(list(grid.compute.values()), downtime, window),
        "mean_detection_delay": fsum(delays) / len(delays) if delays else None,
        "false_suspicions": false_suspicions,
        "wasted_core_seconds": 0.0 if isclose(uncounted, kept, rel_tol=1e-12) else uncounted - kept,
        "checkpointed_core_seconds": kept,
    }


def failure_tables(grid: Platform, tables: Mapping[str, Table[Any]]) -> dict[str, Table[Any]]:
    """Return the tables `vos`, `availability` and `timeline`. The last two are empty in a run without detection."""
    downtime = Downtime(grid, tables["failures"])
    watched = grid.rules.detection is not None
    return {
        "vos": _vos(grid, tables, downtime),
        "availability": _availability(grid, downtime) if watched else Table(AvailabilityRow),
        "timeline": _timeline(tables) if watched else Table(TimelineRow),
    }


def _vos(grid: Platform, tables: Mapping[str, Table[Any]], downtime: Downtime) -> Table[VoRow]:
    machines, failed, jobs, lost_jobs = (Counter[str]() for _ in range(4))
    for address, element in grid.compute.items():
        vo = grid.vos[element.site]
        machines[vo] += element.workers
        failed[vo] += element.workers if address in downtime.of else len(downtime.of_workers.get(address, ()))
    users, lost = tables["jobs"].categories("user"), np.unique(rows_in_jobs(tables, tables["losses"]))
    losses = np.bincount(users.codes[lost[lost >= 0]], minlength=len(users.values)).tolist()
    for (user, count), own in zip(users.counts().items(), losses, strict=True):
        vo = (grid.user_vos.get(user) or [grid.vos[grid.users.get(user, grid.services)]])[0]
        jobs[vo] += count
        lost_jobs[vo] += own
    durations = defaultdict(list)
    with_cores = {element.site for element in grid.compute.values()}
    for row in tables["failures"]:
        site = grid.compute[row.target].site if row.target in grid.compute else row.target
        if site in with_cores and row.finish is not None:
            durations[grid.vos[site]].append(row.finish - row.start)
    means = {vo: fsum(own) / len(own) for vo, own in durations.items()}
    return Table(
        VoRow,
        (
            VoRow(vo, machines[vo], failed[vo], jobs[vo], lost_jobs[vo], means.get(vo))
            for vo in sorted({*machines, *jobs})
        ),
    )


def _availability(grid: Platform, downtime: Downtime) -> Table[AvailabilityRow]:
    changes: dict[tuple[float, str], list[tuple[int, float]]] = defaultdict(list)
    for element in grid.compute.values():
        changes[0.0, element.site].append(
            (0, fsum(group.workers * group.cores * group.speed for group in element.groups))
        )
        for time, failed, _, speed in downtime.workers_over_time(element):
            changes[time, element.site].append((failed, speed))
    rows, down = Table(AvailabilityRow), Counter[str]()
    mips: dict[str, dict[str, float]] = defaultdict(dict)
    for time, sites in groupby(sorted(changes), key=lambda key: key[0]):
        changed = [site for _, site in sites]
        for site in changed:
            down[site] += sum(failed for failed, _ in changes[time, site])
            own = mips[grid.vos[site]]
            own[site] = max(round(own.get(site, 0.0) + fsum(speed for _, speed in changes[time, site]) / 1e6, 6), 0.0)
        for site in changed:
            vo = grid.vos[site]
            rows.append(AvailabilityRow(time, vo, site, down[site], mips[vo][site], fsum(mips[vo].values())))
    return rows


def _timeline(tables: Mapping[str, Table[Any]]) -> Table[TimelineRow]:
    jobs, losses = tables["jobs"], tables["losses"]
    users = sorted({*jobs.categories("user").values, None}, key=lambda user: user or "")
    owners, is_done = jobs.categories("user").positions_in(users), jobs.categories("status").among("done")
    # For submissions, losses and returns in turn, these are the sorted times of each user.
    events = [
        [np.sort(times[rows]) for rows in groups(whose, len(users))]
        for whose, times in (
            (owners, jobs.numbers("submit")),
            (take(owners, rows_in_jobs(tables, tables["losses"]), 0), losses.numbers("time")),
            (owners[is_done], jobs.numbers("returned")[is_done]),
        )
    ]
    moments = [np.unique(np.concatenate(own)) for own in zip(*events, strict=True)]

    def columns() -> Iterator[Iterable[Any]]:
        yield chain.from_iterable(map(repeat, users, map(len, moments)))
        yield np.concatenate(moments)
        for times in events:
            yield np.concatenate([own.searchsorted(when, "right") for own, when in zip(times, moments, strict=True)])

    return Table.of_columns(TimelineRow, columns())
