"""The table of jobs, and that of files."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from actors import Platform
from actors.records import EndingRow, FileRow
from gridstage.results.derived import JobRow
from gridstage.results.submitted import site_runtimes
from gridstage.results.tables import Table

_SHORTEST_COMPUTING = 10.0
"""In a bounded slowdown, a job counts as at least this long, so that tiny ones do not swamp the mean."""


def file_table(grid: Platform) -> Table[FileRow]:
    """Of the files that are there from the start."""
    names = [name for name, own in grid.masters.items() for _ in own]
    elements = [element for own in grid.masters.values() for element in own]
    times, events, jobs, reasons = ([cell] * len(names) for cell in (0.0, "master", None, ""))
    sizes = [grid.files[name].size for name in names]
    return Table.of_columns(FileRow, [names, sizes, times, elements, events, jobs, reasons])


def job_table(grid: Platform, tables: Mapping[str, Table[Any]]) -> Table[JobRow]:
    """The endings in `jobs`, with the columns that follow from each job's submission and its last attempt."""
    endings, attempts = tables["jobs"], tables["attempts"]
    keys = attempts.zipped("job", "status")
    last = {job: index for index, (job, status) in enumerate(keys) if status == "done"}
    rows = list(map(last.get, endings.column("job")))

    def of_attempt(column: str) -> list[Any]:
        cells = attempts.column(column)
        return [None if row is None else cells[row] for row in rows]

    def since_submit(times: list[Any]) -> list[float | None]:
        return [None if time is None else time - submit for time, submit in zip(times, submits, strict=True)]

    submits, computing = endings.column("submit"), of_attempt("computing")
    response = since_submit(endings.column("finish"))
    ratios = [
        None if whole is None or own is None else whole / (own if own > _SHORTEST_COMPUTING else _SHORTEST_COMPUTING)
        for whole, own in zip(response, computing, strict=True)
    ]
    derived = [
        since_submit(of_attempt("placed")),
        of_attempt("data_wait"),
        computing,
        since_submit(endings.column("start")),
        response,
        _estimates(grid, tables["submissions"], endings, of_attempt("element"), of_attempt("workers")),
        [ratio if ratio is None or ratio > 1 else 1.0 for ratio in ratios],
        list(map(dict(tables["submissions"].zipped("job", "recorded_wait")).get, endings.column("job"))),
    ]
    return Table.of_columns(JobRow, [*endings.cells[: len(EndingRow._fields)], *derived])


def _estimates(
    grid: Platform, submissions: Table[Any], endings: Table[Any], elements: list[Any], workers: list[Any]
) -> list[float | None]:
    """What schedulers expected all of each job to take on the cores that finished it, or on any if that is the same."""

    @cache
    def speed_of(element: str | None, text: str) -> float | None:
        numbers = [int(share.partition("x")[0]) for share in text.split()] or [0] if element else []
        return min((grid.compute[element or ""].group_of(number).speed for number in numbers), default=None)

    columns = "estimate", "estimate_speed", "length", "runtime", "site_runtimes"
    asked = dict(zip(submissions.column("job"), submissions.zipped(*columns), strict=True))
    estimates: list[float | None] = [None] * len(endings)
    cases = zip(endings.zipped("job", "site"), map(speed_of, elements, workers), strict=True)
    for index, ((job, site), speed) in enumerate(cases):
        estimate, stated_speed, length, runtime, by_site = asked[job]
        if estimate is not None:
            estimates[index] = estimate if stated_speed is None or speed is None else estimate * stated_speed / speed
        elif length is not None:
            estimates[index] = speed and length / speed
        else:
            estimates[index] = site_runtimes(by_site).get(site) if by_site else runtime
    return estimates
