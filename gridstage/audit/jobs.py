"""Rules `ends-once` and `submission`: each job ends once, as it was submitted and not before."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from actors.records import AttemptRow
from director import not_after
from gridstage.audit.evidence import Evidence, Violation
from gridstage.results.derived import JobRow
from tokens import Job


def check(evidence: Evidence) -> Iterator[Violation]:
    endings, tries = (
        Counter(evidence.jobs.column("job")),
        Counter(each.job for each in evidence.attempts if each.status == "done"),
    )
    for name, job in evidence.demands.items():
        if endings[name] != 1:
            yield Violation("ends-once", job.submit, (name,), f"it ends {endings[name]} times")
    for row in evidence.jobs:
        yield from _check_ending(row, evidence.demands[row.job], evidence.finished.get(row.job), tries[row.job])
        # Even without failures, another task may have failed, an input been deleted or its workers been retired.
        is_cut_short = row.status == "failed"
        if (
            not evidence.can_fail
            and not is_cut_short
            and not row.attempts == tries[row.job] == len(evidence.tries.get(row.job, ()))
        ):
            yield Violation("ends-once", row.returned, (row.job,), "it has several attempts, though nothing can fail")
    for attempt in evidence.attempts:
        yield from _check_attempt(attempt, evidence.demands[attempt.job], evidence.grid.compute[attempt.element].site)
    for transfer in evidence.transfers:
        if not not_after(evidence.demands[transfer.job].submit if transfer.job else 0.0, transfer.start):
            yield Violation(
                "submission", transfer.start, (transfer.job, transfer.file), "it is sent before it is asked for"
            )


def _check_ending(row: JobRow, job: Job, attempt: AttemptRow | None, tries: int) -> Iterator[Violation]:
    deadline = None if job.deadline is None else job.submit + job.deadline
    if (row.submit, row.cores, row.deadline, row.user) != (job.submit, job.cores, deadline, job.user):
        detail = (
            f"it was submitted with submit {job.submit}, cores {job.cores}, deadline {deadline} and user {job.user}"
        )
        yield Violation("submission", row.submit, (row.job,), detail)
    if row.start is not None and not not_after(job.submit, row.start):
        yield Violation("submission", row.start, (row.job,), f"it starts before its submission at {job.submit} s")
    if tries != (row.status == "done") or tries > row.attempts:
        detail = f"it is {row.status} with attempts {row.attempts}, but attempts.csv has it finish {tries} times"
        yield Violation("ends-once", row.returned, (row.job,), detail)
    elif attempt is not None and (row.site, row.start, row.finish) != (attempt.site, attempt.start, attempt.finish):
        detail = (
            f"its attempt ran at {attempt.site} from {attempt.start} to {attempt.finish} s, unlike its row in jobs.csv"
        )
        yield Violation("ends-once", row.finish, (row.job,), detail)
    if not not_after(row.submit if row.finish is None else row.finish, row.returned):
        yield Violation("ends-once", row.returned, (row.job,), "it is returned before it has ended")


def _check_attempt(attempt: AttemptRow, job: Job, site: str) -> Iterator[Violation]:
    start = attempt.placed if attempt.start is None else attempt.start
    if not job.submit <= attempt.arrived <= attempt.placed <= start <= attempt.finish:
        times = job.submit, attempt.arrived, attempt.placed, start, attempt.finish
        for step, (earlier, later) in enumerate(pairwise(times)):
            if not not_after(earlier, later):
                detail = f"its {_STEPS[step + 1]} is before its {_STEPS[step]} at {earlier} s"
                yield Violation("submission", later, (attempt.job, attempt.element), detail)
    if (
        site != attempt.site
        or job.site not in (None, site)
        or (job.sites and site not in job.sites)
        or (job.site_runtimes and site not in dict(job.site_runtimes))
    ):
        yield Violation(
            "submission", attempt.arrived, (attempt.job, attempt.element), f"it cannot have run at {attempt.site}"
        )


_STEPS = ("submission", "arrival", "taking of cores", "start", "finish")
