"""Rules `walltime` and `overhead`, and what pilots add to the rule `cores`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import inf, isclose
from typing import Any

from director import not_after, tolerance
from gridstage.audit.evidence import Evidence, Violation


def check(evidence: Evidence) -> Iterator[Violation]:
    compute, submissions = evidence.grid.compute, evidence.tables["submissions"]
    if evidence.tables["pilots"]:
        yield from _check_pilots(evidence)
    is_timed = any(each.overhead or each.max_walltime for each in compute.values()) or any(
        submissions.column("walltime")
    )
    for attempt in evidence.attempts if is_timed or "killed" in evidence.tables["attempts"].column("status") else ():
        element, job, pilot = (
            compute[attempt.element],
            evidence.demands[attempt.job],
            evidence.holding.pilot_of(attempt),
        )
        who, most = (attempt.job, attempt.element), element.max_walltime or inf
        limit = min(attempt.placed + (job.walltime or most), inf if pilot is None else pilot.placed + most)
        if (job.walltime or 0) > most:
            yield Violation(
                "walltime", attempt.placed, who, f"it asks for {job.walltime} s, where {most} s is the most"
            )
        if not not_after(attempt.finish, limit + tolerance(limit)):
            yield Violation("walltime", attempt.finish, who, f"it should have been killed at {limit:.12g} s")
        elif attempt.status == "killed" and not not_after(limit, attempt.finish):
            yield Violation("walltime", attempt.finish, who, "it is killed before its wall time is over")
        ready = (pilot or attempt).placed + element.start_overhead
        began = attempt.start if pilot is None else attempt.placed
        if began is not None and not not_after(ready, began):
            yield Violation("overhead", began, who, f"it begins before the overhead is over, at {ready:.12g} s")


def _check_pilots(evidence: Evidence) -> Iterator[Violation]:
    """A pilot has its worker to itself, and is idle whenever its own jobs are not there."""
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
        if not not_after(pilot.finish - 4 * tolerance(pilot.finish), pilot.placed + (element.max_walltime or inf)):
            yield Violation("walltime", pilot.finish, who, "it outlasts the element's wall time")
        if any(evidence.down_within(pilot.element, pilot.placed, pilot.finish, each) for each in (None, pilot.worker)):
            yield Violation("dead", pilot.placed, who, "it runs on what is down")
    for (address, worker), own in spans.items():
        for one, other in pairwise(sorted(own)):
            if (one[3] or other[3]) and not not_after(one[1], other[0]):
                yield Violation(
                    "cores", other[0], (f"{address}/{worker}", one[2], other[2]), "a pilot shares its worker"
                )
