"""What a run produced."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from actors.records import ROW_TYPES, JobRow, TransferRow
from director import Director, SimulationError
from gridstage.loading import read_results
from gridstage.report import text_report
from gridstage.storing import FORMAT, store
from gridstage.summary import summarise
from gridstage.tables import Table, digest, plain_cell
from gridstage.usage import USAGE_TYPES, usage_tables
from topologies import Scenario

if TYPE_CHECKING:
    from gridstage.audit import Audit


class TraceRow(NamedTuple):
    time: float
    sender: str | None
    receiver: str
    token: str
    content: Any


@dataclass(frozen=True, repr=False)
class Results:
    """A summary and tables, each of which is also an attribute. Times are seconds and sizes bytes."""

    scenario: Scenario
    summary: Mapping[str, Any]
    tables: Mapping[str, Table[Any]]
    trace: Table[TraceRow] | None = None

    @classmethod
    def of(cls, scenario: Scenario, director: Director, trace: Table[TraceRow] | None = None) -> Results:
        """The results of a Director that `topologies.build(scenario)` made, and that has run to its end.

        This stops the Director, so that what is still under way is recorded as unfinished.
        """
        _require_endings(director.records.get("jobs", []), scenario)
        director.stop()
        tables = {name: Table(row_type) for name, row_type in ROW_TYPES.items()}
        for name, rows in director.records.items():
            if name in ("trace", *USAGE_TYPES) or ROW_TYPES.get(name, type(rows[0])) is not type(rows[0]):
                raise SimulationError(f"a plug-in records into {name}, which is a table of Gridstage's own; rename it")
            tables[name] = Table(
                type(rows[0]), rows if name in ROW_TYPES else (row._make(map(plain_cell, row)) for row in rows)
            )
        _order_jobs(tables["jobs"], scenario)
        _count_once(tables["jobs"], tables["attempts"])
        tables["transfers"].sort(key=lambda transfer: transfer.start)  # type: ignore[attr-defined]
        summary = {
            "format": FORMAT,
            "scenario": scenario.name,
            "seed": scenario.seed,
            **summarise(tables, scenario.grid),
            "tokens": director.delivered,
            "digest": digest(tables),
            "notes": list(scenario.notes),
            "plugins": scenario.plugins(),
        }
        return cls(scenario, summary, tables | usage_tables(scenario.grid, tables, summary["makespan"]), trace)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Results:
        """Read stored results, without their trace. No plug-in is needed, so `scenario` may not be runnable."""
        return cls(*read_results(Path(folder)))

    def audit(self) -> Audit:
        """Check that the run was physically possible, from the scenario and the tables alone."""
        from gridstage.audit import audit

        return audit(self.scenario.grid, self.tables, self.summary)

    @property
    def jobs(self) -> Table[JobRow]:
        return self.tables["jobs"]

    @property
    def transfers(self) -> Table[TransferRow]:
        return self.tables["transfers"]

    def __getattr__(self, name: str) -> Table[Any]:
        tables: Mapping[str, Table[Any]] = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"there is no table {name!r}; there are {', '.join(tables)}")
        return tables[name]

    def report(self) -> str:
        """The text of report.txt."""
        return text_report(self)

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Write the result files: all of them or none. `force` replaces earlier results, and never other files."""
        store(self, Path(folder), force)

    def __repr__(self) -> str:
        return f"<Results of {self.scenario.name}: {self.summary['jobs_done']:,} of {len(self.jobs):,} jobs done>"


def _require_endings(jobs: list[JobRow], scenario: Scenario) -> None:
    """Figures over only some of the jobs would mislead, so each must be there, and once."""
    endings = Counter(job.job for job in jobs)
    for name in (*(job.name for job in scenario.grid.jobs), *endings):
        if endings[name] != 1:
            cause = "has not ended; the run is not over, or no actor submits it" if not endings[name] else "ended twice"
            raise SimulationError(f"job {name} {cause}")


def _order_jobs(jobs: Table[Any], scenario: Scenario) -> None:
    order = {job.name: position for position, job in enumerate(scenario.grid.jobs)}
    jobs.sort(key=lambda job: order.get(job.job, len(order)))
    jobs.sort(key=attrgetter("submit"))


def _count_once(jobs: Table[Any], attempts: Table[Any]) -> None:
    """An element cannot know that its result came second, or never reached its user."""
    counted = {job.job: job for job in jobs if job.status == "done"}
    for index, attempt in enumerate(attempts):
        if attempt.status == "done":
            job = counted.get(attempt.job)
            if job and job.finish == attempt.finish and job.start == attempt.start and job.site == attempt.site:
                del counted[job.job]
            else:
                attempts[index] = attempt._replace(status="discarded")
