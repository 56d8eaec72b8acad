"""Rules `cache`, `eviction` and `source`: replicas come and go in turn, and are read only while they are there."""

from collections.abc import Callable, Iterator
from math import inf
from typing import Any

import numpy as np

import director
from gridstage.audit.data import of_finished_attempts
from gridstage.audit.evidence import Evidence, Violation, offenders
from gridstage.audit.precedence import carry_edges
from gridstage.results.arrays import Floats, Mask, Positions, not_after, summable, take, tolerance
from gridstage.results.joins import Index, bisect_each, combined, firsts_of, running_sums, spanned
from gridstage.results.tables import Table

_ABSENT, _ON_ITS_WAY, _STORED = range(3)
_STATE_BEFORE = {"admitted": _ABSENT, "stored": _ON_ITS_WAY, "withdrawn": _ON_ITS_WAY}
_STATE_AFTER = {"admitted": _ON_ITS_WAY, "stored": _STORED, "protected": _STORED, "released": _STORED}


def check(evidence: Evidence) -> Iterator[Violation]:
    if evidence.replicas:
        yield from _check_caches(evidence)
        yield from _check_locks_of_jobs(evidence)
    if evidence.transfers:
        yield from _check_ends(evidence)
        yield from _check_results(evidence)
        yield from _check_copies(evidence)


def _check_caches(evidence: Evidence) -> Iterator[Violation]:
    """Check that each replica's events come in turn, and that no cache holds more than its capacity."""
    grid, replicas, events = evidence.grid, evidence.replicas, evidence.replicas.categories("event")
    elements, files = evidence.element_of(replicas), evidence.file_of(replicas)
    by_time = replicas.numbers("time").argsort(kind="stable").astype(np.int32)
    after = events.mapped(lambda event: _STATE_AFTER.get(event, _ABSENT), np.int8)
    before, admissions = _histories(evidence, by_time, after)
    is_master = events.among("evicted") & evidence.is_master(elements, files)
    is_written = events.among("evicted") & ~is_master & (before == _ON_ITS_WAY)
    is_unexpected = before != events.mapped(lambda event: _STATE_BEFORE.get(event, _STORED), np.int8)
    for rule, is_wrong, detail in (
        ("eviction", is_master, "a master is evicted"),
        ("eviction", is_written, "it is evicted while it is being written"),
        ("cache", is_unexpected & ~is_master & ~is_written, "it is {} out of turn"),
        ("cache", _are_not_brought(evidence, admissions), "it is stored, but transfers have not brought it"),
    ):
        for (row,) in offenders(replicas, is_wrong):
            yield Violation(rule, row.time, (row.element, row.file), detail.format(row.event))
    for (row,) in offenders(replicas, events.among("lost")):
        if not evidence.downtime.during(row.element, row.time, row.time):
            yield Violation("eviction", row.time, (row.element, row.file), "it is lost, though the element is up")
    sizes = summable(evidence.sizes[files])
    for row, size in offenders(replicas, replicas.wholes("bytes") != sizes, sizes):
        yield Violation("cache", row.time, (row.element, row.file), f"it counts as {row.bytes:,} B, but has {size:,}")
    order = by_time[elements[by_time].argsort(kind="stable")]
    used = running_sums((sizes * ((before == _ABSENT).astype(np.int8) - (after == _ABSENT)))[order], elements[order])
    room = replicas.categories("element").mapped(lambda name: grid.storage[name].capacity, np.int64)[order]
    is_cached = events.among("admitted") & ~replicas.categories("element").among(*grid.tapes)
    for row, taken, most in offenders(replicas, is_cached[order] & (used > room), used, room, rows=order):
        yield Violation("cache", row.time, (row.element, row.file), f"replicas take {taken:,} B, of {most:,}")


def _histories(evidence: Evidence, by_time: Positions, after: Positions) -> tuple[Positions, Positions]:
    """Return for each row of `replicas` its replica's state before it, and the row of its last admission or -1."""
    replicas = evidence.replicas
    keys = evidence.with_file(evidence.element_of(replicas), evidence.file_of(replicas))
    order = by_time[keys[by_time].argsort(kind="stable")]
    before, admissions = np.empty_like(after), np.empty_like(order)
    before[order] = np.where(firsts_of(keys[order]), _ABSENT, np.roll(after[order], 1))
    latest = order[np.maximum.accumulate(np.arange(len(order), dtype=np.int32) * (after[order] == _ON_ITS_WAY))]
    admissions[order] = np.where((keys[latest] == keys[order]) & (after[latest] == _ON_ITS_WAY), latest, -1)
    return before, admissions


