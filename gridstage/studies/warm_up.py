"""Leaves the start of a run out of its figures."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from gridstage.analysis.accounts import account_figures, account_tables
from gridstage.analysis.reckoning import Reckoning
from gridstage.analysis.summary import ratio, summarise
from gridstage.results.arrays import exact_sum
from gridstage.results.tables import Table
from gridstage.running import Results

_TIME_COLUMNS = ("time", "submit", "due", "requested", "start", "placed")
_NOT_OF_JOBS = ("transfers", "transfer_queue", "reservations", "files")
"""In these tables, a row need not belong to any job."""
_NEEDED_WHOLE = ("failures", "detections", "files", "replicas")
TIMELESS = ("sites", "links", "vos", "routes", "timeline", "tokens")
"""These tables and figures are totals from time 0, so no warm-up can be left out of them."""


def after(results: Results, warm_up: float) -> Results:
    """Return the results with only the jobs submitted from the warm-up's end on, and the rows dated from then on."""
    kept = {job.job for job in results.jobs if job.submit >= warm_up}
    tables = {
        name: cut
        for name, table in results.tables.items()
        if name not in TIMELESS and (cut := _cut(name, table, kept, warm_up)) is not None
    }
    whole: Mapping[str, Table[Any]] = {name: results.tables[name] for name in _NEEDED_WHOLE}
    grid, of_all = results.grid, Reckoning.of(results)
    origin = max(warm_up, of_all.origin)
    summary = summarise({**tables, **whole}, grid, Reckoning(grid, tables, origin), since=warm_up)
    capacity = max(of_all.end - origin, 0.0) * sum(element.cores for element in grid.compute.values())
    summary["utilisation"] = ratio(_useful_after(results.attempts, of_all, warm_up), capacity)
    tables |= account_tables(grid, results.tables, origin, since=warm_up)
    summary |= account_figures(grid, tables["accounts"])
    return Results(results.scenario, summary if kept else dict.fromkeys(summary), tables)


def _useful_after(attempts: Table[Any], reckoning: Reckoning, warm_up: float) -> float:
    """Return the useful core-seconds after the warm-up, whose own jobs may still keep cores busy then.

    An attempt counts as if its pace had been even. What was saved of one that did not finish is its first part.
    """
    useful, start, finish = reckoning.useful_seconds(), attempts.numbers("start"), attempts.numbers("finish")
    rows = ((useful > 0) & (finish > start)).nonzero()[0]
    before = attempts.numbers("computing")[rows] * np.maximum(warm_up - start[rows], 0) / (finish - start)[rows]
    return exact_sum(attempts.numbers("cores")[rows] * np.maximum(useful[rows] - before, 0))


def _cut(name: str, table: Table[Any], kept: set[str], warm_up: float) -> Table[Any] | None:
    """Return a table without the rows of the warm-up, or None if it has no column by which to tell them."""
    if "job" in table.columns and name not in _NOT_OF_JOBS:
        is_kept = [job in kept for job in table.column("job")]
    elif column := next((column for column in _TIME_COLUMNS if column in table.columns), None):
        is_kept = [time >= warm_up for time in table.column(column)]
    else:
        return None
    return Table(table.row_type, compress(table, is_kept))
