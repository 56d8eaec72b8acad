"""Rules `walltime` and `overhead`, and what pilots add to the rule `cores`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import inf, isclose
from typing import Any

import numpy as np

import director
from gridstage.audit.evidence import Evidence, Violation, offenders
from gridstage.results.arrays import not_after, tolerance


def check(evidence: Evidence) -> Iterator[Violation]:
    """Check that no attempt outlasts its wall time, is killed too soon, or begins before the overhead is over."""
    if evidence.tables["pilots"]:
        yield from _check_pilots(evidence)
    attempts = evidence.attempts
    is_killed = attempts.categories("status").among("killed")
    is_timed = any(each.overhead or each.max_walltime for each in evidence.grid.compute.values())
    if not (is_timed or is_killed.any() or any(evidence.submissions.values("walltime"))):
        return
    placed, start, finish = map(attempts.numbers, ("placed", "start", "finish"))
    asked, most = evidence.asked("walltime", attempts), evidence.of_compute(lambda spec: spec.max_walltime or inf)
    pilots = np.full(len(attempts), np.nan) if evidence.pilots_placed is None else evidence.pilots_placed
    limits = np.fmin(placed + np.where(asked > 0, asked, most), pilots + most)
    for row, own, longest in offenders(attempts, asked > most, asked, most):
        detail = f"it asks for {own} s, where {longest} s is the most"
        yield Violation("walltime", row.placed, (row.job, row.element), detail)
    is_late = ~not_after(finish, limits + tolerance(limits))
    for row, limit in offenders(attempts, is_late, limits):
        yield Violation("walltime", row.finish, (row.job, row.element), f"it should have been killed at {limit:.12g} s")
    for (row,) in offenders(attempts, is_killed & ~is_late & ~not_after(limits, finish)):
        yield Violation("walltime", row.finish, (row.job, row.element), "it is killed before its wall time is over")
    ready = np.where(np.isnan(pilots), placed, pilots) + evidence.of_compute(lambda spec: spec.start_overhead)
    began = np.where(np.isnan(pilots), start, placed)
    for row, time, due in offenders(attempts, ~np.isnan(began) & ~not_after(ready, began), began, ready):
        detail = f"it begins before the overhead is over, at {due:.12g} s"
        yield Violation("overhead", time, (row.job, row.element), detail)


def _check_pilots(evidence: Evidence) -> Iterator[Violation]:
    """Check that a pilot has its worker to itself, and is idle whenever its own jobs are not there."""
    spans: defaultdict[tuple[str, int], list[Any]] = defaultdict(list)
    busy: defaultdict[str, float] = defaultdict(float)
    for attempt in evidence.attempts:
        if pilot := evidence.holding.pilot_of(attempt):
            busy[pilot.pilot] += attempt.cores * (attempt.finish - attempt.placed)
        for worker, _, _ in () if pilot else evidence.workers(attempt):
            spans[attempt.element, worker].append(
                (attempt.placed, evidence.holding.released(attempt), attempt.job, False)
            )
    for pilot in evidence.tables["pilots"]:
        element, who = evidence.grid.compute.get(pilot.element), (pilot.pilot, pilot.element)
        if element is None or pilot.worker not in range(element.workers):
            yield Violation("records", pilot.placed, who, "there is no such worker")
            continue
        spans[pilot.element, pilot.worker].append((pilot.placed, evidence.holding.released(pilot), pilot.pilot, True))
        whole = element.group_of(pilot.worker).cores * (pilot.finish - pilot.placed)
        if not isclose(pilot.idle_core_seconds + busy[pilot.pilot], whole, rel_tol=1e-9, abs_tol=1e-6):
            yield Violation(
                "cores", pilot.finish, who, "its idle time and its jobs do not add up to its worker's cores"
            )
        if not director.not_after(
            pilot.finish - 4 * director.tolerance(pilot.finish), pilot.placed + (element.max_walltime or inf)
        ):
            yield Violation("walltime", pilot.finish, who, "it outlasts the element's wall time")
        failed: list[int | None] = [None] * (pilot.element in evidence.downtime.of)
        failed += [pilot.worker] * (pilot.worker in evidence.downtime.of_workers.get(pilot.element, ()))
        times = np.array([[pilot.placed], [pilot.finish]])
        if any(not np.isnan(evidence.down_within(pilot.element, times[0], times[1], each)[0][0]) for each in failed):
            yield Violation("dead", pilot.placed, who, "it runs on what is down")
    for (address, worker), own in spans.items():
        for one, other in pairwise(sorted(own)):
            if (one[3] or other[3]) and not director.not_after(one[1], other[0]):
                yield Violation(
                    "cores", other[0], (f"{address}/{worker}", one[2], other[2]), "a pilot shares its worker"
                )