def _are_not_brought(evidence: Evidence, admissions: Positions) -> Mask:
    """Say for each row of `replicas` whether it stores more than transfers have brought since its admission."""
    replicas, transfers, files = evidence.replicas, evidence.transfers, evidence.tables["files"]
    is_wrong = replicas.categories("event").among("stored")
    rows, start = is_wrong.nonzero()[0], transfers.numbers("start")
    admitted, stored = take(replicas.numbers("time"), admissions[rows], 0.0), replicas.numbers("time")[rows]
    brings = transfers.categories("purpose").among("replica", "write")
    own = (brings & transfers.categories("status").among("done", "paused")).nonzero()[0]
    own = own[start[own].argsort(kind="stable")]
    index = Index(
        evidence.with_file(evidence.element_of(transfers, "to_element"), evidence.file_of(transfers))[own], own
    )
    low, high = index.ranges(evidence.with_file(evidence.element_of(replicas)[rows], evidence.file_of(replicas)[rows]))
    start = start[index.rows]
    first = bisect_each(start, admitted - tolerance(admitted), low, high, "left")
    owners, parts = spanned(first, bisect_each(start, stored + tolerance(stored), low, high, "right"))
    has_ended = not_after(transfers.numbers("finish")[index.rows[parts]], stored[owners])
    owners, parts = owners[has_ended], index.rows[parts[has_ended]]
    is_whole = (
        running_sums(summable(transfers.wholes("bytes")[parts]), owners) >= replicas.wholes("bytes")[rows[owners]]
    )
    is_wrong[rows[owners[is_whole]]] = False
    if is_wrong.any():
        # What is produced at a site needs no transfer, unless its element has links.
        produced = {
            (row.element, row.file, row.time)
            for _, row in files.rows_where(files.categories("event").among("written"))
            if row.job is None and row.element and not evidence.grid.storage[row.element].has_links
        }
        is_wrong[is_wrong] = [
            (row.element, row.file, row.time) not in produced for _, row in replicas.rows_where(is_wrong)
        ]
    return is_wrong


def _check_ends(evidence: Evidence) -> Iterator[Violation]:
    transfers = evidence.transfers
    for end, site in (("from_element", "source"), ("to_element", "destination")):
        sites = take(evidence.element_sites, evidence.element_of(transfers, end), -1)
        for (row,) in offenders(transfers, (sites >= 0) & (sites != evidence.site_of(transfers, site))):
            detail = f"the element is not at {getattr(row, site)}"
            yield Violation("source", row.start, (row.file, getattr(row, end)), detail)


def _check_results(evidence: Evidence) -> Iterator[Violation]:
    """Check that a job's output and the files that it writes leave from an element where it has finished."""
    transfers, attempts, purposes = evidence.transfers, evidence.attempts, evidence.transfers.categories("purpose")
    jobs = evidence.job_of(transfers)
    is_wrong = purposes.among("output") | (purposes.among("write") & (jobs >= 0))
    if not len(rows := is_wrong.nonzero()[0]):
        return
    done = attempts.categories("status").among("done", "discarded").nonzero()[0]
    index = Index(
        combined(evidence.job_of(attempts), evidence.element_of(attempts), len(evidence.elements))[done], done
    )
    keys = combined(jobs, evidence.element_of(transfers, "from_element"), len(evidence.elements))
    owners, tries = index.pairs(keys[rows])
    is_wrong[rows[owners][not_after(attempts.numbers("finish")[tries], transfers.numbers("start")[rows[owners]])]] = (
        False
    )
    for (row,) in offenders(transfers, is_wrong):
        who = row.file, row.from_element or row.source
        yield Violation("source", row.start, who, f"job {row.job} has not finished there")


