"""Writing out the workload."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from actors import ComputeSpec
from actors.data.managing.plan import Unit
from actors.jobs.workload import JOB_DEFAULTS, JobList
from actors.platform.memo import Memo
from tokens import DataFile, Job, NewFile, Workflow
from topologies import limits
from topologies.documents.tree import Map, place_of
from topologies.errors import Place, blaming
from topologies.expansion.draws import Draws
from topologies.expansion.files import FileExpansion
from topologies.expansion.inputs import InputExpansion
from topologies.expansion.names import Namespace
from topologies.expansion.series import submissions
from topologies.formats import imports_as_format_1
from topologies.readers.job_table import read_job_table
from topologies.reading import count_lines
from topologies.schema.scenario import ScenarioSpec, WorkloadSpec
from topologies.schema.workload import JobKeys, JobSpec, Pick, Slack, Work

_PLAIN_KEYS = ("length", "estimate", "cores", "memory", "output", "tags", "walltime", "priority", "cpu_load")
_PIN_KEYS = ("site", "sites")


class _Entry(NamedTuple):
    """This is an entry under `workload.jobs` that is counted and has its outputs named, but is not yet written out."""

    spec: JobSpec
    count_written: int | None
    submits: list[float]
    units: list[Unit]
    outputs: list[tuple[NewFile, ...]]


class JobExpansion:
    """This turns the series and the table under `workload` into columns of jobs, and makes the tasks of workflows."""

    def __init__(self, sites: Namespace, users: Namespace, files: FileExpansion, seed: int) -> None:
        self.jobs = JobList()
        self.triggered = JobList()
        self.triggers: list[Unit] = []
        """For each triggered job, the data that it waits for."""
        self.inputs = InputExpansion(files)
        self._names = Namespace("job")
        self._user_names = users
        self.sites = sites
        self._files = files
        self._files_named = Memo[str, tuple[DataFile, ...]](lambda text: files.named(text.split()))
        self._seed = seed
        self._entries: dict[str, _Entry] = {}
        self._datasets: set[str] = set()
        self._total = 0

    def name_data(self, spec: ScenarioSpec, document: Map, *, is_last_chance: bool) -> None:
        """Define the datasets and count the jobs, each as soon as the data that it is made from has its names.

        Every series is counted before any is written out, so that a job can read the output of one listed later.
        """
        while True:
            waiting = [("datasets", name, own.of) for name, own in spec.datasets.items() if name not in self._datasets]
            waiting += [
                ("jobs", name, own.for_each) for name, own in spec.workload.jobs.items() if name not in self._entries
            ]
            names = self._files.names
            ready = [each for each in waiting if all(names.spelt(name) in names for name in each[2])]
            if not (ready := ready or waiting[: int(is_last_chance)]):
                return
            for kind, name, _ in ready:
                path = (kind, name) if kind == "datasets" else ("workload", kind, name)
                with blaming(place := place_of(document, *path), ".".join(path)):
                    if kind == "datasets":
                        self._files.add_dataset(name, spec.datasets[name], place)
                        self._datasets.add(name)
                    else:
                        self._entries[name] = self._counted(name, spec.workload.jobs[name], place)

    def _counted(self, name: str, job: JobSpec, place: Place | None) -> _Entry:
        draws, units = Draws(self._seed, f"jobs/{name}"), self._files.units(job.for_each)
        if units:
            limits.within(limits.JOBS, self._total + len(units), "jobs", place)
            self.inputs.count(sum(len(unit.files) for unit in units), place)
            submits = [float(each) for each in draws.values("submit", job.submit, len(units))]
        else:
            submits = submissions(job, job.submit, draws, limits.JOBS - self._total, place).tolist()
        self._total += len(submits)
        is_single = [self._files.names.spelt(each) for each in job.for_each] == [unit.name for unit in units[:1]]
        count = len(submits) if job.is_series or not is_single else None
        return _Entry(job, count, submits, units, self._files.add_outputs(job.outputs, count, draws, place))

    def expand(self, spec: WorkloadSpec, document: Map, notes: list[str]) -> None:
        """Add the jobs of every series and of the table, and remarks on that to `notes`. Raises ScenarioError."""
        listed = 0 if spec.table is None else count_lines(Path(spec.table))
        limits.within(limits.JOBS, self._total + listed, "jobs", place_of(document, "workload"))
        for name in spec.jobs:
            entry, place = self._entries[name], place_of(document, "workload", "jobs", name)
            with blaming(place, f"workload.jobs.{name}"):
                draws = Draws(self._seed, f"jobs/{name}")
                columns = self._job_columns(name, entry.count_written, entry.spec, entry.submits, draws, place)
                self._enter(columns | {"outputs": entry.outputs}, entry.units)
        for rows in (
            () if spec.table is None else read_job_table(Path(spec.table), notes, imports_as_format_1(document))
        ):
            try:
                columns = self._table_columns(rows.values)
            except ValueError:
                for index, (name, place) in enumerate(zip(rows.names, rows.places, strict=True)):
                    with blaming(place, f"job {name}"):
                        self._table_columns({key: [own[index]] for key, own in rows.values.items()})
                raise
            self.inputs.count_each(list(map(len, columns.get("inputs", ()))), rows.places)
            self._names.define_all(rows.names, rows.places)
            self.jobs.extend(columns | {"name": rows.names})

    def claim_names(self, names: list[str], place: Place | None) -> None:
        """Take the names of jobs that are made elsewhere. Raises ScenarioError if one is in use."""
        self._names.define_all(names, [place] * len(names))

    def write_out(self, names: list[str], spec: Work, draws: Draws, place: Place | None) -> list[Job]:
        """Return a job for each name, with values that are drawn from `spec`. They are not added to the workload."""
        jobs = JobList()
        columns = self._columns(len(names), spec, draws, place)
        outputs = self._files.add_task_outputs(spec.outputs, len(names), draws, place)
        jobs.extend(columns | {"name": names, "outputs": outputs})
        return list(jobs)

    def choose(self, key: str, choice: str | Pick | None, draws: Draws, count: int) -> list[str | None]:
        """Return a site, origin or user for each of `count` jobs."""
        names = self._user_names if key == "user" else self.sites
        if isinstance(choice, Pick):
            return [name for (name,) in draws.picks(key, choice, names.all(choice.among), [1] * count)]
        return [None if choice is None else names.one(choice)] * count

    def _table_columns(self, values: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """Look up the files, sites and users that some rows of a table name. Raises ValueError."""
        columns = dict(values)
        if "inputs" in values:
            columns["inputs"] = list(map(self._files_named.__getitem__, values["inputs"]))
        for access, inputs in zip(values.get("access", ()), values.get("inputs", repeat(())), strict=False):
            _require_inputs_of_stream(access, inputs)
        if "site" in values:
            pins = {site: self._pins(site) for site in dict.fromkeys(values["site"])}
            columns |= {key: [pins[site][part] for site in values["site"]] for part, key in enumerate(_PIN_KEYS)}
        for key, names in (("origin", self.sites), ("user", self._user_names)):
            if key in values:
                spelt = {name: name and names.one(name) for name in dict.fromkeys(values[key])}
                columns[key] = list(map(spelt.__getitem__, values[key]))
        return columns

    def _enter(self, columns: dict[str, list[Any]], units: list[Unit]) -> None:
        """Add a series of jobs to the workload.

        A job for each file or dataset has that as its first input. It is submitted when its data appears, unless that
        is there from the start.
        """
        if units:
            pairs = zip(units, columns["inputs"], strict=True)
            columns["inputs"] = [tuple(dict.fromkeys((*unit.files, *others))) for unit, others in pairs]
        if not any(file.name in self._files.coming for unit in units for file in unit.files):
            self.jobs.extend(columns)
        else:
            self.triggered.extend(columns)
            self.triggers += units

    def _job_columns(
        self, entry: str, copies: int | None, spec: JobKeys, submits: list[Any], draws: Draws, place: Place | None
    ) -> dict[str, list[Any]]:
        count = len(submits)
        columns = self._columns(count, spec, draws, place)
        columns["name"] = self._names.define(entry, copies, place)
        columns |= {key: self.choose(key, getattr(spec, key), draws, count) for key in _given(spec, ("origin", "user"))}
        columns["submit"] = submits
        if isinstance(spec.deadline, Slack):
            slack = draws.values("deadline", spec.deadline.slack, count)
            columns["deadline"] = [
                length / spec.deadline.speed + more for length, more in zip(columns["length"], slack, strict=True)
            ]
        elif spec.deadline is not None:
            columns["deadline"] = draws.values("deadline", spec.deadline, count)
        return columns

    def _columns(self, count: int, spec: Work, draws: Draws, place: Place | None) -> dict[str, list[Any]]:
        columns = self.inputs.columns(spec.inputs, draws, count, place)
        if spec.access == "stream":
            _require_inputs_of_stream(spec.access, spec.inputs or getattr(spec, "for_each", None))
            columns |= {"access": [spec.access] * count, "read": [spec.read] * count}
        columns |= {key: draws.values(key, getattr(spec, key), count) for key in _given(spec, _PLAIN_KEYS)}
        if isinstance(spec.runtime, dict):
            per_site = {site: time for name, time in spec.runtime.items() for site in self.sites.all([name])}
            self.sites.all(spec.runtime)
            columns["site_runtimes"] = [tuple(per_site.items())] * count
        elif spec.runtime is not None:
            columns["runtime"] = draws.values("runtime", spec.runtime, count)
        if isinstance(spec.site, Pick):
            return columns | {"site": self.choose("site", spec.site, draws, count)}
        return columns | {key: [pin] * count for key, pin in zip(_PIN_KEYS, self._pins(spec.site), strict=True) if pin}

    def _pins(self, given: str | list[str] | None) -> tuple[str | None, tuple[str, ...]]:
        """Return a job's `site` and `sites`: the one that it is pinned to, or the several among which it may run."""
        if isinstance(given, str):
            words = given.replace(",", " ").split()  # A table's cell lists several in this way.
            if len(words) < 2 or self.sites.spelt(given) in self.sites:
                return self.sites.one(given), ()
            given = words
        named = tuple(self.sites.all(given or ()))
        return (named[0], ()) if len(named) == 1 else (None, named)


