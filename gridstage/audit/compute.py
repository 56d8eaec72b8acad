"""Rules `speed`, `cores` and `memory`."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from actors import WorkerGroup
from actors.records import AttemptRow
from director import not_after
from gridstage.audit.evidence import Evidence, Violation


class _Hold(NamedTuple):
    """Ordered by its end, for a heap."""

    finish: float
    placed: float
    job: str
    cores: int
    memory: int


def check(evidence: Evidence) -> Iterator[Violation]:
    holds: dict[tuple[str, int], list[_Hold]] = defaultdict(list)
    kinds: dict[tuple[str, int], WorkerGroup] = {}
    for attempt in evidence.attempts:
        job, workers = evidence.demands[attempt.job], evidence.workers(attempt)
        yield from _check_speed(attempt, evidence.least_time(attempt))
        taken = 0
        for number, cores, kind in workers:
            taken += cores
            kinds[attempt.element, number] = kind
            memory = cores * (job.memory // job.cores)
            holds[attempt.element, number].append(_Hold(attempt.finish, attempt.placed, job.name, cores, memory))
        if not taken == attempt.cores == job.cores:
            detail = f"it needs {job.cores} cores, but is recorded with {attempt.cores} and holds {taken}"
            yield Violation("cores", attempt.placed, (job.name, attempt.element), detail)
    for (element, number), own in holds.items():
        yield from _check_worker(f"{element}/{number}", kinds[element, number], own)


def _check_speed(attempt: AttemptRow, needed: float) -> Iterator[Violation]:
    who = (attempt.job, attempt.element)
    if not not_after(attempt.start + needed, attempt.finish) or not not_after(needed, attempt.computing):
        took = min(attempt.finish - attempt.start, attempt.computing)
        yield Violation("speed", attempt.finish, who, f"it computes for {took:.12g} s, but needs {needed:.12g} s there")
    elif not not_after(attempt.start + attempt.computing, attempt.finish):
        yield Violation(
            "speed", attempt.finish, who, f"{attempt.computing} s of computing do not fit before its finish"
        )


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
