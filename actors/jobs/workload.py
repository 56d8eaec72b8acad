"""The jobs and workflows that a scenario has in store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec.structs import fields

from actors.data.managing.plan import DataPlan
from tokens import Job, NewFile, Workflow

_DEFAULTS = {each.name: each.default for each in fields(Job)}


class JobList:
    """Jobs by column. A `Job` is made only when it is reached, and a column of nothing but defaults is left out."""

    def __init__(self) -> None:
        self._columns: dict[str, list[Any]] = {"name": []}

    def __len__(self) -> int:
        return len(self._columns["name"])

    def __iter__(self) -> Iterator[Job]:
        return map(Job, *(self._columns.get(key, repeat(default)) for key, default in _DEFAULTS.items()))

    def column(self, key: str) -> list[Any]:
        return self._columns[key] if key in self._columns else [_DEFAULTS[key]] * len(self)

    def extend(self, columns: Mapping[str, Sequence[Any]]) -> None:
        """Add jobs that are given as a column for `name` and for any other fields."""
        count = len(columns["name"])
        for key in [
            key for key, own in columns.items() if key not in self._columns and own.count(_DEFAULTS[key]) < count
        ]:
            self._columns[key] = self.column(key)
        for key, own in self._columns.items():
            own.extend(columns[key] if key in columns else [_DEFAULTS[key]] * count)

    def extend_with(self, jobs: Sequence[Job]) -> None:
        self.extend({key: list(map(attrgetter(key), jobs)) for key in _DEFAULTS})

    def with_column(self, key: str, values: list[Any]) -> "JobList":
        other = JobList()
        other._columns = self._columns | {key: values}
        return other

    def selected(self, positions: Sequence[int]) -> "JobList":
        other = JobList()
        other._columns = {key: list(map(own.__getitem__, positions)) for key, own in self._columns.items()}
        return other

    def in_order_of_submission(self) -> "JobList":
        """Those of one instant stay as they were listed."""
        return self.selected(np.argsort(self.column("submit"), kind="stable").tolist())


@dataclass(frozen=True)
class Workload:
    jobs: JobList
    """Those that belong to no workflow, in order of submission."""
    workflows: Sequence[Workflow]
    triggered: JobList = field(default_factory=JobList)
    """The jobs that are submitted when some data appears, though not before their `submit`."""
    triggers: Sequence[str] = ()
    """For each of them, the name of that file or dataset."""
    production: Sequence[tuple[float, NewFile]] = ()
    """The files that appear of themselves during the run, each after its time, in order."""
    data: DataPlan | None = None
    """None if all files are there throughout, and no rule copies them."""

    def __len__(self) -> int:
        return len(self.jobs) + sum(len(workflow.tasks) for workflow in self.workflows) + len(self.triggered)

    def column(self, key: str) -> list[Any]:
        """One field of every job, then of every task, and then of every triggered job."""
        return [*self.jobs.column(key), *map(attrgetter(key), self.tasks()), *self.triggered.column(key)]

    def tasks(self) -> Iterable[Job]:
        return (task for workflow in self.workflows for task in workflow.tasks)
