"""Tells of a job's plans, waits, transfers and computing, as the records show them."""

from collections.abc import Container, Iterator
from operator import attrgetter
from typing import Any

from director import not_after, tolerance
from gridstage.explaining.moments import Moment, Stage, arrival, first_few, in_seconds
from gridstage.results.formatting import counted, percent, size
from gridstage.results.run import RunData

_FOUND = {
    "master": "With a master at the site",
    "hit": "In the site's cache",
    "joined": "Already on the way for another",
    "miss": "Fetched for it",
}
_FATES = {
    "aborted": "broke off",
    "error": "met a transfer error",
    "paused": "made way for a more urgent one",
    "unfinished": "was left unfinished",
}
_UNCOUNTED = {
    "killed": "It was killed at its wall time on {element}, after {computed} of computing.",
    "lost": "It was thrown off {element} after {computed} of computing{saved}.",
    "requeued": "It gave its cores at {element} back after {computed} of computing, since an input was out of reach.",
    "discarded": "It finished at {element} after {computed} of computing, but this result is not the one that counted.",
    "unfinished": "It was still at {element} when the run ended, after {computed} of computing.",
}


def work_moments(results: RunData, job: Any, inputs: int) -> Iterator[Moment]:
    """Yield those moments for one job. `job` is its row of the table `jobs`, and `inputs` how many it has."""
    attempts = [row for row in results.attempts if row.job == job.job]
    siblings: set[str] = set()
    for workflow in results.graphs:
        for task in (task for task, each in enumerate(workflow.tasks) if each.name == job.job):
            siblings = {each.name for each in workflow.tasks}
            parents = [workflow.tasks[edge.parent].name for edge in workflow.into[task] if edge.parent is not None]
            yield from _as_task(results, job, parents)
    booked = [row for row in results.reservations if row.job == job.job]
    bookings = {row.booking for row in booked}
    for row in results.cancellations:
        if row.booking in bookings and (job.finish is None or row.time < job.finish):
            yield Moment(row.time, Stage.DECISION, f"{row.owner} took back what it had reserved for it.")
    yield from map(_transfer, transfers_for(results, job.job))
    for attempt in attempts:
        if siblings and not booked:
            yield _turn(results, attempt, siblings)
        else:
            yield arrival(attempt.arrived, attempt.attempt, attempt.element)
        yield _cores(results, attempt, bool(booked))
        yield from _computing(attempt, inputs > 1 and results.grid.rules.start == "first-input")


def transfers_for(results: RunData, job: str) -> Iterator[Any]:
    """Yield the rows of the transfers that a job caused, and of others' transfers of inputs that it waited for.

    The latter get the purpose `joined`.
    """
    joined = {(row.file, row.element) for row in results.inputs if row.job == job and row.found == "joined"}
    final = next((row for row in results.attempts if row.job == job and row.status == "done"), None)
    for row in results.transfers:
        if row.job == job:
            yield row
        elif final and (row.file, row.to_element) in joined and final.arrived <= row.finish <= final.finish:
            yield row._replace(purpose="joined")


def _as_task(results: RunData, job: Any, parents: list[str]) -> Iterator[Moment]:
    """Yield the moments at which a task was planned, and at which its last parent finished."""
    planner = results.grid.rules.planner.policy.name
    for plan in (row for row in results.plans if row.job == job.job):
        where = f"on {plan.element} from {in_seconds(plan.start)} to {in_seconds(plan.finish)}"
        yield Moment(plan.time, Stage.DECISION, f"The planner {planner} put it{' anew' * (plan.round > 0)} {where}.")
    wanted = set(parents)
    if undone := [row.job for row in results.jobs if row.job in wanted and row.status != "done"]:
        yield Moment(job.returned, Stage.PARENTS, f"Of its parents, these were not done: {first_few(undone)}.")
        return
    # A parent may run again for another child, so what counts is the last to finish before each of its own attempts.
    runs = [row for row in results.attempts if row.job in wanted and row.status in ("done", "discarded")]
    needed = [row.placed for row in results.attempts if row.job == job.job] or [job.returned]
    which = "Its parent" if len(wanted) == 1 else f"The last of its {len(wanted):,} parents"
    lasts = (
        max((row for row in runs if not_after(row.finish, time)), key=attrgetter("finish"), default=None)
        for time in needed
    )
    for last in filter(None, dict.fromkeys(lasts)):
        yield Moment(last.finish, Stage.PARENTS, f"{which}, {last.job}, finished at {last.site}.")


def _turn(results: RunData, attempt: Any, siblings: Container[str]) -> Moment:
    """Return the moment at which a task was free to take cores. `siblings` are the tasks of its workflow."""
    before = [
        row.job
        for row in results.attempts
        if row.job in siblings and row.element == attempt.element and row.job != attempt.job
        if abs(row.finish - attempt.arrived) <= 2 * tolerance(attempt.arrived)
    ]
    details = (f"{first_few(before)}, of the same workflow, had just finished there.",) * bool(before)
    return Moment(attempt.arrived, Stage.QUEUE, f"It was free to take cores at {attempt.element}.", details)


