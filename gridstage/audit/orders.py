"""Rule `orders`: what plug-ins ordered was done as recorded, and no job ran on a worker that was out of service."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import compress
from math import inf

import numpy as np

from actors.records import OrderRow, RequestRow
from director import not_after, tolerance
from gridstage.audit.evidence import Evidence, Violation
from gridstage.results import arrays
from gridstage.results.arrays import Mask, positions_in, take
from gridstage.results.joins import Index
from gridstage.results.tables import Table


def check(evidence: Evidence) -> Iterator[Violation]:
    done = [row for row in evidence.tables["orders"] if row.status == "done"]
    extra = set(evidence.tables["extra_jobs"].column("job"))
    copies = [row for row in done if row.order in ("Fetch", "CreateFile")]
    for row in compress(copies, ~_are_at_their_sites(evidence, copies)) if copies else ():
        yield Violation("orders", row.time, (row.subject, row.target), "it is said to be there, but is not")
    for row in done:
        if row.order == "SubmitJob" and row.subject not in extra:
            yield Violation("orders", row.time, (row.subject,), "it is said to be submitted, but was not")
    yield from _check_moves(evidence, [row for row in done if row.order == "MoveJob"])
    yield from _check_sizes(evidence, [row for row in done if row.order == "Resize"])
    yield from _check_service(evidence)


def _are_at_their_sites(evidence: Evidence, orders: list[OrderRow]) -> Mask:
    """Say for each order whether an element of its site held its file when it was answered."""
    stores = Index(evidence.element_sites[: len(evidence.grid.storage)])
    owners, elements = stores.pairs(positions_in(evidence.grid.sites, [row.target for row in orders]))
    files = evidence.file_of(Table(RequestRow, [RequestRow("", row.subject) for row in orders]))[owners]
    times, residences = np.array([row.time for row in orders])[owners], evidence.residences
    stored = take(residences.stored, residences.during(evidence.with_file(elements, files), times, times))
    verdicts = np.zeros(len(orders), bool)
    verdicts[owners[evidence.is_master(elements, files) | arrays.not_after(stored, times)]] = True
    return verdicts


def _check_moves(evidence: Evidence, moves: list[OrderRow]) -> Iterator[Violation]:
    last = {row.subject: row for row in moves}
    for row in moves:
        who = (row.subject, row.receiver)
        if row.subject not in evidence.demands or not {row.receiver, row.target} <= evidence.grid.compute.keys():
            yield Violation("orders", row.time, who, "no such job can be moved between such elements")
            continue
        for attempt in evidence.tries.get(row.subject, ()):
            if attempt.element == row.receiver and attempt.placed < row.time < attempt.finish:
                yield Violation("orders", row.time, who, "it is moved while it holds cores")
            elif row is last[row.subject] and not evidence.can_fail:
                due = row.time + evidence.grid.latency(row.receiver, row.target)
                if attempt.element != row.target or not not_after(due, attempt.arrived):
                    yield Violation("orders", row.time, who, f"it cannot have run but at {row.target}, after {due} s")


def _check_sizes(evidence: Evidence, orders: list[OrderRow]) -> Iterator[Violation]:
    """Check that after each instant an element has as many workers in service as it was last told to have."""
    ordered = {(row.time, row.receiver): row.target for row in orders}
    changes, out = Counter[tuple[float, str]](), set[tuple[str, int]]()
    for time, element, worker, event in evidence.tables["resizes"]:
        if step := (event != "on") - ((element, worker) in out):
            changes[time, element] += step
            out ^= {(element, worker)}
    retired = Counter[str]()
    for time, element in sorted({*ordered, *changes}):
        retired[element] += changes[time, element]
        spec = evidence.grid.compute.get(element)
        if spec is None or float(ordered.get((time, element), -1)) != spec.workers - retired[element]:
            yield Violation("orders", time, (element,), "its workers in service are not those that were ordered")


def _check_service(evidence: Evidence) -> Iterator[Violation]:
    """Check that no attempt begins on a worker that is out of service, or goes on after its worker is off."""
    spells: defaultdict[tuple[str, int], list[list[float]]] = defaultdict(list)
    """For each worker: when it was taken out, when it went off, and when it came back."""
    for time, element, worker, event in evidence.tables["resizes"]:
        own = spells[element, worker]
        if not own or own[-1][2] < inf:
            own.append([time, inf, inf])
        if event != "draining":
            own[-1][1 if event == "off" else 2] = time
    for attempt in evidence.attempts if spells else ():
        placed, finish = attempt.placed + tolerance(attempt.placed), attempt.finish - tolerance(attempt.finish)
        for worker, _, _ in evidence.workers(attempt):
            own = spells.get((attempt.element, worker), [])
            for index in range(bisect_left(own, placed, key=lambda spell: spell[2]), len(own)):
                left, off, _ = own[index]
                if left > attempt.finish:
                    break
                if not not_after((evidence.holding.pilot_of(attempt) or attempt).placed, left) or off < finish:
                    who = attempt.job, f"{attempt.element}/{worker}"
                    yield Violation("orders", attempt.placed, who, "it is on a worker that is out of service")
