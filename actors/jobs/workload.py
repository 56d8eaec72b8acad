"""The jobs and workflows that a scenario has in store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec.structs import fields

from actors.data.managing.plan import DataPlan
from director.columns import Scratch, stored
from tokens import Job, NewFile, Workflow

JOB_DEFAULTS = {each.name: each.default for each in fields(Job)}


class JobList:
    """This holds jobs by column. It makes a `Job` only when that is reached, and has no column of mere defaults.

    Once the jobs are in order, long columns lie in a temporary file, so that they take no memory before they are due.
    """

    def __init__(self) -> None:
        self._columns: dict[str, Sequence[Any]] = {"name": []}

    def __len__(self) -> int:
        return len(self._columns["name"])

    def __iter__(self) -> Iterator[Job]:
        return map(Job, *(self._columns.get(key, repeat(default)) for key, default in JOB_DEFAULTS.items()))

    def column(self, key: str) -> list[Any]:
        """Return one field of every job, as a new list."""
        return list(self._columns[key]) if key in self._columns else [JOB_DEFAULTS[key]] * len(self)

    def extend(self, columns: Mapping[str, Sequence[Any]]) -> None:
        """Add jobs that are given as a column for `name` and for any other fields."""
        count = len(columns["name"])
        for key in [
            key for key, own in columns.items() if key not in self._columns and own.count(JOB_DEFAULTS[key]) < count
        ]:
            self._columns[key] = self.column(key)
        for key, own in self._lists().items():
            own.extend(columns[key] if key in columns else [JOB_DEFAULTS[key]] * count)

    def with_column(self, key: str, values: list[Any]) -> "JobList":
        """Return these jobs with other values for one field."""
        return self._of(self._columns | {key: values})

    def selected(self, positions: Sequence[int]) -> "JobList":
        """Return the jobs at these positions."""
        return self._of({key: list(map(own.__getitem__, positions)) for key, own in self._lists().items()})

    def in_order_of_submission(self) -> "JobList":
        """Return the jobs sorted by `submit`. Those of one instant stay as they were listed."""
        times, scratch = np.array(self.column("submit")), Scratch()
        jobs = self.selected(times.argsort(kind="stable").tolist()) if (times[1:] < times[:-1]).any() else self
        return self._of({key: stored(own, scratch) for key, own in jobs._columns.items()})

    @staticmethod
    def _of(columns: dict[str, Sequence[Any]]) -> "JobList":
        jobs = JobList()
        jobs._columns = columns
        return jobs

    def _lists(self) -> dict[str, list[Any]]:
        """Bring the columns into memory, to be changed or read in any order."""
        lists = {key: own if isinstance(own, list) else list(own) for key, own in self._columns.items()}
        self._columns = dict(lists)
        return lists


@dataclass(frozen=True)
class Workload:
    """A workload holds all the work of a scenario, and the files that will appear during its run."""

    jobs: JobList
    """The jobs that belong to no workflow, in order of submission."""
    workflows: Sequence[Workflow]
    triggered: JobList = field(default_factory=JobList)
    """The jobs that are submitted when some data appears, though not before their `submit`."""
    triggers: Sequence[str] = ()
    """This has the name of the file or dataset that each triggered job waits for."""
    production: Sequence[tuple[float, NewFile]] = ()
    """The files that appear of themselves during the run, each after its time, in order."""
    data: DataPlan | None = None
    """This is None if all files are there throughout, and no rule copies them."""

    def __len__(self) -> int:
        return len(self.jobs) + sum(len(workflow.tasks) for workflow in self.workflows) + len(self.triggered)

    def column(self, key: str) -> list[Any]:
        """Return one field of every job, then of every task, and then of every triggered job."""
        return [*self.jobs.column(key), *map(attrgetter(key), self.tasks()), *self.triggered.column(key)]

    def tasks(self) -> Iterable[Job]:
        return (task for workflow in self.workflows for task in workflow.tasks)
