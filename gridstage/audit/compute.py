"""Rules `speed`, `cores` and `memory`."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from actors import WorkerGroup
from actors.records import AttemptRow
from director import not_after, tolerance
from gridstage.audit.evidence import Evidence, Violation
from gridstage.audit.feasibility import Demand, overdue


class _Hold(NamedTuple):
    """Ordered by its end, for a heap."""

    finish: float
    placed: float
    job: str
    cores: int
    memory: int


def check(evidence: Evidence) -> Iterator[Violation]:
    holds: dict[tuple[str, int], list[_Hold]] = defaultdict(list)
    shared: dict[str, list[AttemptRow]] = defaultdict(list)
    kinds: dict[tuple[str, int], WorkerGroup] = {}
    for attempt in evidence.attempts:
        job, workers = evidence.demands[attempt.job], evidence.workers(attempt)
        yield from _check_speed(
            attempt, evidence.least_time(attempt) if attempt.status in ("done", "discarded") else 0.0
        )
        yield from _check_resumption(evidence, attempt)
        if not workers:
            shared[attempt.element].append(attempt)
        taken = 0 if workers else attempt.cores
        has_overhead = evidence.grid.compute[attempt.element].end_overhead
        released = evidence.holding.released(attempt) if has_overhead else attempt.finish
        for number, cores, kind in workers:
            taken += cores
            kinds[attempt.element, number] = kind
            memory = cores * (job.memory // job.cores)
            holds[attempt.element, number].append(_Hold(released, attempt.placed, job.name, cores, memory))
        if not taken == attempt.cores == job.cores:
            detail = f"it needs {job.cores} cores, but is recorded with {attempt.cores} and holds {taken}"
            yield Violation("cores", attempt.placed, (job.name, attempt.element), detail)
    for (element, number), own in holds.items():
        yield from _check_worker(f"{element}/{number}", kinds[element, number], own)
    for element, attempts in shared.items():
        yield from _check_time_sharing(evidence, element, attempts)


def _check_speed(attempt: AttemptRow, needed: float) -> Iterator[Violation]:
    who, start = (attempt.job, attempt.element), attempt.finish if attempt.start is None else attempt.start
    # A reserved start may be a tolerance late, and a time-shared job's clock is a sum over all its changes of pace.
    finish = attempt.finish + (1 if attempt.workers else 8) * tolerance(attempt.finish)
    if not not_after(start + needed, finish) or not not_after(needed, attempt.computing):
        took = min(attempt.finish - start, attempt.computing)
        yield Violation("speed", attempt.finish, who, f"it computes for {took:.12g} s, but needs {needed:.12g} s there")
    elif not not_after(attempt.placed + attempt.data_wait + attempt.computing, finish + tolerance(finish)):
        yield Violation("speed", attempt.finish, who, f"it cannot also have waited {attempt.data_wait} s for data")
    elif not not_after(start + attempt.computing, finish):
        yield Violation(
            "speed", attempt.finish, who, f"{attempt.computing} s of computing do not fit before its finish"
        )


def _check_resumption(evidence: Evidence, attempt: AttemptRow) -> Iterator[Violation]:
    if attempt.resumed or attempt.checkpointed:
        earlier = (each for each in evidence.tries[attempt.job] if each.checkpointed and each.placed <= attempt.arrived)
        safe = max(
            (each.resumed + each.checkpointed / evidence.whole_time(each) for each in earlier if each is not attempt),
            default=0.0,
        )
        whole = evidence.whole_time(attempt)
        # A job that gives its cores back keeps its work without any checkpoint.
        may_keep_work = evidence.grid.rules.recovery.checkpoint is not None or attempt.status == "requeued"
        if (
            (attempt.checkpointed and not may_keep_work)
            or attempt.resumed > safe + 1e-9
            or abs((attempt.saved - attempt.resumed) * whole - attempt.checkpointed) > 1e-9 * whole
            or attempt.checkpointed > attempt.computing + 8 * tolerance(attempt.finish)
        ):
            yield Violation("speed", attempt.placed, (attempt.job,), "it counts on work that no checkpoint has kept")


def _check_time_sharing(evidence: Evidence, element: str, attempts: list[AttemptRow]) -> Iterator[Violation]:
    """The core-seconds that were up must suffice for every job, between its start and its finish."""
    spec = evidence.grid.compute[element]
    times, cores, totals = [0.0], [spec.cores], [0.0]
    for time, _, change, _ in evidence.downtime.workers_over_time(spec):
        totals.append(totals[-1] + cores[-1] * (time - times[-1]))
        times.append(time)
        cores.append(cores[-1] + change)

    def offered(time: float) -> float:
        step = max(bisect_right(times, time) - 1, 0)
        return totals[step] + cores[step] * (time - times[step])

    demands = []
    for each in attempts:
        work = each.cores * each.computing * (1 - 1e-9) - 8 * spec.cores * tolerance(each.finish)
        if work > 0 and each.start is not None:
            demands.append(Demand(offered(each.finish), offered(each.start), work, each))
    for late in overdue(demands):
        yield Violation(
            "cores", late.finish, (element, late.job), "its cores cannot have served all the jobs that shared them"
        )
    memory = sum(inf if group.memory is None else group.workers * group.memory for group in spec.groups)
    if memory < inf:
        holds = [
            _Hold(each.finish, each.placed, each.job, 0, evidence.demands[each.job].memory // each.cores * each.cores)
            for each in attempts
        ]
        yield from _check_worker(element, WorkerGroup(1, spec.cores, 0.0, int(memory)), holds)


def _check_worker(worker: str, kind: WorkerGroup, holds: list[_Hold]) -> Iterator[Violation]:
    running: list[_Hold] = []
    cores = memory = 0
    # A job that takes no time comes before those that begin at its instant and stay.
    for hold in sorted(holds, key=lambda hold: (hold.placed, hold.finish)):
        while running and not_after(running[0].finish, hold.placed):
            ended = heappop(running)
            cores, memory = cores - ended.cores, memory - ended.memory
        heappush(running, hold)
        cores, memory = cores + hold.cores, memory + hold.memory
        if cores > kind.cores or memory > (inf if kind.memory is None else kind.memory):
            who = (worker, *dict.fromkeys([hold.job, *(each.job for each in running[:4])]))
            if cores > kind.cores:
                yield Violation("cores", hold.placed, who, f"{cores} cores are in use, of {kind.cores}")
            else:
                yield Violation("memory", hold.placed, who, f"{memory:,} B of memory are in use, of {kind.memory:,}")
