"""Rules `ends-once` and `submission`: each job ends once, as it was submitted and not before."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from gridstage.audit.evidence import Evidence, Violation, offenders
from gridstage.results.arrays import Mask, differ, not_after, take
from gridstage.results.formatting import counted
from gridstage.results.joins import combined
from gridstage.results.submitted import ENCODED_COLUMNS

_STEPS = ("submission", "arrival", "taking of cores", "start", "finish")


def check(evidence: Evidence) -> Iterator[Violation]:
    yield from _check_as_submitted(evidence)
    yield from _check_endings(evidence)
    yield from _check_attempts(evidence)
    transfers = evidence.transfers
    is_early = ~not_after(np.nan_to_num(evidence.asked("submit", transfers)), transfers.numbers("start"))
    for (row,) in offenders(transfers, is_early):
        yield Violation("submission", row.start, (row.job, row.file), "it is sent before it is asked for")


def _check_as_submitted(evidence: Evidence) -> Iterator[Violation]:
    jobs, submissions, own = evidence.jobs, evidence.submissions, evidence.job_of(evidence.jobs)
    submit, users = evidence.asked("submit", jobs), submissions.categories("user")
    is_changed = (jobs.numbers("submit") != submit) | (jobs.numbers("cores") != evidence.asked("cores", jobs))
    is_changed |= differ(jobs.numbers("deadline"), submit + evidence.asked("deadline", jobs))
    is_changed |= jobs.categories("user").positions_in(users.values) != users.codes[own]
    for (row,), job in zip(offenders(jobs, is_changed), submissions.rows_at(own[is_changed]), strict=True):
        deadline = None if job.deadline is None else job.submit + job.deadline
        detail = f"submit {job.submit}, cores {job.cores}, deadline {deadline} and user {job.user}"
        yield Violation("submission", row.submit, (row.job,), f"it was submitted with {detail}")
    for row, time in offenders(jobs, ~not_after(submit, np.fmin(jobs.numbers("start"), submit)), submit):
        yield Violation("submission", row.start, (row.job,), f"it starts before its submission at {time} s")


def _check_endings(evidence: Evidence) -> Iterator[Violation]:
    """Check that each job ends once, and that its row agrees with its attempts."""
    jobs, attempts, number = evidence.jobs, evidence.attempts, len(evidence.submissions)
    own, status = evidence.job_of(jobs), jobs.categories("status")
    endings = np.bincount(own, minlength=number)
    for job, times in offenders(evidence.submissions, endings != 1, endings):
        yield Violation("ends-once", job.submit, (job.job,), f"it ends {counted(times, 'time')}")
    owners, stated = evidence.job_of(attempts), jobs.numbers("attempts")
    finishes = np.bincount(owners[attempts.categories("status").among("done")], minlength=number)[own]
    is_miscounted = (finishes != status.among("done")) | (finishes > stated)
    for row, times in offenders(jobs, is_miscounted, finishes):
        detail = (
            f"it is {row.status} with attempts {row.attempts}, but attempts.csv has it finish {counted(times, 'time')}"
        )
        yield Violation("ends-once", row.returned, (row.job,), detail)
    last = evidence.finished_attempts[own]
    is_unlike = evidence.site_of(jobs) != take(evidence.site_of(attempts), last, -1)
    for column in ("start", "finish"):
        is_unlike |= differ(jobs.numbers(column), take(attempts.numbers(column), last))
    is_unlike &= (last >= 0) & ~is_miscounted
    for (row,), attempt in zip(offenders(jobs, is_unlike), attempts.rows_at(last[is_unlike]), strict=True):
        ran = f"at {attempt.site} from {attempt.start} to {attempt.finish} s"
        yield Violation("ends-once", row.finish, (row.job,), f"its attempt ran {ran}, unlike its row in jobs.csv")
    ended = jobs.numbers("finish")
    ended = np.where(np.isnan(ended), jobs.numbers("submit"), ended)
    for (row,) in offenders(jobs, ~not_after(ended, jobs.numbers("returned"))):
        yield Violation("ends-once", row.returned, (row.job,), "it is returned before it has ended")
    if not evidence.can_fail:
        is_repeated = (stated != finishes) | (finishes != np.bincount(owners, minlength=number)[own])
        # Even without failures, another task may have failed, an input been deleted or its workers been retired.
        for (row,) in offenders(jobs, is_repeated & ~status.among("failed")):
            yield Violation("ends-once", row.returned, (row.job,), "it has several attempts, though nothing can fail")


def _check_attempts(evidence: Evidence) -> Iterator[Violation]:
    attempts = evidence.attempts
    arrived, placed, start, finish = map(attempts.numbers, ("arrived", "placed", "start", "finish"))
    times = evidence.asked("submit", attempts), arrived, placed, np.where(np.isnan(start), placed, start), finish
    for step, (earlier, later) in enumerate(pairwise(times)):
        for row, before, time in offenders(attempts, ~not_after(earlier, later), earlier, later):
            detail = f"its {_STEPS[step + 1]} is before its {_STEPS[step]} at {before} s"
            yield Violation("submission", time, (row.job, row.element), detail)
    for (row,) in offenders(attempts, ~_is_at_allowed_site(evidence)):
        yield Violation("submission", row.arrived, (row.job, row.element), f"it cannot have run at {row.site}")


def _is_at_allowed_site(evidence: Evidence) -> Mask:
    """Say for each attempt whether its site is its element's, and one that its job's own keys allow."""
    attempts, names, jobs = evidence.attempts, evidence.grid.sites, evidence.job_of(evidence.attempts)
    sites, pins = evidence.element_sites[evidence.element_of(attempts)], evidence.site_of(evidence.submissions)[jobs]
    is_allowed: Mask = (sites == evidence.site_of(attempts)) & ((pins < 0) | (pins == sites))
    for column in ("sites", "site_runtimes"):
        if any((lists := evidence.submissions.categories(column)).values):
            allowed = [ENCODED_COLUMNS[column](text) if text else () for text in lists.values]
            _, firsts, kinds = np.unique(combined(lists.codes[jobs], sites, len(names)), True, True)
            cases = ((allowed[lists.codes[jobs[row]]], names[sites[row]]) for row in firsts)
            is_allowed &= np.array([not own or site in own for own, site in cases], bool)[kinds]
    return is_allowed
