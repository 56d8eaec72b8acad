"""The jobs and workflows of a run, as its records say they were submitted."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import numpy as np

from gridstage.results.arrays import Positions, take
from gridstage.results.tables import Table
from tokens import DataFile, Edge, Job, Tags, Task, Workflow
from topologies.expansion.graphs import parents_first


def submitted_jobs(tables: Mapping[str, Table[Any]]) -> dict[str, Job]:
    """Return each job by its name, with its inputs."""
    asked = set(tables["requests"].values("file"))
    files = {name: DataFile(name, size) for name, size in tables["files"].zipped("file", "bytes") if name in asked}
    inputs: defaultdict[str, list[DataFile]] = defaultdict(list)
    for job, file in tables["requests"].zipped("job", "file"):
        inputs[job].append(files.get(file) or DataFile(file, 0))
    return {row.job: _job(row, tuple(inputs.get(row.job, ()))) for row in tables["submissions"]}


def submitted_workflows(tables: Mapping[str, Table[Any]]) -> list[Workflow]:
    """Return the workflows in order of submission. Their tasks come without their inputs."""
    submissions, tasks = tables["submissions"], defaultdict(list)
    for _, row in submissions.rows_where(~submissions.categories("workflow").among(None)):
        tasks[row.workflow].append(_job(row, ()))
    numbers = {job.name: number for own in tasks.values() for number, job in enumerate(own)}
    files: defaultdict[str, dict[tuple[int | None, int], list[DataFile]]] = defaultdict(dict)
    for workflow, parent, child, file, size in tables["edges"]:
        ends = None if parent is None else numbers[parent], numbers[child]
        files[workflow].setdefault(ends, []).append(DataFile(file.removeprefix(f"{workflow}/"), size))
    workflows = []
    for name, own in tasks.items():
        edges = [Edge(*ends, sum(file.size for file in parts), tuple(parts)) for ends, parts in files[name].items()]
        workflows.append(Workflow(name, tuple(own), tuple(edges), parents_first([job.name for job in own], edges)))
    return workflows


def rows_in_jobs(tables: Mapping[str, Table[Any]], table: Table[Any]) -> Positions:
    """Return for each row of a table the row of its job in `jobs`, or -1."""
    jobs, submissions = tables["jobs"], tables["submissions"]
    rows = np.full(len(submissions) + 1, -1, np.int32)
    rows[jobs.rows_in(submissions, "job")] = np.arange(len(jobs))
    return take(rows[:-1], table.rows_in(submissions, "job"), -1)


def site_runtimes(cell: str) -> dict[str, float]:
    """Return a job's run time at each site. Raises ValueError if the cell is not a JSON object of numbers."""
    return msgspec.json.decode(cell, type=dict[str, float])


ENCODED_COLUMNS: dict[str, Callable[[str], Any]] = {
    "site_runtimes": site_runtimes,
    "sites": msgspec.json.Decoder(tuple[str, ...]).decode,
    "tags": msgspec.json.Decoder(dict).decode,
}
"""How to read each column of `submissions` that holds JSON. These raise ValueError."""


def _job(row: Any, inputs: tuple[DataFile, ...]) -> Job:
    times = tuple(site_runtimes(row.site_runtimes).items()) if row.site_runtimes else ()
    work = row.length, row.runtime, times, row.estimate, row.estimate_speed
    place = row.deadline, row.site, row.origin, row.user
    task = None if row.workflow is None else Task(row.workflow)
    rare: dict[str, Any] = {"task": task, "recorded_wait": row.recorded_wait}
    rare |= {"walltime": row.walltime, "priority": row.priority, "cpu_load": row.cpu_load}
    if row.sites:
        rare["sites"] = ENCODED_COLUMNS["sites"](row.sites)
    if row.tags:
        rare["tags"] = Tags(ENCODED_COLUMNS["tags"](row.tags))
    if row.stream is not None:
        rare |= {"access": "stream", "read": row.stream}
    return Job(row.job, row.submit, *work, row.cores, row.memory, inputs, row.output, *place, **rare)
