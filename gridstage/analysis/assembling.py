"""From a finished Director to a summary and tables."""

import platform
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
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
from gridstage.results.arrays import Positions, looked_up
from gridstage.results.derived import USAGE_TYPES
from gridstage.results.formats import FORMAT, digest_of
from gridstage.results.submitted import rows_in_jobs
from gridstage.results.tables import Table, plain_cell
from gridstage.version import VERSION
from topologies import Scenario


def assemble(scenario: Scenario, director: Director) -> tuple[dict[str, Any], dict[str, Table[Any]]]:
    """Stop a Director that has run to its end, and give the summary and the tables of its run."""
    grid, tables = scenario.grid, _ordered_tables(scenario.workload, director)
    written, tables["files"] = tables["files"], file_table(grid)
    tables["files"].extend(written)
    tables["transfers"] = _in_order(tables["transfers"], tables["transfers"].numbers("start").argsort(kind="stable"))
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
    listed = workload.column("name")
    position = dict(zip(listed, count()))
    ended: Sequence[str] = director.records["jobs"].columns()[0] if "jobs" in director.records else []
    ranks = {"jobs": looked_up(position, ended)}
    due = len(listed) - len(workload.triggered)  # A triggered job's data may never have appeared.
    endings = np.bincount(ranks["jobs"] + 1, minlength=len(listed) + 1)
    if endings[0] or endings.max() > 1 or not endings[1 : due + 1].all():
        _require_endings(ended, listed[:due])
    director.stop()
    tables = _recorded_tables(director)
    for name in ("jobs", "submissions"):
        if len(ranks.get(name, ())) != len(tables[name]):
            ranks[name] = looked_up(position, tables[name].values("job"))
    del listed, position
    for name, own in ranks.items():
        tables[name] = _in_order(tables[name], np.lexsort((own.astype(np.uint32), tables[name].numbers("submit"))))
    return tables


def _in_order(table: Table[Any], order: Positions) -> Table[Any]:
    return table.taken(order.tolist()) if (order[1:] < order[:-1]).any() else table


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
    owners, ended, _ = tables["submissions"].rows_for([attempts, jobs, tables["losses"]], "job")
    is_done, size = attempts.categories("status").among("done"), len(tables["submissions"]) + 1
    # A job that is done and has finished once needs no closer look.
    surplus = np.bincount(owners[is_done] + 1, minlength=size)
    surplus[ended[jobs.categories("status").among("done")] + 1] -= 1
    doubtful = set(attempts.cells_at("job", (is_done & (surplus[owners + 1] > 0)).nonzero()[0]))
    if not doubtful:
        return attempts
    statuses = attempts.column("status")
    columns = "job", "status", "site", "start", "finish"
    counted = {row for row in jobs.zipped(*columns) if row[0] in doubtful}
    for index, attempt in enumerate(attempts.zipped(*columns)):
        if attempt in counted:
            counted.remove(attempt)
        elif attempt[1] == "done" and attempt[0] in doubtful:
            statuses[index] = "discarded"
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
