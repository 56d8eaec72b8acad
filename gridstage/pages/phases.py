"""How each job that is done spent the time from its submission to its finish."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from gridstage.analysis.reckoning import Reckoning
from gridstage.results.arrays import Floats, Positions, not_after, positions_in, take
from gridstage.results.joins import Index
from gridstage.results.run import RunData
from gridstage.results.submitted import rows_in_jobs
from gridstage.results.tables import Table

PHASES = (
    "waiting for files",
    "waiting for parents",
    "earlier attempts",
    "being placed",
    "awaiting its turn",
    "queueing",
    "site overhead",
    "staging",
    "computing",
)
# The work that a job resumed from is computing, and cuts its earlier attempts in two.
# A task may wait again for parents that must be run again. Reserved transfers and a task's edges bring data before
# the job has cores, and so cut the wait for those in two.
STRETCHES = (*PHASES[:3], "computing", PHASES[2], PHASES[1], *PHASES[3:6], "staging", *PHASES[3:])


@dataclass(frozen=True)
class Phases:
    """This has a row for each job that is done, in order of submission.

    Stretch `i` runs from `bounds[i]` to the next.
    """

    jobs: Positions
    """The row of each in the table of jobs."""
    sites: Positions
    elements: Positions
    """The position of each one's element among the compute elements."""
    bounds: list[Floats]
    """Bounds that are equal for every job share one array, which spares a large run most of their memory."""
    pauses: bool
    """Whether a job paused for a later input. Records say for how long but not when, so pauses are put first."""

    @classmethod
    def of(cls, results: RunData, reckoning: Reckoning) -> "Phases":
        """Work out the phases from a run's tables."""
        attempts = results.attempts
        owners = rows_in_jobs(results.tables, attempts)
        done = attempts.categories("status").among("done").nonzero()[0]
        done = done[np.argsort(owners[done], kind="stable")].astype(np.int32)
        elements = attempts.categories("element").positions_in(results.grid.compute)[done]
        sites = attempts.categories("site").positions_in(results.grid.sites)[done]
        computing = computing_from(attempts, attempts.numbers("start"), attempts.numbers("finish"))[done]
        bounds = [results.jobs.numbers("submit")[owners[done]]]
        for times in _ends_of_stretches(results, reckoning, owners[done], done, elements, computing):
            bounds.append(np.fmax(bounds[-1], times) if (times > bounds[-1]).any() else bounds[-1])
        return cls(owners[done], sites, elements, bounds, bool((computing > attempts.numbers("start")[done]).any()))

    def stretches(self, phase: str) -> list[tuple[Floats, Floats]]:
        """Return the starts and the ends of each stretch that belongs to a phase."""
        return [times for times, name in zip(pairwise(self.bounds), STRETCHES, strict=True) if name == phase]

    def seconds(self, phase: str) -> Floats:
        """Return the time that each job spent in a phase."""
        return reduce(np.add, (end - start for start, end in self.stretches(phase)))


def rows_among(results: RunData, jobs: Positions, table: Table[Any]) -> Positions:
    """Return for each row of a table the position of its job among these rows of `jobs`, or -1."""
    rows = np.full(len(results.jobs) + 1, -1, np.int32)
    rows[jobs] = np.arange(len(jobs))
    return take(rows[:-1], rows_in_jobs(results.tables, table), -1)


def _ends_of_stretches(
    results: RunData, reckoning: Reckoning, jobs: Positions, done: Positions, elements: Positions, computing: Floats
) -> Iterator[Floats]:
    """Yield when each of `STRETCHES` ended for these jobs, whose attempts are in the rows `done`."""
    attempts, placed = results.attempts, results.attempts.numbers("placed")[done]
    ready, retried, again, planned, first, last = _before_cores(results, jobs, done, placed)
    yield (free := np.fmax(results.jobs.numbers("submit")[jobs], _inputs_born(results, done)))
    yield (free := np.fmax(free, ready))
    for times in (*_saved_work(results, reckoning, jobs, free, placed), retried, again):
        yield (free := np.fmax(free, times))
    del ready, retried, again
    # A planned task joins its element's queue only when the tasks planned before it there have made way.
    queued = np.fmax(free, attempts.numbers("arrived")[done])
    turn = queued if results.reservations else np.fmin(queued, np.maximum(free, planned))
    first, last = (np.clip(np.where(np.isnan(each), placed, each), free, placed) for each in (first, last))
    yield from (np.minimum(each, first) for each in (turn, queued))
    yield from (first, last)
    yield from (np.maximum(each, last) for each in (turn, queued))
    yield placed
    # A job that runs in a pilot pays no overhead, since the pilot has paid it.
    overheads = np.array([0.0 if results.pilots else each.start_overhead for each in results.grid.compute.values()])
    yield np.minimum(placed + overheads[elements], computing)
    yield computing
    yield attempts.numbers("finish")[done]


