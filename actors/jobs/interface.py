"""The UserInterface."""

from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from typing import Any

from actors.jobs.tracker import JobKeeper
from actors.platform.grid import Grid
from actors.plugin.registry import register
from actors.records import ExtraJobRow, JobRow
from director import LATE, handles
from tokens import DataFile, Job, JobEnded, SubmitJob, Token

# New jobs meet the grid after all else that happens at their instant, such as another job's finish.
SUBMISSION = 2 * LATE


@dataclass(frozen=True, slots=True)
class JobsDue(Token):
    pass


_JOBS_DUE = JobsDue()


def job_row(grid: Grid, job: Job, ended: JobEnded, attempts: int, returned: float) -> JobRow:
    site = None if ended.element is None else grid.compute[ended.element].site
    deadline = None if job.deadline is None else job.submit + job.deadline
    times = job.submit, ended.start, ended.finish, deadline
    return JobRow(job.name, ended.status, ended.reason, site, job.cores, *times, attempts, job.user, returned)


def require_sound(job: Job, grid: Grid) -> None:
    """Of one that no scenario has validated."""
    if not isinstance(job, Job):
        raise ValueError(f"expected a tokens.Job, but got {job!r}")
    times = [job.length, job.runtime, job.estimate, job.deadline, *(time for _, time in job.site_runtimes)]
    figures = [each or 0 for each in (*times, job.memory, job.output, job.cores - 1)]
    sites = {job.site, job.origin, *(site for site, _ in job.site_runtimes)} - {None}
    known = {file for file in job.inputs if isinstance(file, DataFile) and grid.files.get(file.name) == file}
    for sound, wanted in (
        ((job.length is not None) + (job.runtime is not None) + bool(job.site_runtimes) == 1, "a length or a runtime"),
        (
            all(isinstance(each, Real) and 0 <= float(each) < inf for each in figures),
            "figures in range, as plain numbers",
        ),
        (sites <= set(grid.sites) and job.user in (None, *grid.users), "sites and a user that exist"),
        (len(known) == len(job.inputs), "distinct inputs from grid.files"),
    ):
        if not sound:
            raise ValueError(f"job {job.name} needs {wanted}")


@register
class UserInterface(JobKeeper):
    """Submits each job of the grid, of its site or of its user at its time, keeps it, and records how it ended."""

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._jobs = self.grid.jobs_of(self.grid.scope_of(self.address))
        self._submitted = 0
        self._unsubmitted = f"jobs yet to be submitted by {self.address}"

    def on_start(self) -> None:
        self.hold(self._unsubmitted)
        self._await_next()

    @handles(JobsDue)
    def on_jobs_due(self, _: JobsDue) -> None:
        jobs = self._jobs
        while self._submitted < len(jobs) and jobs[self._submitted].submit <= self.now:
            self._submit(jobs[self._submitted])
            self._submitted += 1
        self._await_next()

    @handles(SubmitJob)
    def on_submit(self, submission: SubmitJob) -> None:
        """A job from outside the workload: posted from Python, or sent by a plug-in."""
        job = submission.job
        require_sound(job, self.grid)
        job = replace(job, submit=self.now, cores=int(job.cores), memory=round(job.memory), output=round(job.output))
        runtime = min((time for _, time in job.site_runtimes), default=job.runtime)
        length, runtime, deadline = (
            None if each is None else float(each) for each in (job.length, runtime, job.deadline)
        )
        row = ExtraJobRow(job.name, job.submit, job.cores, job.memory, length, runtime, job.output, deadline, job.user)
        self.record("extra_jobs", row)
        self._submit(job)

    def conclude(self, job: Job, ended: JobEnded, attempts: int) -> None:
        self.release(f"job {job.name}")
        self.record("jobs", job_row(self.grid, job, ended, attempts, self.now))

    def _await_next(self) -> None:
        if self._submitted < len(self._jobs):
            self.set_timer(_JOBS_DUE, at=self._jobs[self._submitted].submit, priority=SUBMISSION)
        else:
            self.release(self._unsubmitted)

    def _submit(self, job: Job) -> None:
        self.hold(f"job {job.name}")
        origin = job.origin or (self.site if job.user is None else self.grid.home_of(job))
        self.keep(job, self.grid.topology.between(origin, self.site).latency)
