"""Writing out the workload."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from actors import ComputeSpec
from actors.jobs.workload import JobList
from actors.plugin.distributions import Distribution
from actors.plugin.quantities import DURATION
from director import tolerance
from tokens import DataFile, Job, Workflow
from topologies import limits
from topologies.documents.tree import Map, place_of
from topologies.errors import Place, blaming
from topologies.expansion.draws import Draws
from topologies.expansion.files import FileExpansion
from topologies.expansion.names import Namespace
from topologies.expansion.traces import traced_jobs
from topologies.readers.job_table import read_job_table
from topologies.reading import count_lines
from topologies.schema.scenario import WorkloadSpec
from topologies.schema.workload import JobKeys, Pick, Series, Slack, Work

_PLAIN_KEYS = ("length", "estimate", "cores", "memory", "output", "tags")


class JobExpansion:
    def __init__(self, sites: Namespace, users: Namespace, files: FileExpansion, seed: int, notes: list[str]) -> None:
        self.jobs = JobList()
        self._names = Namespace("job")
        self._user_names = users
        self.sites = sites
        self._files = files
        self._seed = seed
        self._notes = notes
        self._inputs = 0

    def expand(self, spec: WorkloadSpec, document: Map, speeds: set[float]) -> None:
        # Every series is counted before any is written out.
        series = []
        total = sum(count_lines(Path(each)) for each in (spec.table, spec.trace and spec.trace.file) if each)
        limits.within(limits.JOBS, total, "jobs", place_of(document, "workload"))
        for name, job in spec.jobs.items():
            place, draws = place_of(document, "workload", "jobs", name), Draws(self._seed, f"jobs/{name}")
            with blaming(place, f"workload.jobs.{name}"):
                submits = submissions(job, job.submit, draws, limits.JOBS - total, place)
            total += len(submits)
            series.append((name, job, submits, draws, place))
        for name, job, submits, draws, place in series:
            with blaming(place, f"workload.jobs.{name}"):
                count = len(submits) if job.is_series else None
                self._add(name, count, job, submits.tolist(), draws, place)
        if spec.table is not None:
            for name, row, place in read_job_table(Path(spec.table)):
                with blaming(place, f"job {name}"):
                    self._add(name, None, row, [row.submit], Draws(self._seed, f"jobs/{name}"), place)
        if spec.trace is not None:
            place = place_of(document, "workload", "trace")
            with blaming(place, "workload.trace"):
                jobs = traced_jobs(spec.trace, self.sites, speeds, self._notes)
                self.claim_names(jobs, place)
                self.jobs.extend_with(jobs)

    def claim_names(self, jobs: list[Job], place: Place | None) -> None:
        for job in jobs:
            self._names.define(job.name, None, place)

    def write_out(self, names: list[str], spec: Work, draws: Draws, place: Place | None) -> list[Job]:
        jobs = JobList()
        jobs.extend(self._columns(len(names), spec, draws, place) | {"name": names})
        return list(jobs)

    def choose(self, key: str, choice: str | Pick | None, draws: Draws, count: int) -> list[str | None]:
        """A site, origin or user for each of `count` jobs."""
        names = self._user_names if key == "user" else self.sites
        if isinstance(choice, Pick):
            return [name for (name,) in draws.picks(key, choice, names.all(choice.among), [1] * count)]
        return [None if choice is None else names.one(choice)] * count

    def _add(
        self, entry: str, copies: int | None, spec: JobKeys, submits: list[Any], draws: Draws, place: Place | None
    ) -> None:
        count = len(submits)
        columns = self._columns(count, spec, draws, place)
        columns["name"] = self._names.define(entry, copies, place)
        columns |= {key: self.choose(key, getattr(spec, key), draws, count) for key in ("origin", "user")}
        columns |= {"submit": submits, "deadline": draws.values("deadline", spec.deadline, count)}
        if isinstance(spec.deadline, Slack):
            slack = draws.values("deadline", spec.deadline.slack, count)
            columns["deadline"] = [
                length / spec.deadline.speed + more for length, more in zip(columns["length"], slack, strict=True)
            ]
        self.jobs.extend(columns)

    def _columns(self, count: int, spec: Work, draws: Draws, place: Place | None) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {"inputs": self._choose_inputs(spec.inputs, draws, count, place)}
        columns |= {key: draws.values(key, getattr(spec, key), count) for key in _PLAIN_KEYS}
        if isinstance(spec.runtime, dict):
            per_site = {site: time for name, time in spec.runtime.items() for site in self.sites.all([name])}
            self.sites.all(spec.runtime)
            columns["site_runtimes"] = [tuple(per_site.items())] * count
        else:
            columns["runtime"] = draws.values("runtime", spec.runtime, count)
        return columns | {"site": self.choose("site", spec.site, draws, count)}

    def _choose_inputs(
        self, inputs: list[str] | Pick, draws: Draws, count: int, place: Place | None
    ) -> list[tuple[DataFile, ...]]:
        names = self._files.names.all(inputs.among if isinstance(inputs, Pick) else inputs)
        files = tuple(map(self._files.files.__getitem__, names))
        sizes = draws.values("inputs/count", inputs.count if isinstance(inputs, Pick) else len(files), count)
        self._inputs += sum(sizes)
        limits.within(limits.INPUTS, self._inputs, "inputs, over all jobs", place)
        return draws.picks("inputs", inputs, files, sizes) if isinstance(inputs, Pick) else [files] * count


def with_random_origins(
    jobs: JobList, workflows: Sequence[Workflow], compute: Mapping[str, ComputeSpec], seed: int
) -> JobList:
    """A job without an origin gets the site that it is pinned to, or else a random one with cores."""
    sites = list(dict.fromkeys(element.site for element in compute.values()))
    if not sites:
        return jobs
    # There is a draw for each job and each task, in order of submission.
    task_times = sorted(task.submit for workflow in workflows for task in workflow.tasks)
    turns = np.arange(len(jobs)) + np.searchsorted(task_times, jobs.column("submit"))
    drawn = Draws(seed, "jobs").stream("origins").random(len(jobs) + len(task_times))[turns].tolist()
    given = zip(jobs.column("origin"), jobs.column("site"), drawn, strict=True)
    return jobs.with_column(
        "origin", [origin or site or sites[int(share * len(sites))] for origin, site, share in given]
    )


def submissions(spec: Series, submit: Any, draws: Draws, room: int, place: Place | None) -> np.ndarray:
    """When each job of a series is submitted. With a count and a duration, whichever ends it first does."""
    if spec.interval is None:
        limits.within(limits.JOBS, limits.JOBS - room + (spec.count or 1), "jobs", place)
        return np.array(draws.values("submit", submit, spec.count or 1), dtype=float)
    most = min(spec.count or room + 1, room + 1)
    size = most if spec.duration is None else min(most, 1024)
    while True:
        if isinstance(spec.interval, Distribution):
            offsets = np.concatenate([[0.0], spec.interval.sample(draws.stream("interval"), size - 1).cumsum()])
        else:
            offsets = np.arange(size) * spec.interval
        if size == most or offsets[-1] >= (spec.duration or 0):
            break
        size = min(most, size * 8)
    if spec.duration is not None:
        offsets = offsets[: max(1, int(np.searchsorted(offsets, spec.duration - tolerance(spec.duration))))]
    limits.within(limits.JOBS, limits.JOBS - room + len(offsets), "jobs", place)
    submits: np.ndarray = draws.values("submit", submit, 1)[0] + offsets
    limits.within(int(DURATION.most), submits[-1], "seconds until the last submission", place)
    return submits
