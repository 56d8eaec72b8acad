"""From a finished Director to a summary and tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from actors.records import ROW_TYPES, JobRow
from director import Director, SimulationError
from gridstage.analysis.summary import summarise
from gridstage.analysis.usage import usage_tables
from gridstage.results.derived import USAGE_TYPES
from gridstage.results.tables import Table, digest, plain_cell
from gridstage.results.writing import FORMAT
from topologies import Scenario


def assemble(scenario: Scenario, director: Director) -> tuple[dict[str, Any], dict[str, Table[Any]]]:
    """Stop a Director that has run to its end, and give the summary and the tables of its run."""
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
    return summary, tables | usage_tables(scenario.grid, tables, summary["makespan"])


def _require_endings(jobs: Sequence[JobRow], scenario: Scenario) -> None:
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
