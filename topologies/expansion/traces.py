"""Turning the log of a real system into jobs."""

from collections import Counter
from collections.abc import Mapping
from itertools import compress
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeAlias

from msgspec.structs import replace

from actors.jobs.workload import JobList
from actors.plugin.quantities import DURATION
from tokens import Edge, Job, Task, Workflow
from topologies import limits
from topologies.documents.tree import Map, place_of
from topologies.errors import Place, ScenarioError, blaming
from topologies.expansion.jobs import JobExpansion
from topologies.expansion.names import Namespace
from topologies.formats import imports_as_format_1
from topologies.readers.logs.batsim import read_batsim
from topologies.readers.logs.htcondor import read_htcondor
from topologies.readers.logs.records import Record, Tally
from topologies.readers.logs.sacct import read_sacct
from topologies.readers.logs.swf import read_swf
from topologies.readers.recognising import naming_other_formats
from topologies.readers.times import CLOCK_CHANGE, Calendar
from topologies.schema.trace import TraceSpec

_Columns: TypeAlias = dict[str, list[Any]]

_FIELDS = {key: key for key in ("name", "runtime", "length", "cores", "memory", "user")}
_FIELDS |= {"estimate": "request", "recorded_wait": "wait"}
"""For each field of a job that a log gives as it is, the field of the record."""


class TraceExpansion:
    """This turns a log into jobs and workflows.

    The log is read before the grid is wired, since some models give each of its users services of their own.
    """

    def __init__(self, spec: TraceSpec, document: Map, notes: list[str]) -> None:
        self._place = place_of(document, "workload", "trace")
        self._spec = spec
        self._path = Path(spec.file)
        self._notes = notes
        self._tally: Tally = Counter()
        self._records = self._read(imports_as_format_1(document))
        self._leave_out_ignored(imports_as_format_1(document))

    def new_users(self, listed: Namespace) -> list[str]:
        """Return the log's users that the scenario does not list. The others take the scenario's spelling."""
        spelt = {user: listed.spelt(user) for user in dict.fromkeys(map(attrgetter("user"), self._records)) if user}
        with blaming(self._place, "workload.trace"):
            spelt |= {user: listed.one(name) for user, name in spelt.items() if name in listed}
        for record in self._records:
            record.user = record.user and spelt[record.user]
        new = [name for name in spelt.values() if name not in listed]
        limits.within(limits.USERS, len(listed.members) + len(new), "users (ignore: users drops a log's)", self._place)
        return new

    def add_to(self, workload: JobExpansion, speeds: set[float]) -> list[Workflow]:
        """Add the jobs, for a grid whose cores have these speeds. Those that wait for each other form workflows."""
        spec, records = self._spec, self._records
        with blaming(self._place, "workload.trace"):
            has_times = any(record.runtime is not None for record in records)
            speed = scaling_speed(spec.speed, speeds if has_times else set())
            pins, begin = self._pins(workload.sites), records[0].submit
            last = spec.submit + (records[-1].submit - begin) / spec.load
            limits.within(int(DURATION.most), last, "seconds until the last submission", self._place)
            columns = {field: list(map(attrgetter(own), records)) for field, own in _FIELDS.items()}
            columns["submit"] = [spec.submit + (record.submit - begin) / spec.load for record in records]
            if pins:
                columns["site"] = [pins.get(record.partition) for record in records]
            if speed is not None:
                pairs = zip(columns.pop("runtime"), columns["length"], strict=True)
                columns["length"] = [length if runtime is None else runtime * speed for runtime, length in pairs]
                columns["estimate_speed"] = [speed] * len(records)
        limits.within(limits.JOBS, len(workload.jobs) + len(records), "jobs", self._place)
        workload.claim_names(columns["name"], self._place)
        columns, workflows = _with_workflows(columns, self._parents())
        workload.jobs.extend(columns)
        self._notes += [
            f"{self._path.name}: {count:,} record{'s' * (count > 1)} {what}"
            for what, count in self._tally.items()
            if count
        ]
        return workflows

    def _read(self, as_format_1: bool) -> list[Record]:
        """Return the records in order of submission, each with a name of its own."""
        spec, tally, calendar = self._spec, self._tally, Calendar(self._spec.timezone)
        with naming_other_formats(self._path, spec.format):
            if spec.format == "swf":
                records = read_swf(self._path, tally, as_format_1=as_format_1)
            elif spec.format == "batsim":
                records = read_batsim(self._path, tally)
            else:
                records = (read_sacct if spec.format == "sacct" else read_htcondor)(self._path, tally, calendar)
            if not records:
                skipped = "".join(f"; {count:,} {what}" for what, count in tally.items() if count)
                cause = f"no record has a run time and processors{skipped or f'; is its format {spec.format}?'}"
                raise ScenarioError(cause, Place(str(self._path)))
        different, seen = len({record.name for record in records}), Counter[str]()
        for record in records if different < len(records) else ():
            seen[record.name] += 1
            if seen[record.name] > 1:
                record.name += f"#{seen[record.name]}"
        tally["renamed with #, for repeating a job number"] = len(records) - different
        records.sort(key=attrgetter("submit"))
        if spec.first is not None and spec.first < len(records):
            tally[f"left out after the first {spec.first:,}"] = len(records) - spec.first
            del records[spec.first :]
        tally["without a requested time; schedulers see the true one"] = [each.request for each in records].count(None)
        self._check_zone(calendar, records)
        return records

    def _check_zone(self, calendar: Calendar, records: list[Record]) -> None:
        """Refuse a time zone that has no effect, and note the lack of one that may have had some."""
        if calendar.zone is not None and not calendar.has_local_dates:
            cause = f"the times in {self._path.name} are Unix times or name their own zone; remove it"
            raise ScenarioError(f"workload.trace.timezone has no effect, since {cause}", self._place)
        last = records[-1]
        if calendar.may_have_missed_a_change(records[0].submit, last.submit + (last.wait or 0)):
            mend = "name its time zone in workload.trace.timezone, as in Europe/Berlin or UTC"
            self._notes.append(f"{self._path.name}: {CLOCK_CHANGE}; {mend}")

    def _leave_out_ignored(self, as_format_1: bool) -> None:
        for word, field, nothing in (
            ("memory", "memory", 0),
            ("users", "user", None),
            ("preceding", "preceding", None),
        ):
            for record in self._records if as_format_1 or word in self._spec.ignore else ():
                setattr(record, field, nothing)

    def _pins(self, sites: Namespace) -> Mapping[str | None, str]:
        """Return the site of each partition that has one."""
        if (given := self._spec.partitions) is None:
            return {}
        pins: dict[str | None, str]
        if isinstance(given, dict):
            pins = {partition: sites.one(site) for partition, site in given.items()}
        else:
            listed = [site for name in given for site in sites.all([name])]
            pins = {str(number): site for number, site in enumerate(listed, 1)}
        for partition, count in Counter(record.partition for record in self._records).items():
            if partition is None:
                self._tally["without a partition, and so not pinned"] = count
            elif partition not in pins and isinstance(given, list):
                raise ValueError(f"{count:,} jobs are in partition {partition}, but partitions lists {len(pins)}")
            elif partition not in pins:
                self._tally[f"not pinned, since partitions gives no site for {partition}"] = count
        return pins

    def _parents(self) -> dict[str, str]:
        """Return the preceding job of each job that was submitted together with it, and so had to be held back.

        One that was submitted later has its wait for the other in its submit time already.
        """
        followers = [record for record in self._records if record.preceding is not None]
        position = {record.name: number for number, record in enumerate(self._records)} if followers else {}
        parents = {}
        for record in followers:
            number = position.get(record.preceding or "", len(position))
            other = self._records[number] if number < position[record.name] else None
            if other is not None and (other.submit, other.user) == (record.submit, record.user):
                parents[record.name] = other.name
                self._tally["held until the preceding job has ended, as tasks of a workflow"] += 1
                self._tally["whose think time is left out"] += record.think_time > 0
            else:
                self._tally["submitted when the log says, without waiting for the preceding job"] += 1
        return parents


