"""How each job that is done spent the time from its submission to its finish."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from director import not_after
from gridstage.pages.series import Floats, Positions, numbers, positions_in
from gridstage.results.run import RunData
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
# A task may wait again for parents that must be run again. Reserved transfers and a task's edges bring data before
# the job has cores, and so cut the wait for those in two.
STRETCHES = (*PHASES[:3], PHASES[1], *PHASES[3:6], "staging", *PHASES[3:])


@dataclass(frozen=True)
class Phases:
    """A row for each job that is done, in order of submission. Stretch `i` lasts from `bounds[:, i]` to the next."""

    jobs: Positions
    """In the table of jobs."""
    sites: Positions
    elements: Positions
    """Among the compute elements."""
    bounds: Floats
    pauses: bool
    """Whether a job paused for a later input. Records say for how long but not when, so pauses are put first."""

    @classmethod
    def of(cls, results: RunData) -> "Phases":
        attempts = results.attempts
        owners = positions_in(results.jobs.column("job"), attempts.column("job"))
        done = (positions_in(["done"], attempts.column("status")) == 0).nonzero()[0]
        done = done[np.argsort(owners[done], kind="stable")]
        times = [numbers(attempts, name) for name in ("arrived", "placed", "start", "finish")]
        arrived, placed, start, finish, computing = np.array([*times, computing_from(attempts, *times[2:])])[:, done]
        submit = numbers(results.jobs, "submit")[owners[done]]
        ready, retried, again, planned, first, last = _before_cores(results, done, placed)
        born = np.fmax(submit, _inputs_born(results, done))
        ready = np.fmax(born, ready)
        retried = np.fmax(ready, retried)
        again = np.fmax(retried, again)
        # A planned task joins its element's queue only when the tasks planned before it there have made way.
        queued = np.fmax(again, arrived)
        turn = (
            queued
            if results.reservations
            else np.fmin(queued, np.where(np.isnan(planned), queued, np.fmax(again, planned)))
        )
        first, last = (np.clip(np.where(np.isnan(each), placed, each), again, placed) for each in (first, last))
        early = (
            np.minimum(turn, first),
            np.minimum(queued, first),
            first,
            last,
            np.maximum(turn, last),
            np.maximum(queued, last),
        )
        elements = positions_in(list(results.grid.compute), attempts.column("element"))[done]
        # A job that runs in a pilot pays no overhead, since the pilot has paid it.
        overheads = np.array([0.0 if results.pilots else each.start_overhead for each in results.grid.compute.values()])
        prepared = np.minimum(placed + overheads[elements], computing)
        bounds = np.column_stack([submit, born, ready, retried, again, *early, placed, prepared, computing, finish])
        sites = positions_in(results.grid.sites, attempts.column("site"))[done]
        pauses = bool((computing > start).any())
        return cls(owners[done], sites, elements, np.maximum.accumulate(bounds, axis=1), pauses)

    def stretches(self, phase: str) -> list[tuple[Floats, Floats]]:
        return [(self.bounds[:, i], self.bounds[:, i + 1]) for i, name in enumerate(STRETCHES) if name == phase]

    def seconds(self, phase: str) -> Floats:
        total: Floats = np.sum([end - start for start, end in self.stretches(phase)], axis=0)
        return total


def computing_from(attempts: Table[Any], start: Floats, finish: Floats) -> Floats:
    """When each attempt began to compute, had it not paused. A time-shared one computes from its start."""
    unbroken = finish - numbers(attempts, "computing")
    paused = np.array(attempts.column("workers"), dtype=bool) & (unbroken - start > 1e-9 + 8 * np.spacing(finish))
    return np.where(paused, unbroken, np.fmin(start, finish))


def _inputs_born(results: RunData, done: Positions) -> Floats:
    """Give when each job learnt that its inputs exist, or NaN if they all did when it first asked."""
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
    jobs = results.attempts.column("job")
    return np.array([waited.get(jobs[index], np.nan) for index in done.tolist()])


def _before_cores(results: RunData, done: Positions, placed: Floats) -> Floats:
    """For each: when its parents were first done, its earlier attempts were over, its parents were last done and it
    was last planned; and when its early data began and ceased to move. NaN where there is no such time.
    """
    times = np.full((6, len(done)), np.nan)
    ready, retried, again, planned, first, last = times
    early = [row for row in results.transfers if row.purpose == "edge" or row.flow]
    if not (early or results.losses or results.graphs or len(done) < len(results.attempts)):
        return times
    own = [results.attempts[index] for index in done.tolist()]
    position = {attempt.job: index for index, attempt in enumerate(own)}

    def note(latest: Floats, job: str, time: float, limits: Floats = placed) -> None:
        if job in position and not_after(time, limits[position[job]]):
            latest[position[job]] = np.fmax(latest[position[job]], time)

    finishes: dict[str, list[float]] = defaultdict(list)
    first_placed = placed.copy()
    for attempt in results.attempts:
        if results.graphs and attempt.status in ("done", "discarded"):
            finishes[attempt.job].append(attempt.finish)
        if attempt.status != "done" and (at := position.get(attempt.job)) is not None:
            note(retried, attempt.job, attempt.finish)
            first_placed[at] = min(first_placed[at], attempt.placed)
    for workflow in results.graphs:
        for edge in workflow.edges:
            for time in () if edge.parent is None else finishes[workflow.tasks[edge.parent].name]:
                note(ready, workflow.tasks[edge.child].name, time, first_placed)
                note(again, workflow.tasks[edge.child].name, time)
    for loss in results.losses:
        if loss.job in position and loss.attempt < own[position[loss.job]].attempt:
            note(retried, loss.job, loss.time)
    for plan in results.plans:
        note(planned, plan.job, plan.time)
    since = np.nan_to_num(np.fmax(retried, planned))
    for row in early:
        index = position.get(row.job)
        if index is not None and since[index] <= row.start < row.finish and not_after(row.finish, placed[index]):
            first[index], last[index] = np.fmin(first[index], row.start), np.fmax(last[index], row.finish)
    return times
