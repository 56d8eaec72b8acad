"""Tells of a job's waits for files that did not exist yet, for tape and for transfer queues."""

from collections.abc import Iterator
from typing import Any

from director import not_after
from gridstage.explaining.moments import Moment, Stage, first_few, in_seconds
from gridstage.explaining.work import transfers_for
from gridstage.results.formatting import counted
from gridstage.results.run import RunData


def data_moments(results: RunData, job: Any) -> Iterator[Moment]:
    """Yield the moments at which a job waited for data in those ways. `job` is its row of the table `jobs`."""
    files = {file for name, file in results.requests.zipped("job", "file") if name == job.job}
    yield from _waits_for_files(results, job.job, files)
    moves = list(transfers_for(results, job.job))
    for recall in (row for row in results.tape if row.action == "recall" and row.file in files):
        if any(
            row.file == recall.file and job.submit <= recall.finish and not_after(recall.finish, row.finish)
            for row in moves
        ):
            yield _recall(recall)
    setup = results.grid.rules.transfers.setup
    for row in (row for row in results.transfer_queue if not not_after(row.admitted, max(row.requested, job.submit))):
        is_joined = any(
            (each.file, each.destination, each.job) == (row.file, row.destination, row.job)
            and not_after(row.admitted + setup, each.start)
            for each in moves
        )
        if row.job == job.job or is_joined:
            yield _queued(results, row)


def _waits_for_files(results: RunData, job: str, files: set[str]) -> Iterator[Moment]:
    """Yield the moments of a job's waits for files that had yet to be written.

    A wait is recorded for any question to the catalog, so it counts only if a file was not there when it began.
    """
    for wait in (row for row in results.file_waits if row.job == job):
        own = [row for row in results.files if row.file in files]
        there = {row.file for row in own if row.event in ("master", "written") and row.time <= wait.start}
        if not (missing := sorted(files - there)):
            continue
        yield Moment(wait.start, Stage.PARENTS, f"It had to wait for {first_few(missing)}, which did not exist yet.")
        written = [row for row in own if row.event == "written" and row.file in missing and row.time <= wait.finish]
        if len({row.file for row in written}) == len(missing):
            last = max(written, key=lambda row: row.time)
            how = f"was written to {last.element}" + f" by {last.job}" * bool(last.job)
            yield Moment(
                last.time, Stage.PARENTS, f"{last.file} {how}, after a wait of {in_seconds(last.time - wait.start)}."
            )


def _recall(row: Any) -> Moment:
    steps = {
        "waiting for a drive": row.taken - row.requested,
        f"{'mounting and ' * bool(row.mounts)}seeking": row.start - row.taken,
        "reading": row.finish - row.start,
    }
    spent = ", ".join(f"{step} {in_seconds(time)}" for step, time in steps.items() if time > 0)
    sentence = f"{row.file} was recalled from cartridge {row.cartridge} of {row.library}"
    sentence += f", {in_seconds(row.finish - row.requested)} after it was asked for."
    return Moment(row.finish, Stage.DATA, sentence, (f"That time went on: {spent}.",))


def _queued(results: RunData, row: Any) -> Moment:
    """Return the moment at which a file left a transfer queue, from its row of the table `transfer_queue`."""
    ahead = sum(
        (each.source, each.destination) == (row.source, row.destination)
        and row.requested < each.admitted < row.admitted
        for each in results.transfer_queue
    )
    sentence = f"{row.file} left the transfer queue from {row.source} to {row.destination}"
    limit = f"Only {counted(results.grid.rules.transfers.active or 0, 'transfer')} may be active there at once."
    others = f" {counted(ahead, 'other')} left the queue meanwhile." * bool(ahead)
    return Moment(
        row.admitted,
        Stage.DATA,
        f"{sentence}, after waiting {in_seconds(row.admitted - row.requested)}.",
        (limit + others,),
    )