def _with_workflows(columns: _Columns, parents: Mapping[str, str]) -> tuple[_Columns, list[Workflow]]:
    """Take out the jobs that wait or are waited for. Each workflow is named after its first job."""
    if not parents:
        return columns, []
    jobs = JobList()
    jobs.extend(columns)
    roots = {parent: parent for parent in parents.values() if parent not in parents}
    members: dict[str, list[Job]] = {}
    for job in jobs:  # A parent comes before its children.
        if job.name in parents:
            roots[job.name] = roots[parents[job.name]]
        if job.name in roots:
            members.setdefault(f"from-{roots[job.name]}", []).append(job)
    workflows = []
    for name, own in members.items():
        number = {job.name: index for index, job in enumerate(own)}
        edges = tuple(Edge(number[parents[job.name]], number[job.name], 0) for job in own[1:])
        tasks = tuple(replace(job, task=Task(name)) for job in own)
        workflows.append(Workflow(name, tasks, edges, tuple(range(len(own)))))
    is_plain = [name not in roots for name in columns["name"]]
    return {key: list(compress(own, is_plain)) for key, own in columns.items()}, workflows


def scaling_speed(given: float | str | None, speeds: set[float]) -> float | None:
    """Return the speed that a file's run times are for, or None to keep them."""
    if given is None and len(speeds) > 1:
        raise ValueError(
            "the grid's cores differ in speed, so say how run times carry over: speed: recorded keeps them, "
            "and a speed such as 1000 MIPS, that of the traced machine, scales them"
        )
    return None if isinstance(given, str) else given
