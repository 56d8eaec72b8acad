"""Rules `overbooking`, `reserved-use`, `leak` and `on-time`."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import compress
from math import frexp, fsum, inf

import numpy as np

from actors.records import AttemptRow, ReservationRow, TransferRow
from director import not_after, tolerance
from gridstage.audit.evidence import Evidence, Violation

_ROUNDING = 1 + 1e-9


def check(evidence: Evidence) -> Iterator[Violation]:
    """Check that nothing is overbooked, that jobs and flows keep to their reservations, and that none is left over."""
    cancelled = {(row.booking, row.owner): row.time for row in evidence.tables["cancellations"]}
    by_resource: dict[tuple[str, str], list[tuple[ReservationRow, float]]] = defaultdict(list)
    by_use: dict[tuple[str, str, str], list[ReservationRow]] = defaultdict(list)
    for row in evidence.tables["reservations"]:
        until = cancelled.get((row.booking, row.owner), inf)
        if not not_after(row.time, row.start):
            yield Violation(
                "overbooking", row.time, (row.resource, row.use), f"it is reserved from {row.start} s, in the past"
            )
        if row.aspect != "space":  # The rule `cache` covers space.
            by_resource[row.resource, row.aspect].append((row, until))
            by_use[row.use, row.resource, row.aspect].append(row._replace(end=until) if until < row.end else row)
    for (resource, aspect), rows in by_resource.items():
        yield from _check_capacity(rows, evidence.capacity(resource, aspect))
    for attempt in evidence.attempts if evidence.reserves else ():
        yield from _check_cores(evidence, attempt, by_use)
    for transfer in evidence.transfers if evidence.reserves else ():
        # What no job waits for, such as the copy for a rule, uses the bandwidth that reservations leave.
        if transfer.flow is not None or (transfer.job and transfer.purpose != "write"):
            yield from _check_flow(evidence, transfer, by_use)
    yield from _check_leaks(
        evidence, [row for row in evidence.tables["reservations"] if (row.booking, row.owner) not in cancelled]
    )
    if evidence.reserves:
        yield from _check_promises(evidence)


def _check_capacity(rows: list[tuple[ReservationRow, float]], capacity: float) -> Iterator[Violation]:
    """Check that each reservation fits the capacity, together with those that stood when it was made."""
    standing: list[tuple[float, int, ReservationRow]] = []
    # Those of like length are kept together, by start. A rival cannot start much before this one, for its length.
    by_length: defaultdict[int, list[tuple[float, int, ReservationRow]]] = defaultdict(list)
    for number, (row, until) in enumerate(sorted(_in_doubt(rows, capacity), key=lambda each: each[0].time)):
        while standing and standing[0][0] <= row.time:
            _, place, over = heappop(standing)
            own = by_length[_scale(over)]
            del own[bisect_left(own, (over.start, place))]
            if not own:
                del by_length[_scale(over)]
        heappush(standing, (min(row.end, until), number, row))
        insort(by_length[_scale(row)], (row.start, number, row))
        rivals = [
            each
            for scale, own in by_length.items()
            for _, _, each in own[bisect_left(own, (row.start - 8.0**scale,)) : bisect_left(own, (row.end,))]
            if row.start < each.end
        ]
        if fsum([each.amount for each in rivals]) <= capacity:
            continue
        used = 0.0
        for time, change in sorted(
            [(each.start, each.amount) for each in rivals] + [(each.end, -each.amount) for each in rivals]
        ):
            used += change
            if used > capacity * _ROUNDING:
                yield Violation(
                    "overbooking", time, (row.resource, row.use), f"{used:.12g} of {capacity:.12g} is reserved"
                )
                break


def _in_doubt(rows: list[tuple[ReservationRow, float]], capacity: float) -> Iterator[tuple[ReservationRow, float]]:
    """Yield the reservations that reach a time which would be overbooked if none had ever been cancelled."""
    starts, ends, amounts = np.array([(row.start, row.end, row.amount) for row, _ in rows]).reshape(-1, 3).T
    times = np.concatenate([ends, starts])
    order = np.argsort(times, kind="stable")
    # Half the allowance for rounding is left for the error of this long sum.
    fits = np.concatenate([-amounts, amounts])[order].cumsum() <= capacity * (1 + _ROUNDING) / 2
    if fits.all():
        return
    times, excesses = times[order], np.concatenate([[0], (~fits).cumsum()])
    first, last = np.maximum(times.searchsorted(starts) - 1, 0), times.searchsorted(ends, "right")
    yield from compress(rows, (excesses[last] > excesses[first]).tolist())


def _scale(row: ReservationRow) -> int:
    """Return the exponent of a power of 8 that is at least twice the reservation's length."""
    return frexp(row.end - row.start)[1] // 3 + 1 if row.end < inf else 300


