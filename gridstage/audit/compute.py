"""Rules `speed`, `cores` and `memory`: no job computes too fast, and no worker gives more than it has."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

import numpy as np

import director
from actors import ComputeSpec
from gridstage.audit.evidence import Evidence, Violation, offenders
from gridstage.audit.feasibility import Holds, overdue
from gridstage.results.arrays import Floats, Positions, groups, not_after, summable, tolerance
from gridstage.results.formatting import counted


def check(evidence: Evidence) -> Iterator[Violation]:
    yield from _check_speeds(evidence)
    yield from _check_resumptions(evidence)
    yield from _check_cores_taken(evidence)
    yield from _check_workers(evidence)
    elements = evidence.attempts.categories("element")
    if any(evidence.grid.compute[address].time_shared for address in elements.values):
        yield from _check_time_sharing(evidence)


def _check_speeds(evidence: Evidence) -> Iterator[Violation]:
    """Check that each attempt had time for its work on its workers, and for its waits for data."""
    attempts = evidence.attempts
    start, finish, computing = map(attempts.numbers, ("start", "finish", "computing"))
    start = np.where(np.isnan(start), finish, start)
    needed = evidence.least_times * attempts.categories("status").among("done", "discarded")
    # A reserved start may be a tolerance late, and a time-shared job's clock is a sum over all its changes of pace.
    limit = finish + attempts.categories("workers").mapped(lambda text: 1 if text else 8) * tolerance(finish)
    is_hasty = ~not_after(start + needed, limit) | ~not_after(needed, computing)
    for row, began, least in offenders(attempts, is_hasty, start, needed):
        detail = f"it computes for {min(row.finish - began, row.computing):.12g} s, but needs {least:.12g} s there"
        yield Violation("speed", row.finish, (row.job, row.element), detail)
    ended = attempts.numbers("placed") + attempts.numbers("data_wait") + computing
    has_no_time = ~is_hasty & ~not_after(ended, limit + tolerance(limit))
    for (row,) in offenders(attempts, has_no_time):
        detail = f"it cannot also have waited {row.data_wait} s for data"
        yield Violation("speed", row.finish, (row.job, row.element), detail)
    for (row,) in offenders(attempts, ~is_hasty & ~has_no_time & ~not_after(start + computing, limit)):
        detail = f"{row.computing} s of computing do not fit before its finish"
        yield Violation("speed", row.finish, (row.job, row.element), detail)


def _check_resumptions(evidence: Evidence) -> Iterator[Violation]:
    """Check that an attempt resumes only from work that an earlier one has kept."""
    attempts = evidence.attempts
    has_kept_work = (attempts.numbers("resumed") != 0) | (attempts.numbers("checkpointed") != 0)
    if not has_kept_work.any():
        return
    by_job = defaultdict(list)
    for row, whole in offenders(attempts, has_kept_work, evidence.whole_times()):
        by_job[row.job].append((row, whole))
    for own in by_job.values():
        for attempt, whole in own:
            saved = (
                each.resumed + each.checkpointed / its_whole
                for each, its_whole in own
                if each is not attempt and each.checkpointed and its_whole and each.placed <= attempt.arrived
            )
            # A job that gives its cores back keeps its work without any checkpoint.
            may_keep_work = evidence.grid.rules.recovery.checkpoint is not None or attempt.status == "requeued"
            if (
                (attempt.checkpointed and not may_keep_work)
                or attempt.resumed > max(saved, default=0.0) + 1e-9
                or abs((attempt.saved - attempt.resumed) * whole - attempt.checkpointed) > 1e-9 * whole
                or attempt.checkpointed > attempt.computing + 8 * director.tolerance(attempt.finish)
            ):
                detail = "it counts on work that no checkpoint has kept"
                yield Violation("speed", attempt.placed, (attempt.job,), detail)


def _check_cores_taken(evidence: Evidence) -> Iterator[Violation]:
    attempts, shares = evidence.attempts, evidence.worker_shares
    stated, needed = attempts.numbers("cores"), evidence.asked("cores", attempts)
    has_workers = attempts.categories("workers").mapped(bool, bool)
    taken = np.where(has_workers, np.bincount(shares.attempts, shares.cores, len(attempts)), stated)
    for row, own, asked in offenders(attempts, (taken != stated) | (stated != needed), taken, needed):
        detail = f"it needs {counted(asked, 'core')}, but is recorded with {row.cores} and holds {own:.0f}"
        yield Violation("cores", row.placed, (row.job, row.element), detail)


def _check_workers(evidence: Evidence) -> Iterator[Violation]:
    """Check that no worker has more cores or more memory in use than it has."""
    attempts, shares, submissions = evidence.attempts, evidence.worker_shares, evidence.submissions
    released = attempts.numbers("finish").copy()
    for number, row in attempts.rows_where(evidence.of_compute(lambda spec: spec.end_overhead) > 0):
        released[number] = evidence.holding.released(row)
    holds = Holds(evidence.grid_workers(), attempts.numbers("placed")[shares.attempts], released[shares.attempts])
    used, most = holds.in_use(shares.cores.astype(np.int64)), evidence.of_workers(lambda kind: kind.cores, np.int32)
    is_full = used > most
    for who, time, index in _crowds(evidence, holds, is_full.nonzero()[0], shares.attempts, shares.workers):
        yield Violation("cores", time, who, f"{used[index]} cores are in use, of {most[index]}")
    if any(group.memory is not None for spec in evidence.grid.compute.values() for group in spec.groups):
        for_each_core = submissions.wholes("memory") // submissions.wholes("cores")
        used = holds.in_use(summable(for_each_core[evidence.job_of(attempts)[shares.attempts]], shares.cores))
        most = evidence.of_workers(lambda kind: -1 if kind.memory is None else kind.memory, np.int64)
        wrong = ((used > most) & (most >= 0) & ~is_full).nonzero()[0]
        for who, time, index in _crowds(evidence, holds, wrong, shares.attempts, shares.workers):
            yield Violation("memory", time, who, f"{used[index]:,} B of memory are in use, of {most[index]:,}")


def _crowds(
    evidence: Evidence, holds: Holds, wrong: Positions, attempts: Positions, workers: Positions | None = None
) -> Iterator[tuple[tuple[str, ...], float, int]]:
    """Yield for each of the `wrong` holds the names of its worker and of some jobs there, its start, and its number."""
    if not len(wrong):
        return
    names, rows = evidence.attempts.column("job"), evidence.attempts.rows_at(attempts[wrong])
    for index, row, rivals in zip(wrong.tolist(), rows, holds.rivals(wrong, 3), strict=True):
        place = row.element if workers is None else f"{row.element}/{workers[index]}"
        yield (place, *dict.fromkeys([row.job, *(names[each] for each in attempts[rivals])])), row.placed, index


def _check_time_sharing(evidence: Evidence) -> Iterator[Violation]:
    """Check that a time-shared element had the core-seconds and the memory for each job while that job ran."""
    attempts, elements = evidence.attempts, evidence.attempts.categories("element")
    placed, start, finish, computing = map(attempts.numbers, ("placed", "start", "finish", "computing"))
    cores = np.maximum(attempts.wholes("cores"), 1)
    memories = summable(evidence.submissions.wholes("memory")[evidence.job_of(attempts)] // cores, cores)
    work = attempts.numbers("cores") * computing * (1 - 1e-9)
    for address, own in zip(elements.values, groups(elements.codes, len(elements.values)), strict=True):
        if not (spec := evidence.grid.compute[address]).time_shared:
            continue
        amounts = work[own] - 8 * spec.cores * tolerance(finish[own])
        rows = own[has_run := (amounts > 0) & ~np.isnan(start[own])]
        ready, due = _core_seconds_offered(evidence, spec, np.array([start[rows], finish[rows]]))
        for (row,) in offenders(attempts, overdue(ready, due, amounts[has_run]), rows=rows):
            detail = "its cores cannot have served all the jobs that shared them"
            yield Violation("cores", row.finish, (address, row.job), detail)
        memory = sum(inf if group.memory is None else group.workers * group.memory for group in spec.groups)
        if memory < inf:
            holds = Holds(np.zeros_like(own), placed[own], finish[own])
            used = holds.in_use(memories[own])
            for who, time, index in _crowds(evidence, holds, (used > memory).nonzero()[0], own):
                yield Violation("memory", time, who, f"{used[index]:,} B of memory are in use, of {memory:,}")


def _core_seconds_offered(evidence: Evidence, spec: ComputeSpec, until: Floats) -> Floats:
    """Return the core-seconds for which an element had been up by each of these times."""
    changes = [(time, cores) for time, _, cores, _ in evidence.downtime.workers_over_time(spec)]
    times, steps = np.array([(0.0, spec.cores), *changes]).T
    cores = steps.cumsum()
    totals = np.append(0.0, (cores[:-1] * np.diff(times)).cumsum())
    last = np.maximum(times.searchsorted(until, "right") - 1, 0)
    offered: Floats = totals[last] + cores[last] * (until - times[last])
    return offered
