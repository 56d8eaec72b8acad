"""Rule `dead`: nothing runs on, or moves through, what is down."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from gridstage.audit.evidence import Evidence, Violation, offenders
from gridstage.results.arrays import Positions, groups, tolerance
from gridstage.results.joins import Index
from gridstage.results.tables import Table


def check(evidence: Evidence) -> Iterator[Violation]:
    if evidence.tables["failures"]:
        yield from _check_attempts(evidence)
        yield from _check_inputs(evidence)
        yield from _check_transfers(evidence)


def _rows_of_failed(evidence: Evidence, table: Table[Any], column: str) -> Iterator[tuple[str, Positions]]:
    """Yield each site or element in a column that was ever down as a whole, with its rows."""
    names = table.categories(column)
    if not evidence.downtime.of.keys().isdisjoint(names.values):
        for name, rows in zip(names.values, groups(names.codes, len(names.values)), strict=True):
            if name in evidence.downtime.of:
                yield name, rows


def _check_attempts(evidence: Evidence) -> Iterator[Violation]:
    """Check that no attempt holds cores on an element or a worker that is down."""
    attempts, failed = evidence.attempts, evidence.downtime.of_workers
    placed, finish = attempts.numbers("placed"), attempts.numbers("finish")
    places: list[tuple[str, int | None, Positions]] = [
        (element, None, rows) for element, rows in _rows_of_failed(evidence, attempts, "element")
    ]
    if failed:
        workers = [(element, worker) for element, own in failed.items() for worker in own]
        index = Index(evidence.grid_workers(), evidence.worker_shares.attempts)
        ranges = index.ranges(np.array([evidence.first_workers[element] + worker for element, worker in workers]))
        places += [
            (*each, index.rows[low:high]) for each, low, high in zip(workers, *ranges, strict=True) if low < high
        ]
    for element, worker, rows in places:
        began, _ = evidence.down_within(element, placed[rows], finish[rows], worker)
        for row, time in offenders(attempts, ~np.isnan(began), began, rows=rows):
            name = element if worker is None else f"{element}/{worker}"
            yield Violation("dead", max(time, row.placed), (row.job, name), "it runs on what is down")


def _check_inputs(evidence: Evidence) -> Iterator[Violation]:
    if not (failed := list(_rows_of_failed(evidence, evidence.inputs, "element"))):
        return
    all_times = evidence.inputs.numbers("time")
    for element, rows in failed:
        times = all_times[rows]
        began, ended = evidence.outages_during(element, times, times)
        is_down = (began + tolerance(times) < times) & (times < ended - tolerance(times))
        for (row,) in offenders(evidence.inputs, is_down, rows=rows):
            yield Violation("dead", row.time, (row.job, element), f"it reads {row.file} from what is down")


def _check_transfers(evidence: Evidence) -> Iterator[Violation]:
    """Check that no transfer moves through a site, an element or a link that is down."""
    grid, transfers, failed = evidence.grid, evidence.transfers, evidence.downtime.of
    # A part is a node, an element or a link. Parallel links are cut only while all their names are down.
    users: defaultdict[tuple[str, tuple[str, ...]], list[Positions]] = defaultdict(list)
    for column in ("from_element", "to_element", "source", "destination"):
        for name, rows in _rows_of_failed(evidence, transfers, column):
            users[name, (name,)].append(rows)
    for name, direction in evidence.crossings.hops:
        link = grid.link(name)
        parts: list[tuple[str, tuple[str, ...]]] = [(end, (end,)) for end in link.ends or ()]
        if link.names[0] not in grid.compute and link.names[0] not in grid.storage:
            parts.append((link.name, tuple(link.names)))
        for part in parts:
            if all(each in failed for each in part[1]):
                users[part].append(evidence.crossings.transfers_on(name, direction))
    if not users:
        return
    start, sent = transfers.numbers("start"), transfers.numbers("finish") - evidence.latencies()
    for (name, names), found in users.items():
        rows = np.unique(np.concatenate(found))
        since, until = start[rows], sent[rows]
        for each in names:
            began, ended = evidence.down_within(each, since, until)
            since, until = np.maximum(since, began), np.minimum(until, ended)
        for (row,) in offenders(transfers, ~np.isnan(since), rows=rows):
            yield Violation("dead", row.start, (row.file, name), "it moves through what is down")
