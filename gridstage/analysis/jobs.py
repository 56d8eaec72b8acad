"""The table of jobs, and that of files."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, compress, repeat
from typing import Any

import numpy as np

from actors import Platform
from actors.records import EndingRow, FileRow
from gridstage.analysis.holding import shares_of
from gridstage.analysis.reckoning import Reckoning
from gridstage.results.arrays import Categories, Floats, Positions, rows_where, take
from gridstage.results.derived import JobRow
from gridstage.results.joins import last_rows
from gridstage.results.submitted import site_runtimes
from gridstage.results.tables import Table

_SHORTEST_COMPUTING = 10.0
"""In a bounded slowdown, a job counts as at least this long, so that tiny ones do not swamp the mean."""


def file_table(grid: Platform) -> Table[FileRow]:
    """Return a row for each master copy of the files that are there from the start."""
    files = grid.files
    copies = list(map(len, files.holders))

    def for_each_master(cells: Iterable[Any]) -> Iterable[Any]:
        return cells if sum(copies) == len(copies) else chain.from_iterable(map(repeat, cells, copies))

    times, events, jobs, reasons = (repeat(cell, sum(copies)) for cell in (0.0, "master", None, ""))
    names, sizes, elements = (
        for_each_master(files),
        for_each_master(iter(files.sizes)),
        chain.from_iterable(files.holders),
    )
    return Table.of_columns(FileRow, [names, sizes, times, elements, events, jobs, reasons])


def job_table(grid: Platform, tables: Mapping[str, Table[Any]], reckoning: Reckoning) -> Table[JobRow]:
    """Return the endings in `jobs`, with the columns that follow from each job's submission and attempts."""
    endings, attempts, submissions = tables["jobs"], tables["attempts"], tables["submissions"]
    asked = endings.rows_in(submissions, "job")
    last = take(finished_attempts(tables), asked, -1)

    def of_attempt(column: str) -> Floats:
        return take(attempts.numbers(column), last)

    savers, seconds = reckoning.credited
    resumed, saved = np.empty(0, np.intp), np.empty(0)
    if len(savers):
        by_job = take(np.bincount(attempts.rows_in(submissions, "job")[savers], seconds, len(submissions)), asked, 0.0)
        resumed = by_job.nonzero()[0]
        saved = by_job[resumed]

    def less_saved(waits: Floats) -> Floats:
        """Take off the time in which earlier attempts did the work that a job resumed from, since that was no wait."""
        waits[resumed] = np.maximum(waits[resumed] - saved, 0.0)
        return waits

    def columns() -> Iterator[Iterable[Any]]:
        """Yield the columns one at a time, so that only a few of a large table's are in memory together."""
        yield from endings.cells[: len(EndingRow._fields)]
        submit = endings.numbers("submit")
        yield less_saved(of_attempt("placed") - submit)
        yield of_attempt("data_wait")
        computing = of_attempt("computing")
        computing[resumed] += saved
        yield computing
        yield less_saved(endings.numbers("start") - submit)
        yield (response := endings.numbers("finish") - submit)
        yield _estimates(submissions, asked, endings, take(slowest_speeds(grid, attempts), last))
        yield np.maximum(response / np.maximum(computing, _SHORTEST_COMPUTING), 1.0)
        yield take(submissions.numbers("recorded_wait"), asked)

    return Table.of_columns(JobRow, columns(), alike=endings)


def finished_attempts(tables: Mapping[str, Table[Any]]) -> Positions:
    """Return for each row of `submissions` the row of the job's last attempt that is done, or -1."""
    attempts, submissions = tables["attempts"], tables["submissions"]
    is_done = attempts.categories("status").among("done")
    return last_rows(np.where(is_done, attempts.rows_in(submissions, "job"), -1), len(submissions))


def slowest_speeds(grid: Platform, attempts: Table[Any]) -> Floats:
    """Return the speed of each attempt's slowest worker, or of its element's first if it is time-shared."""
    elements = attempts.categories("element")
    speeds = elements.mapped(lambda address: grid.compute[address].groups[0].speed)
    is_mixed = elements.mapped(lambda address: len({each.speed for each in grid.compute[address].groups}) > 1, bool)
    if is_mixed.any():
        places = Categories.of(compress(attempts.zipped("element", "workers"), is_mixed.tolist()))
        speeds[is_mixed] = places.mapped(
            lambda place: min(grid.compute[place[0]].group_of(each).speed for each, _ in shares_of(place[1] or "0x0"))
        )
    return speeds


def _estimates(submissions: Table[Any], asked: Positions, endings: Table[Any], speeds: Floats) -> Floats:
    """Return each job's expected time on the cores that finished it, or on any cores if that makes no difference."""
    estimate, length = (take(submissions.numbers(name), asked) for name in ("estimate", "length"))
    scaled = estimate * take(submissions.numbers("estimate_speed"), asked) / speeds
    true = np.where(np.isnan(length), take(submissions.numbers("runtime"), asked), length / speeds)
    if any((by_site := submissions.categories("site_runtimes")).values):
        sites, times = endings.categories("site"), [site_runtimes(text or "{}") for text in by_site.values]
        for row in rows_where(take(by_site.mapped(bool, bool), asked, False) & np.isnan(length)):
            true[row] = times[by_site.codes[asked[row]]].get(sites.at(row), np.nan)
    return np.where(np.isnan(estimate), true, np.where(np.isnan(scaled), estimate, scaled))