def _given(spec: Work, keys: Iterable[str]) -> list[str]:
    """Return the keys that need a column, since their values are not those that a job has anyway."""
    return [key for key in keys if getattr(spec, key) != JOB_DEFAULTS[key]]


def _require_inputs_of_stream(access: str, inputs: object) -> None:
    if access == "stream" and not inputs:
        raise ValueError("access: stream has no effect without inputs")


def with_random_origins(
    jobs: JobList, workflows: Sequence[Workflow], compute: Mapping[str, ComputeSpec], draws: Draws
) -> JobList:
    """Give each job without an origin the site that it is pinned to, or else a random one with cores."""
    sites = list(dict.fromkeys(element.site for element in compute.values()))
    if not sites:
        return jobs
    # There is a draw for each job and each task, in order of submission.
    task_times = sorted(task.submit for workflow in workflows for task in workflow.tasks)
    turns = np.arange(len(jobs)) + np.searchsorted(task_times, jobs.column("submit"))
    drawn = draws.stream("origins").random(len(jobs) + len(task_times))[turns].tolist()
    choices = [named or sites for named in jobs.column("sites")]
    given = zip(jobs.column("origin"), jobs.column("site"), choices, drawn, strict=True)
    return jobs.with_column(
        "origin", [origin or site or among[int(share * len(among))] for origin, site, among, share in given]
    )
