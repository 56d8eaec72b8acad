"""Reading stored results of any format as today's."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from actors.jobs.recording import edge_rows, submission_cells
from actors.records import AttemptRow, EdgeRow, RequestRow, SubmissionRow
from director import not_after
from gridstage.analysis.jobs import file_table, job_table
from gridstage.analysis.reckoning import Format1Reckoning
from gridstage.analysis.storage import occupancy_table
from gridstage.analysis.summary import summarise
from gridstage.results.formats import TABLE_TYPES
from gridstage.results.reading import read_results
from gridstage.results.run import RunData
from gridstage.results.tables import Table
from tokens import Job, Workflow
from topologies import ScenarioError
from topologies.errors import Place


def load_results(folder: Path) -> RunData:
    """Read a result folder of any format, with the tables of the current one. Raises ScenarioError."""
    run = read_results(folder)
    try:
        return _from_format_1(run) if run.summary["format"] == 1 else run
    except (LookupError, TypeError, ValueError) as error:
        cause = f"the tables do not fit the scenario ({type(error).__name__}: {error})"
        raise ScenarioError(cause, Place(str(folder))) from None


def _from_format_1(run: RunData) -> RunData:
    """Add what format 1 lacked. It recorded no submissions and no platform, so those come from its scenario and seed.

    Its figures stay as they were stored. Those that it lacked are added, by its way of counting.
    """
    grid, workload, tables = run.scenario.grid, run.scenario.workload, dict(run.tables)
    tables |= {name: Table(row_type) for name, row_type in TABLE_TYPES.items() if name not in tables}
    jobs = {job.name: job for job in (*workload.jobs, *workload.tasks())} | _extra_jobs(run)
    jobs = dict(sorted(jobs.items(), key=lambda each: each[1].submit))
    tables["submissions"] = Table(SubmissionRow, (SubmissionRow._make(submission_cells(job)) for job in jobs.values()))
    tables["requests"] = Table(
        RequestRow, (RequestRow(name, file.name) for name, job in jobs.items() for file in job.inputs)
    )
    tables["edges"] = Table(EdgeRow, (row for each in workload.workflows for row in edge_rows(_unshared(each))))
    tables["files"] = file_table(grid)
    tables["attempts"] = Table.of_columns(AttemptRow, [*run.attempts.cells, list(map(_data_wait, run.attempts))])
    reckoning = Format1Reckoning(grid, tables)
    tables["jobs"] = job_table(grid, tables, reckoning)
    tables["occupancy"] = occupancy_table(tables["replicas"])
    tables |= {name: Table(row_type) for name, row_type in TABLE_TYPES.items() if name not in tables}
    summary = {**summarise(tables, grid, reckoning), **run.summary, "migrated_from": 1}
    return RunData(run.scenario, summary, tables)


def _extra_jobs(run: RunData) -> dict[str, Job]:
    files = defaultdict(list)
    for job, file in dict.fromkeys(run.inputs.zipped("job", "file")):
        files[job].append(run.scenario.grid.files[file])
    keys = [row._asdict() for row in run.extra_jobs]
    return {own["job"]: Job(name := own.pop("job"), inputs=tuple(files[name]), **own) for own in keys}


def _unshared(workflow: Workflow) -> Workflow:
    """Return the workflow as format 1 ran it, with one transfer for each edge even if children shared files."""
    edges = tuple(edge._replace(shared=()) for edge in workflow.edges)
    return Workflow(workflow.name, workflow.tasks, edges, workflow.order)


def _data_wait(attempt: Any) -> float:
    """Work out an attempt's wait for data. For a time-shared job, only the wait before it began is known."""
    if not attempt.workers:
        return float((attempt.finish if attempt.start is None else attempt.start) - attempt.placed)
    busy_until = attempt.placed + attempt.computing
    return 0.0 if not_after(attempt.finish, busy_until) else float(attempt.finish - busy_until)