def _saved_work(
    results: RunData, reckoning: Reckoning, jobs: Positions, free: Floats, placed: Floats
) -> tuple[Floats, Floats]:
    """Return when the work that each job resumed from began, and when it would have ended had it been in one piece."""
    savers, seconds = reckoning.credited
    if not len(savers):
        return free, free
    owners, began = rows_among(results, jobs, results.attempts)[savers], np.full(len(jobs), np.nan)
    np.fmin.at(began, owners, results.attempts.numbers("start")[savers])
    saved = np.bincount(owners, seconds, len(jobs))
    ended = np.minimum(np.fmax(free, began) + saved, np.maximum(free, placed))
    return np.maximum(ended - saved, free), ended


def computing_from(attempts: Table[Any], start: Floats, finish: Floats) -> Floats:
    """Return when each attempt began to compute, had it not paused. A time-shared one computes from its start."""
    unbroken = finish - attempts.numbers("computing")
    paused = attempts.categories("workers").mapped(bool, bool) & (unbroken - start > 1e-9 + 8 * np.spacing(finish))
    return np.where(paused, unbroken, np.fmin(start, finish))


def _inputs_born(results: RunData, done: Positions) -> Floats:
    """Return when each job learnt that its inputs exist, or NaN if they all did when it first asked."""
    if not results.file_waits:
        return np.full(len(done), np.nan)
    written: dict[str, float] = {}
    for file, event, time in results.files.zipped("file", "event", "time"):
        if event == "written":
            written.setdefault(file, time)
    newest: dict[str, float] = defaultdict(float)
    for job, file in results.requests.zipped("job", "file"):
        newest[job] = max(newest[job], written.get(file, 0.0))
    waited = {job: finish for job, start, finish in results.file_waits if start < newest[job] <= finish}
    return np.array([waited.get(job, np.nan) for job in results.attempts.cells_at("job", done)])


def _before_cores(results: RunData, jobs: Positions, done: Positions, placed: Floats) -> list[Floats]:
    """Return six times for each job, with NaN where it has no such time.

    They are when its parents were first done, its earlier attempts were over, its parents were last done and it was
    last planned, and when the data that came before it had cores began and ceased to move.
    """
    ready, retried, again, planned, first, last = times = [np.full(len(done), np.nan) for _ in range(6)]
    attempts, losses, transfers = results.attempts, results.losses, results.transfers

    def note(latest: Floats, rows: Positions, moments: Floats, limits: Floats = placed) -> None:
        counts = not_after(moments, take(limits, rows))
        np.fmax.at(latest, rows[counts], moments[counts])

    owners, finish = rows_among(results, jobs, attempts), attempts.numbers("finish")
    others = (~attempts.categories("status").among("done") & (owners >= 0)).nonzero()[0]
    note(retried, owners[others], finish[others])
    if edges := results.edges:
        first_placed = placed.copy()
        np.minimum.at(first_placed, owners[others], attempts.numbers("placed")[others])
        names = results.jobs.column("job")
        ended = attempts.categories("status").among("done", "discarded").nonzero()[0]
        index = Index(rows_in_jobs(results.tables, attempts)[ended], ended)
        which, parents = index.pairs(positions_in(names, edges.values("parent")))
        children = positions_in([names[job] for job in jobs.tolist()], edges.values("child"))[which]
        note(ready, children, finish[parents], first_placed)
        note(again, children, finish[parents])
    rows = rows_among(results, jobs, losses)
    is_earlier = losses.numbers("attempt") < take(attempts.numbers("attempt")[done], rows)
    note(retried, rows[is_earlier], losses.numbers("time")[is_earlier])
    note(planned, rows_among(results, jobs, results.plans), results.plans.numbers("time"))
    is_early = transfers.categories("purpose").among("edge") | np.fromiter(map(bool, transfers.values("flow")), bool)
    if is_early.any():
        rows, start, finish = (
            rows_among(results, jobs, transfers),
            transfers.numbers("start"),
            transfers.numbers("finish"),
        )
        since = take(np.nan_to_num(np.fmax(retried, planned)), rows)
        is_early &= (since <= start) & (start < finish) & not_after(finish, take(placed, rows))
        np.fmin.at(first, rows[is_early], start[is_early])
        np.fmax.at(last, rows[is_early], finish[is_early])
    return times
