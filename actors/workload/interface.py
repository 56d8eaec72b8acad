"""The UserInterface."""

from dataclasses import dataclass, replace
from math import inf
from typing import Any

from actors.grid import GridActor
from actors.records import ExtraJobRow, JobRow
from actors.registry import register
from actors.settings import Peer
from director import LATE, handles
from tokens import Job, JobEnded, SubmitJob, Token

_UNSUBMITTED = "jobs yet to be submitted"
# New jobs meet the grid after all else that happens at their instant, such as another job's finish.
_SUBMISSION = 2 * LATE


@dataclass(frozen=True, slots=True)
class JobsDue(Token):
    pass


@register
class UserInterface(GridActor):
    """Submits each job of the workload at its time, and records how it ended."""

    class Settings(GridActor.Settings):
        broker: Peer = "broker"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._submitted = 0

    def on_start(self) -> None:
        self.hold(_UNSUBMITTED)
        self._await_next()

    @handles(JobsDue)
    def on_jobs_due(self, _: JobsDue) -> None:
        jobs = self.grid.jobs
        while self._submitted < len(jobs) and jobs[self._submitted].submit <= self.now:
            self._submit(jobs[self._submitted])
            self._submitted += 1
        self._await_next()

    @handles(SubmitJob)
    def on_submit(self, submission: SubmitJob) -> None:
        """A job from outside the workload: posted from Python, or sent by a plug-in."""
        job = replace(submission.job, submit=self.now)
        self._require_sound(job)
        runtime = min((time for _, time in job.site_runtimes), default=job.runtime)
        row = ExtraJobRow(job.name, job.submit, job.cores, job.memory, job.length, runtime, job.output, job.deadline)
        self.record("extra_jobs", row)
        self._submit(job)

    @handles(JobEnded)
    def on_job_ended(self, ended: JobEnded) -> None:
        job = ended.job
        self.release(f"job {job.name}")
        row = JobRow(
            job=job.name,
            status=ended.status,
            reason=ended.reason,
            site=None if ended.element is None else self.grid.compute[ended.element].site,
            cores=job.cores,
            submit=job.submit,
            start=ended.start,
            finish=ended.finish,
            deadline=None if job.deadline is None else job.submit + job.deadline,
            attempts=ended.attempts,
            user=job.user,
            returned=self.now,
        )
        self.record("jobs", row)

    def _require_sound(self, job: Job) -> None:
        grid = self.grid
        times = [job.length, job.runtime, job.estimate, job.deadline, *(time for _, time in job.site_runtimes)]
        sites = {job.site, job.origin, *(site for site, _ in job.site_runtimes)} - {None}
        for sound, wanted in (
            (
                (job.length is not None) + (job.runtime is not None) + bool(job.site_runtimes) == 1,
                "a length or a runtime",
            ),
            (
                job.cores >= 1 and all(0 <= (each or 0) < inf for each in (*times, job.memory, job.output)),
                "figures in range",
            ),
            (sites <= set(grid.sites) and job.user in (None, *grid.users), "sites and a user that exist"),
            (
                len({*job.inputs} & {grid.files.get(file.name) for file in job.inputs}) == len(job.inputs),
                "distinct inputs from grid.files",
            ),
        ):
            if not sound:
                raise ValueError(f"job {job.name} needs {wanted}")

    def _await_next(self) -> None:
        if self._submitted < len(self.grid.jobs):
            self.set_timer(JobsDue(), at=self.grid.jobs[self._submitted].submit, priority=_SUBMISSION)
        else:
            self.release(_UNSUBMITTED)

    def _submit(self, job: Job) -> None:
        self.hold(f"job {job.name}")
        origin = job.origin or (self.site if job.user is None else self.grid.home_of(job))
        self.send(self.settings.broker, SubmitJob(job), delay=self.grid.topology.between(origin, self.site).latency)
