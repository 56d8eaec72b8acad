"""Leaves the start of a run out of its figures."""

from collections.abc import Mapping
from itertools import compress
from math import fsum
from typing import Any

from gridstage.analysis.accounts import account_figures, account_tables
from gridstage.analysis.summary import first_submission, ratio, summarise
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
    grid, origin = results.grid, max(warm_up, first_submission(results.tables))
    summary = summarise({**tables, **whole}, grid, since=warm_up, origin=origin)
    # Jobs of the warm-up still keep cores busy after it.
    done = [each for each in results.attempts if each.status == "done" and each.finish > max(warm_up, each.start)]
    busy = fsum(
        each.cores * each.computing * min((each.finish - warm_up) / (each.finish - each.start), 1) for each in done
    )
    last_finish = max((job.finish or 0.0 for job in results.jobs if job.status == "done"), default=0.0)
    span = max(last_finish - origin, 0.0)
    summary["utilisation"] = ratio(busy, span * sum(element.cores for element in grid.compute.values()))
    tables |= account_tables(grid, results.tables, origin)
    summary |= account_figures(grid, tables["accounts"])
    return Results(results.scenario, summary if kept else dict.fromkeys(summary), tables)


def _cut(name: str, table: Table[Any], kept: set[str], warm_up: float) -> Table[Any] | None:
    """Return a table without the rows of the warm-up, or None if it has no column by which to tell them."""
    if "job" in table.columns and name not in _NOT_OF_JOBS:
        is_kept = [job in kept for job in table.column("job")]
    elif column := next((column for column in _TIME_COLUMNS if column in table.columns), None):
        is_kept = [time >= warm_up for time in table.column(column)]
    else:
        return None
    return Table(table.row_type, compress(table, is_kept))