def _covers(rows: list[ReservationRow], start: float, end: float, amount: float) -> bool:
    slack = 2 * tolerance(end)
    inside = [row.amount for row in rows if not_after(row.start, start) and not_after(end, row.end + slack)]
    return fsum(inside) * _ROUNDING >= amount


def _check_cores(
    evidence: Evidence, attempt: AttemptRow, by_use: dict[tuple[str, str, str], list[ReservationRow]]
) -> Iterator[Violation]:
    job = evidence.demands[attempt.job]
    for number, cores, kind in evidence.workers(attempt):
        worker, memory = f"{attempt.element}/{number}", 0 if kind.memory is None else cores * (job.memory // job.cores)
        for aspect, amount in (("cores", cores), ("memory", memory)):
            reserved = by_use.get((job.name, worker, aspect), [])
            if amount and not _covers(reserved, attempt.placed, attempt.finish, amount):
                yield Violation(
                    "reserved-use", attempt.placed, (job.name, worker), f"it uses {aspect} that it has not reserved"
                )


def _check_flow(
    evidence: Evidence, transfer: TransferRow, by_use: dict[tuple[str, str, str], list[ReservationRow]]
) -> Iterator[Violation]:
    """Check that a transfer's rate was reserved for it on each shared link of its route."""
    if transfer.purpose == "output" or not transfer.bytes:
        return
    steps = evidence.routes.get(transfer.route, [])
    links = [evidence.grid.link(name) for name, _ in steps]
    end = transfer.finish - fsum(link.latency for link in links if transfer.status == "done")
    rate = transfer.bytes / max(end - transfer.start + 4 * tolerance(transfer.finish), 1e-12)
    for (name, direction), link in zip(steps, links, strict=True):
        reserved = by_use.get((transfer.flow or "", name, direction), [])
        if link.sharing != "none" and link.bandwidth < inf and not _covers(reserved, transfer.start, end, rate):
            yield Violation(
                "reserved-use", transfer.start, (transfer.file, name), "it uses more than is reserved for it"
            )


def _check_leaks(evidence: Evidence, standing: list[ReservationRow]) -> Iterator[Violation]:
    """Check that what is never cancelled is used, unless it is for a replica that was on its way when the run ended."""
    if not standing:
        return
    used = {transfer.flow for transfer in evidence.transfers}
    stored = {(row.element, row.file) for row in evidence.replicas if row.event == "stored"}
    ended = max(evidence.jobs.column("returned"), default=0.0)
    longest_way = fsum(evidence.grid.link(name).latency for name in {row.link for row in evidence.tables["routes"]})
    troubled = min(evidence.tables["failures"].column("start") + evidence.tables["losses"].column("time"), default=inf)
    failed = {job.job for job in evidence.jobs if job.status == "failed"}  # Its scheduler may have been cut off.
    for row in (row for row in standing if row.job not in failed):
        if row.aspect in ("cores", "memory"):
            tries = evidence.tries.get(row.job, ())
            is_used = any(not_after(row.start, each.placed) and each.placed <= row.end for each in tries)
        else:
            is_used = (row.resource, row.use) in stored if row.aspect == "space" else row.use in used
        # After a failure, the run may end before it is detected or the cancellation gets through.
        if not is_used and (row.job or row.end + longest_way < ended) and row.end < troubled:
            yield Violation(
                "leak", row.start, (row.resource, row.job or row.use), "it is reserved, and neither used nor cancelled"
            )


def _check_promises(evidence: Evidence) -> Iterator[Violation]:
    killed = {job for job, status in evidence.tables["attempts"].zipped("job", "status") if status == "killed"}
    workflows = {task.workflow for job in killed if (task := evidence.demands[job].task)}
    killed |= {name for name, job in evidence.demands.items() if job.task and job.task.workflow in workflows}
    for row in evidence.jobs:
        if row.status == "failed" and not evidence.can_fail and evidence.has_plain_data and row.job not in killed:
            yield Violation("on-time", row.returned, (row.job,), "it was not rejected, but is not done")
        elif row.finish is not None and row.deadline is not None and not not_after(row.finish, row.deadline):
            yield Violation(
                "on-time", row.finish, (row.job,), f"it was admitted, but its deadline was {row.deadline} s"
            )
