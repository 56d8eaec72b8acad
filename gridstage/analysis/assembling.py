"""From a finished Director to a summary and tables."""

import platform
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress, count, repeat
from typing import Any

import numpy as np

from actors.records import ROW_TYPES
from director import Director, SimulationError
from gridstage.analysis.accounts import account_figures
from gridstage.analysis.jobs import file_table, job_table
from gridstage.analysis.summary import first_submission, summarise
from gridstage.analysis.usage import usage_tables
from gridstage.results.derived import USAGE_TYPES
from gridstage.results.formats import FORMAT, digest_of
from gridstage.results.tables import Table, plain_cell
from gridstage.version import VERSION
from topologies import Scenario


def assemble(scenario: Scenario, director: Director) -> tuple[dict[str, Any], dict[str, Table[Any]]]:
    """Stop a Director that has run to its end, and give the summary and the tables of its run."""
    listed, grid = scenario.workload.column("name"), scenario.grid
    due = listed[: len(listed) - len(scenario.workload.triggered)]  # a triggered job's data may never have appeared
    _require_endings(director.records["jobs"].column("job") if "jobs" in director.records else [], due)
    director.stop()
    tables = _recorded_tables(director)
    written, tables["files"] = tables["files"], file_table(grid)
    tables["files"].extend(written)
    _put_in_order(tables, listed)
    tables["transfers"] = tables["transfers"].taken(
        np.argsort(tables["transfers"].column("start"), kind="stable").tolist()
    )
    tables["attempts"] = _counted_once(tables["jobs"], tables["attempts"])
    tables["jobs"] = job_table(grid, tables)
    summary = {
        "format": FORMAT,
        "scenario": scenario.name,
        "seed": scenario.seed,
        **summarise(tables, grid),
        "tokens": director.delivered,
        "digest": digest_of(tables),
        "notes": list(scenario.notes),
        "plugins": scenario.plugins(),
        "versions": {"gridstage": VERSION, "python": platform.python_version(), "numpy": np.__version__},
    }
    tables |= usage_tables(grid, tables, first_submission(tables), summary["makespan"])
    summary |= account_figures(grid, tables["accounts"])
    order = {workflow.name: number for number, workflow in enumerate(scenario.workload.workflows)}
    tables["workflows"].sort(key=lambda row: order[row.workflow])
    return summary, tables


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
    """Figures over only some of the jobs would mislead, so each must be there, and once."""
    if len(names := set(ended)) == len(ended) and names.issuperset(listed):
        return
    endings = Counter(ended)
    for name in (*listed, *endings):
        if name not in endings:
            raise SimulationError(f"job {name} has not ended; the run is not over, or no actor submits it")
        if endings[name] > 1:
            raise SimulationError(f"job {name} ended twice")


def _put_in_order(tables: dict[str, Table[Any]], listed: Sequence[str]) -> None:
    """Jobs stand in order of submission, and those of one instant as they were listed."""
    position = dict(zip(listed, count()))
    for name in ("jobs", "submissions"):
        ranks = np.fromiter(map(position.get, tables[name].values("job"), repeat(len(listed))), int)
        order = np.lexsort((ranks, np.fromiter(tables[name].values("submit"), float)))
        if (order[1:] < order[:-1]).any():
            tables[name] = tables[name].taken(order.tolist())


def _counted_once(jobs: Table[Any], attempts: Table[Any]) -> Table[Any]:
    """An element cannot know that its result came second, or never reached its user."""
    statuses = attempts.column("status")
    finishers = Counter(compress(attempts.values("job"), map("done".__eq__, statuses)))
    # A job that is done and has finished once needs no closer look.
    finishers.subtract(compress(jobs.values("job"), map("done".__eq__, jobs.values("status"))))
    doubtful = set(+finishers)
    if not doubtful:
        return attempts
    columns = "job", "status", "site", "start", "finish"
    counted = {row for row in jobs.zipped(*columns) if row[0] in doubtful}
    for index, attempt in enumerate(attempts.zipped(*columns)):
        if attempt in counted:
            counted.remove(attempt)
        elif attempt[1] == "done" and attempt[0] in doubtful:
            statuses[index] = "discarded"
    cells = zip(attempts.columns, attempts.cells, strict=True)
    return Table.of_columns(attempts.row_type, [statuses if name == "status" else own for name, own in cells])
