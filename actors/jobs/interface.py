"""The UserInterface."""

from math import inf
from numbers import Real
from typing import Any

from msgspec.structs import replace
from pydantic import Field

from actors.jobs.sources import submitted_from
from actors.jobs.tracker import JobTracker, TrackedJob
from actors.platform.grid import Platform
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.records import ExtraJobRow
from director import handles
from tokens import DataFile, Job, JobEnded, JobsDue, Receipt, SubmitJob, Tags


def require_sound(job: Job, grid: Platform) -> None:
    """Raise ValueError unless a job that comes from outside the scenario, and so was never validated, is valid."""
    if not isinstance(job, Job):
        raise ValueError(f"expected a tokens.Job, but got {job!r}")
    times = [
        job.length,
        job.runtime,
        job.estimate,
        job.deadline,
        job.walltime,
        job.cpu_load,
        *(time for _, time in job.site_runtimes),
    ]
    figures = [each or 0 for each in (*times, job.memory, job.output, job.cores - 1)]
    sites = {job.site, job.origin, *job.sites, *(site for site, _ in job.site_runtimes)} - {None}
    known = {file for file in job.inputs if isinstance(file, DataFile) and grid.files.get(file.name, file) == file}
    for sound, wanted in (
        ((job.length is not None) + (job.runtime is not None) + bool(job.site_runtimes) == 1, "a length or a runtime"),
        (
            all(isinstance(each, Real) and 0 <= float(each) < inf for each in figures),
            "figures in range, as plain numbers",
        ),
        (job.walltime != 0 and (job.cpu_load or 0) <= 1, "a walltime above 0, and a cpu_load from 0 to 1"),
        (sites <= set(grid.sites) and job.user in (None, *grid.users), "sites and a user that exist"),
        (all(isinstance(each, str | int | float) for each in job.tags.values()), "tags that are text or numbers"),
        (len(known) == len(job.inputs), "distinct inputs from grid.files, or files that are written later"),
        (not job.outputs, "no outputs; order a new file with CreateFile"),
        (
            job.access == "copy" or (grid.rules.data_scheduler is None and 0 < job.read <= 1),
            "an access that can be had",
        ),
    ):
        if not sound:
            raise ValueError(f"job {job.name} needs {wanted}")


@register
class UserInterface(JobTracker):
    """Hands users' jobs to the broker, tracks them, and records how they end.

    A model can have one for the whole grid, one for each site or one for each user.
    """

    class Settings(JobTracker.Settings):
        broker: Peer = Field("broker", description="It hands jobs to this broker.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._extra_names: set[str] = set()

    @handles(JobsDue)
    def on_jobs_due(self, due: JobsDue) -> None:
        for job in due.jobs:
            self.submit(self.track(job))

    @handles(SubmitJob)
    def on_submit(self, submission: SubmitJob) -> Receipt | None:
        """Take in a job from outside the workload, which was posted from Python or sent by a plug-in."""
        require_sound(submission.job, self.grid)
        if submission.job.name in self._extra_names:
            if self.defer() is None:
                raise ValueError(f"a job named {submission.job.name} has been submitted already")
            return self.receipt(
                submission, submission.job.name, refusal="a job of that name has been submitted already"
            )
        self._extra_names.add(submission.job.name)
        job = _with_plain_numbers(replace(submission.job, submit=self.now))
        runtime = min((time for _, time in job.site_runtimes), default=job.runtime)
        asked = job.cores, job.memory, job.length, runtime, job.output, job.deadline
        self.record("extra_jobs", ExtraJobRow(job.name, job.submit, *asked, job.user))
        self.book.open([job])
        origin = submitted_from(self.grid, self.address, job.origin, job.user)
        self.set_timer(JobsDue((job,)), delay=self.grid.topology.between(origin, self.site).latency)
        return self.receipt(submission, job.name)

    def conclude(self, tracked: TrackedJob, ended: JobEnded, returned: float) -> None:
        self.book.close(tracked.job, ended, tracked.dispatches, returned)


def _with_plain_numbers(job: Job) -> Job:
    """Return the job with plain Python numbers, and without anything that an earlier attempt has left in it.

    The job may be a renamed copy of one that is under way. It then starts afresh, outside any workflow.
    """
    times = {
        key: getattr(job, key) for key in ("length", "runtime", "estimate", "estimate_speed", "deadline", "walltime")
    }
    return replace(
        job,
        saved=0.0,
        task=None,
        is_retry=False,
        cores=int(job.cores),
        memory=round(job.memory),
        output=round(job.output),
        inputs=tuple(job.inputs),
        tags=Tags(job.tags),
        sites=tuple(job.sites),
        priority=int(job.priority),
        cpu_load=float(job.cpu_load),
        worker_group=None,
        site_runtimes=tuple((site, float(time)) for site, time in job.site_runtimes),
        **{key: None if time is None else float(time) for key, time in times.items()},
    )
