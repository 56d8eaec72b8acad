"""The recording of each job as it is submitted and as it ends."""

import json
from collections.abc import Iterable

from actors.platform.grid import PRODUCTION, Platform
from actors.records import EdgeRow, EndingRow, OutputRow, RequestRow, SubmissionRow
from director import Actor
from director.actor import port_of
from tokens import AbandonFiles, DataFile, InputsUsed, Job, JobEnded, Workflow

_ENDINGS = {"rejected": "was rejected", "failed": "failed"}
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class JobBook:
    """A job book records jobs, and keeps the run open from each one's submission until its end.

    One actor may open a job, and another close it.
    """

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._port = port_of(actor)
        self._grid: Platform = actor.context
        self._recalls_first = self._grid.recalls_first
        self._record_submission = actor.recorder("submissions", SubmissionRow)
        self._record_request = actor.recorder("requests", RequestRow)
        self._record_ending = actor.recorder("jobs", EndingRow)
        self.is_followed = actor.subscribers(JobEnded)
        self._announced: set[str] = set()

    def open(self, jobs: Iterable[Job]) -> None:
        """Record the submission of these jobs, and keep the run open for each."""
        hold, record_submission, record_request = self._port.hold, self._record_submission, self._record_request
        for job in jobs:
            hold("job " + job.name)
            record_submission(submission_cells(job))
            for file in job.inputs:
                record_request((job.name, file.name))
            for new in job.outputs:
                self._actor.record("outputs", OutputRow(job.name, new.file.name, new.file.size))

    def add_requests(self, job: Job, files: Iterable[DataFile]) -> None:
        """Record the inputs that were picked for a job after it was opened."""
        for file in files:
            self._record_request((job.name, file.name))

    def open_workflows(self, workflows: Iterable[Workflow]) -> None:
        """Open the tasks of these workflows, and record their edges."""
        for workflow in workflows:
            self.open(workflow.tasks)
            for row in edge_rows(workflow):
                self._actor.record("edges", row)

    def announce(self, ended: JobEnded) -> None:
        """Tell the subscribers of a job's end, once. A task ends long before it is closed, and may run again."""
        if ended.job.name not in self._announced:
            self._announced.add(ended.job.name)
            self._actor.publish(ended)

    def close(self, job: Job, ended: JobEnded, attempts: int, returned: float) -> None:
        """Record how a job has ended, and no longer keep the run open for it."""
        if self.is_followed:
            self.announce(ended)
            self._announced.remove(job.name)
        self._port.release("job " + job.name)
        if job.outputs:
            self._report_on_outputs(job, ended)
        if self._recalls_first:
            self._actor.send(self._grid.catalog or "", InputsUsed(job.name))
        site = None if ended.element is None else self._grid.compute[ended.element].site
        deadline = None if job.deadline is None else job.submit + job.deadline
        self._record_ending(
            (
                job.name, ended.status, ended.reason, site, job.cores,
                job.submit, ended.start, ended.finish, deadline,
                attempts, job.user, returned,
            )
        )  # fmt: skip

    def _report_on_outputs(self, job: Job, ended: JobEnded) -> None:
        """Tell the catalog which outputs will never exist, so that no job waits for them for ever."""
        names, catalog = tuple([new.file.name for new in job.outputs]), self._grid.catalog or ""
        if ended.status != "done":
            self._actor.send(catalog, AbandonFiles(names, f"its job {job.name} {_ENDINGS[ended.status]}"))
        elif ended.unwritten:
            self._actor.send(catalog, AbandonFiles(ended.unwritten, f"its job {job.name} could not write it"))
        if self._grid.rules.timeout is not None:
            self._actor.send(PRODUCTION, AbandonFiles(names, f"no news of it came after its job {job.name} had ended"))


def submission_cells(job: Job) -> tuple[object, ...]:
    """Return the cells of a job's `SubmissionRow`."""
    return (
        job.name,
        job.submit,
        job.cores,
        job.memory,
        job.length,
        job.runtime,
        _as_json(dict(job.site_runtimes)) if job.site_runtimes else None,
        job.estimate,
        job.estimate_speed,
        job.output,
        job.deadline,
        job.site,
        job.origin,
        job.user,
        job.task and job.task.workflow,
        job.recorded_wait,
        job.read if job.access == "stream" else None,
        _as_json(job.tags) if job.tags else None,
        job.walltime,
        job.priority,
        job.cpu_load,
        _as_json(job.sites) if job.sites else None,
    )


def edge_rows(workflow: Workflow) -> list[EdgeRow]:
    """Return a row for each file on each edge of a workflow."""
    names = [task.name for task in workflow.tasks]
    return [
        EdgeRow(
            workflow.name, None if edge.parent is None else names[edge.parent], names[edge.child], file.name, file.size
        )
        for edge in workflow.edges
        for file in workflow.files_of(edge)
    ]