def _transfer(row: Any) -> Moment:
    """Return the moment at which a transfer arrived or broke off."""
    what = {"output": "its output", "edge": f"the edge {row.file}", "write": f"its output {row.file}"}.get(
        row.purpose, row.file
    )
    way = f"from {row.from_element or row.source} to {row.to_element or row.destination}"
    way += " on a reserved path" if row.flow else ""
    way += f", fetched for {row.job or 'replication or a rule'}" if row.purpose == "joined" else ""
    way += " as a stream" * (row.purpose == "stream")
    if row.status == "done":
        stage = Stage.OUTPUT if row.purpose in ("output", "write") else Stage.DATA
        return Moment(
            row.finish, stage, f"{size(row.bytes)} of {what} came {way}, in {in_seconds(row.finish - row.start)}."
        )
    fate = f"{_FATES[row.status]} after {size(row.bytes)}"
    return Moment(row.finish, Stage.DAMAGE, f"The transfer of {what} {way}, begun at {in_seconds(row.start)}, {fate}.")


def _cores(results: RunData, attempt: Any, is_booked: bool) -> Moment:
    """Return the moment at which an attempt got its cores, with who had held them and how it found its inputs."""
    element, waited = results.grid.compute[attempt.element], not not_after(attempt.placed, attempt.arrived)
    wait = f"after waiting {in_seconds(attempt.placed - attempt.arrived)}" if waited else "at once"
    others = [row for row in results.attempts if row.element == attempt.element and row.job != attempt.job]
    details = []
    if element.time_shared:
        sharing = {row.job for row in others if row.placed < attempt.finish and row.finish > attempt.placed}
        sentence = f"It began to share the {counted(element.cores, 'core')} of {element.address}."
        details.append(f"Also there while it ran: {first_few(sorted(sharing)) or 'no other job'}.")
    elif is_booked:
        sentence = f"Its reservation of {counted(attempt.cores, 'core')} at {element.address} began {wait}."
    else:
        sentence = f"It got {counted(attempt.cores, 'core')} of {element.address} {wait}."
    if waited and not is_booked:
        held = sum(
            row.cores for row in others if not_after(row.placed, attempt.arrived) and attempt.arrived < row.finish
        )
        details.append(f"When it began to wait, other jobs held {held:,} of {counted(element.cores, 'core')}.")
        if ahead := [
            row.job for row in others if not not_after(row.placed, attempt.arrived) and row.placed < attempt.placed
        ]:
            details.append(f"While it waited, cores went to {first_few(ahead)}.")
        if left := [row.job for row in others if abs(row.finish - attempt.placed) <= tolerance(attempt.placed)]:
            details.append(f"Cores had just been freed by {first_few(left)}.")
    inputs = [row for row in results.inputs if row.job == attempt.job and row.attempt == attempt.attempt]
    for found, words in _FOUND.items() if attempt.status == "done" else ():
        if files := first_few(row.file for row in inputs if row.found == found):
            details.append(f"{words}: {files}.")
    return Moment(attempt.placed, Stage.CORES, sentence, tuple(details))


def _computing(attempt: Any, may_pause: bool) -> Iterator[Moment]:
    """Yield the moments at which an attempt began to compute and at which it ended."""
    if attempt.start is not None:
        idle = attempt.start - attempt.placed
        cause = "for input" if not_after(idle, attempt.data_wait) else "for the site's overhead and any input"
        waited = "" if not_after(attempt.start, attempt.placed) else f" after waiting {in_seconds(idle)} {cause}"
        resumed = f", from a checkpoint at {percent(attempt.resumed)} of its work" if attempt.resumed else ""
        yield Moment(attempt.start, Stage.START, f"It began to compute{waited}{resumed}.")
    computed = in_seconds(attempt.computing)
    if attempt.status != "done":
        saved = f", with {percent(attempt.saved)} of its work checkpointed" if attempt.saved else ""
        sentence = _UNCOUNTED[attempt.status].format(element=attempt.element, computed=computed, saved=saved)
        yield Moment(attempt.finish, Stage.DAMAGE if attempt.status in ("lost", "requeued") else Stage.FINISH, sentence)
        return
    more = attempt.finish - attempt.start - attempt.computing
    causes = ["sharing cores"] * (not attempt.workers) + ["pauses for later inputs"] * may_pause
    extra = (
        f"; {' or '.join(causes)} added {in_seconds(more)}" if causes and more > 2 * tolerance(attempt.finish) else ""
    )
    yield Moment(attempt.finish, Stage.FINISH, f"It finished after {computed} of computing{extra}.")