def _check_copies(evidence: Evidence) -> Iterator[Violation]:
    """Check that any other transfer reads a file that its source holds. The rule `precedence` covers edges."""
    transfers, files, residences = evidence.transfers, evidence.file_of(evidence.transfers), evidence.residences
    is_copy = ~carry_edges(transfers) & ~transfers.categories("purpose").among("output", "write")
    has_size = (files >= 0) & _are_whole_or_rightly_parts(evidence)
    for (row,) in offenders(transfers, is_copy & ~has_size):
        who = row.file, row.from_element or row.source
        yield Violation("source", row.start, who, f"no file of that name has {row.bytes:,} B")
    elements = evidence.element_of(transfers, "from_element")
    if not len(rows := (is_copy & has_size & ~evidence.is_master(elements, files)).nonzero()[0]):
        return
    start, finish = transfers.numbers("start")[rows], transfers.numbers("finish")[rows]
    own = residences.during(evidence.with_file(elements[rows], files[rows]), start, finish)
    # A cache that others read through passes a file on as it arrives.
    caches = transfers.categories("destination")
    caches = caches._replace(values=list(map(evidence.grid.reads_through.get, caches.values)))
    is_passed_on = (caches.positions_in(evidence.grid.sites) == evidence.site_of(transfers, "source"))[rows]
    needed = np.where(is_passed_on, np.where(transfers.categories("status").among("done")[rows], finish, inf), start)
    is_held = not_after(take(residences.stored, own), needed) & not_after(start, take(residences.evicted, own))
    for (row,) in offenders(transfers, ~is_held, rows=rows):
        who = row.file, row.from_element or row.source
        yield Violation("source", row.start, who, f"it is sent to {row.destination}, but is not held there")
    # A transfer of no bytes reads nothing that would have to stay.
    own[~is_held | (transfers.numbers("bytes")[rows] == 0)] = -1
    yield from _check_locks(
        evidence,
        transfers,
        rows,
        own,
        start,
        finish,
        lambda row: (row.from_element, f"the transfer to {row.destination}"),
    )


def _are_whole_or_rightly_parts(evidence: Evidence) -> Mask:
    """Say for each transfer whether it moved its whole file, or had a reason to move only a part.

    A part is right for a reserved flow, for a stream, and for a transfer that was stopped or paused.
    """
    transfers, status = evidence.transfers, evidence.transfers.categories("status")
    files, jobs = evidence.file_of(transfers), evidence.job_of(transfers)
    sent, sizes = transfers.wholes("bytes"), take(evidence.sizes, files, 0)
    is_short = (sent < sizes) & status.among("done") & ~take(evidence.is_stream, jobs, False)
    if is_short.any():
        purposes = transfers.categories("purpose")
        keys = combined(evidence.with_file(jobs, files), purposes.codes, len(purposes.values))
        is_short &= ~np.isin(keys, keys[status.among("paused")])
        is_short &= np.fromiter((flow is None for flow in transfers.values("flow")), bool)
    verdicts: Mask = (sent <= sizes) & ~is_short
    return verdicts


def _check_locks_of_jobs(evidence: Evidence) -> Iterator[Violation]:
    inputs = evidence.inputs
    elements, files = evidence.element_of(inputs), evidence.file_of(inputs)
    rows = (of_finished_attempts(evidence) & (elements >= 0)).nonzero()[0]
    began = inputs.numbers("time")[rows]
    ended = evidence.attempts.numbers("finish")[evidence.finished_attempts[evidence.job_of(inputs)[rows]]]
    own = evidence.residences.during(evidence.with_file(elements[rows], files[rows]), began, ended)
    yield from _check_locks(evidence, inputs, rows, own, began, ended, lambda row: (row.element, f"job {row.job}"))


def _check_locks(
    evidence: Evidence,
    table: Table[Any],
    rows: Positions,
    residences: Positions,
    began: Floats,
    ended: Floats,
    describe: Callable[[Any], tuple[str, str]],
) -> Iterator[Violation]:
    """Check that no replica is evicted while one of these rows reads it.

    `describe` gives a row's element and names its reader.
    """
    evicted = take(evidence.residences.evicted, residences)
    is_wrong = not_after(began, evicted) & ~not_after(ended, evicted)
    for row, since, until, time in offenders(table, is_wrong, began, ended, evicted, rows=rows):
        element, reader = describe(row)
        if not evidence.downtime.during(element, since - director.tolerance(since), time):  # Locks die with it.
            detail = f"it is evicted while {reader} locks it, until {until} s"
            yield Violation("eviction", time, (element, row.file), detail)
