"""From a finished Director to a summary and tables."""

import platform
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from actors.jobs.workload import Workload
from actors.records import ROW_TYPES
from director import Director, SimulationError
from gridstage.analysis.accounts import account_figures
from gridstage.analysis.jobs import file_table, job_table
from gridstage.analysis.reckoning import Reckoning
from gridstage.analysis.summary import summarise
from gridstage.analysis.usage import usage_tables
from gridstage.results.arrays import Numbering, Positions
from gridstage.results.derived import USAGE_TYPES
from gridstage.results.formats import FORMAT, digest_of
from gridstage.results.joins import last_rows
from gridstage.results.submitted import rows_in_jobs
from gridstage.results.tables import Table, plain_cell
from gridstage.version import VERSION
from topologies import Scenario

_JOINED_BY_JOB = ("jobs", "submissions", "attempts", "losses")


def assemble(scenario: Scenario, director: Director) -> tuple[dict[str, Any], dict[str, Table[Any]]]:
    """Stop a Director that has run to its end, and give the summary and the tables of its run."""
    grid, tables = scenario.grid, _ordered_tables(scenario.workload, director)
    written, tables["files"] = tables["files"], file_table(grid)
    tables["files"].extend(written)
    tables["attempts"] = _counted_once(tables)
    tables["jobs"] = _with_sites_of_kills(tables)
    reckoning = Reckoning(grid, tables)
    tables["jobs"] = job_table(grid, tables, reckoning)
    summary = {
        "format": FORMAT,
        "scenario": scenario.name,
        "seed": scenario.seed,
        **summarise(tables, grid, reckoning),
        "tokens": director.delivered,
        "digest": digest_of(tables),
        "notes": list(scenario.notes),
        "plugins": scenario.plugins(),
        "versions": {"gridstage": VERSION, "python": platform.python_version(), "numpy": np.__version__},
    }
    tables |= usage_tables(grid, tables, reckoning)
    summary |= account_figures(grid, tables["accounts"])
    order = {workflow.name: number for number, workflow in enumerate(scenario.workload.workflows)}
    tables["workflows"].sort(key=lambda row: order[row.workflow])
    return summary, tables


def _ordered_tables(workload: Workload, director: Director) -> dict[str, Table[Any]]:
    """Stop the Director. In its tables, jobs stand in order of submission, and those of one instant as listed."""
    numbering, listed = Numbering(), len(workload)
    numbering.of(workload.column("name"))  # Jobs that are not listed get later numbers.
    ended: Sequence[str] = director.records["jobs"].columns()[0] if "jobs" in director.records else []
    numbers = {"jobs": numbering.of(ended)}
    due = listed - len(workload.triggered)  # A triggered job's data may never have appeared.
    endings = np.bincount(numbers["jobs"], minlength=listed)
    if endings.max(initial=0) > 1 or not endings[:due].all():
        _require_endings(ended, workload.column("name")[:due])
    director.stop()
    tables = _recorded_tables(director)
    for name in _JOINED_BY_JOB:
        if name not in numbers or len(numbers[name]) != len(tables[name]):
            numbers[name] = numbering.of(tables[name].values("job"))
    different = len(numbering)
    del numbering
    for name in ("jobs", "submissions"):
        order = np.lexsort((np.minimum(numbers[name], listed), tables[name].numbers("submit")))
        tables[name], numbers[name] = _in_order(tables[name], order), numbers[name][order]
    tables["transfers"] = _in_order(tables["transfers"], tables["transfers"].numbers("start").argsort(kind="stable"))
    submitted = last_rows(numbers["submissions"], different)
    for name, own in numbers.items():
        tables[name].keep_rows_in(tables["submissions"], "job", submitted[own])
    return tables


def _in_order(table: Table[Any], order: Positions) -> Table[Any]:
    return table.taken(order) if (order[1:] < order[:-1]).any() else table


def _recorded_tables(director: Director) -> dict[str, Table[Any]]:
    tables: dict[str, Table[Any]] = {name: Table(row_type) for name, row_type in ROW_TYPES.items()}
    for name, rows in director.records.items():
        if name in ("trace", *USAGE_TYPES) or ROW_TYPES.get(name, rows.row_type) is not rows.row_type:
            raise SimulationError(f"a plug-in records into {name}, which is a table of Gridstage's own; rename it")
        columns: Sequence[Iterable[Any]] = (
            rows.columns() if name in ROW_TYPES else [map(plain_cell, own) for own in rows.columns()]
        )
        tables[name] = Table.of_columns(rows.row_type, columns)
    return tables


def _require_endings(ended: Sequence[str], listed: Sequence[str]) -> None:
    """Raise SimulationError unless each job has ended once, since figures over only some would mislead."""
    endings = Counter(ended)
    for name in (*listed, *endings):
        if name not in endings:
            raise SimulationError(f"job {name} has not ended; the run is not over, or no actor submits it")
        if endings[name] > 1:
            raise SimulationError(f"job {name} ended twice")


def _counted_once(tables: dict[str, Table[Any]]) -> Table[Any]:
    """Mark as discarded the attempts whose result came second or never reached its user, which no element can know."""
    jobs, attempts = tables["jobs"], tables["attempts"]
    owners, ended = tables["submissions"].rows_for([attempts, jobs], "job")
    is_done, size = attempts.categories("status").among("done"), len(tables["submissions"]) + 1
    # A job that is done and has finished once needs no closer look.
    surplus = np.bincount(owners[is_done] + 1, minlength=size)
    surplus[ended[jobs.categories("status").among("done")] + 1] -= 1
    is_doubtful = surplus > 0
    if not len(rows := (is_done & is_doubtful[owners + 1]).nonzero()[0]):
        return attempts
    statuses, key = attempts.column("status"), attrgetter("job", "status", "site", "start", "finish")
    counted = {key(job) for _, job in jobs.rows_where(is_doubtful[ended + 1])}
    for row, attempt in zip(rows.tolist(), map(key, attempts.rows_at(rows)), strict=True):
        if attempt in counted:
            counted.remove(attempt)
        else:
            statuses[row] = "discarded"
    return _with_column(attempts, "status", statuses)


def _with_sites_of_kills(tables: dict[str, Table[Any]]) -> Table[Any]:
    """Give each job that failed at its wall time the site of that attempt. Its ending names only that of a result."""
    jobs, attempts = tables["jobs"], tables["attempts"]
    killed = attempts.categories("status").among("killed").nonzero()[0]
    if not len(killed):
        return jobs
    rows = rows_in_jobs(tables, attempts)[killed]
    has_failed = jobs.categories("status").among("failed")[rows]
    sites = np.array(jobs.column("site"), object)
    sites[rows[has_failed]] = attempts.cells_at("site", killed[has_failed])
    return _with_column(jobs, "site", sites.tolist())


def _with_column(table: Table[Any], column: str, cells: list[Any]) -> Table[Any]:
    columns = zip(table.columns, table.cells, strict=True)
    return Table.of_columns(table.row_type, [cells if name == column else own for name, own in columns], table)
