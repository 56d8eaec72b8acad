"""The table of jobs, and that of files."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, compress, count, repeat
from operator import attrgetter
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
    times, events, jobs, reasons = (repeat(cell, len(names)) for cell in (0.0, "master", None, ""))
    sizes = map(attrgetter("size"), map(grid.files.__getitem__, names))
    return Table.of_columns(
        FileRow, [names, sizes, times, chain.from_iterable(grid.masters.values()), events, jobs, reasons]
    )


def job_table(grid: Platform, tables: Mapping[str, Table[Any]]) -> Table[JobRow]:
    """The endings in `jobs`, with the columns that follow from each job's submission and its last attempt."""
    endings, attempts, submissions = tables["jobs"], tables["attempts"], tables["submissions"]
    is_done = map("done".__eq__, attempts.values("status"))
    last = _rows_of(endings, compress(zip(attempts.values("job"), count()), is_done))
    if submissions.column("job") != endings.column("job"):
        submissions = submissions.taken(_rows_of(endings, zip(submissions.values("job"), count())))

    def of_attempt(column: str) -> Iterator[Any]:
        return map([*attempts.values(column), None].__getitem__, last)

    def since_submit(times: Iterable[Any]) -> list[float | None]:
        pairs = zip(times, endings.values("submit"), strict=True)
        return [None if time is None else time - submit for time, submit in pairs]

    def columns() -> Iterator[Iterable[Any]]:
        """One at a time, so that only a few of a large table's are in memory together."""
        yield from endings.cells[: len(EndingRow._fields)]
        yield since_submit(of_attempt("placed"))
        yield of_attempt("data_wait")
        yield (computing := list(of_attempt("computing")))
        yield since_submit(endings.values("start"))
        yield (response := since_submit(endings.values("finish")))
        yield _estimates(grid, submissions, endings, of_attempt("element"), of_attempt("workers"))
        ratios = (
            None
            if whole is None or own is None
            else whole / (own if own > _SHORTEST_COMPUTING else _SHORTEST_COMPUTING)
            for whole, own in zip(response, computing, strict=True)
        )
        yield [ratio if ratio is None or ratio > 1 else 1.0 for ratio in ratios]
        yield submissions.values("recorded_wait")

    return Table.of_columns(JobRow, columns())


def _rows_of(endings: Table[Any], numbered: Iterable[tuple[str, int]]) -> list[int]:
    """For each job, the last of the numbers that are given with its name, or else -1."""
    return list(map(dict(numbered).get, endings.values("job"), repeat(-1)))


def _estimates(
    grid: Platform, submissions: Table[Any], endings: Table[Any], elements: Iterable[Any], workers: Iterable[Any]
) -> Iterator[float | None]:
    """What schedulers expected all of each job to take on the cores that finished it, or on any if that is the same."""

    @cache
    def speed_of(element: str | None, text: str) -> float | None:
        numbers = [int(share.partition("x")[0]) for share in text.split()] or [0] if element else []
        return min((grid.compute[element or ""].group_of(number).speed for number in numbers), default=None)

    asked = submissions.zipped("estimate", "estimate_speed", "length", "runtime", "site_runtimes")
    cases = zip(asked, endings.values("site"), map(speed_of, elements, workers), strict=True)
    for (estimate, stated_speed, length, runtime, by_site), site, speed in cases:
        if estimate is not None:
            yield estimate if stated_speed is None or speed is None else estimate * stated_speed / speed
        elif length is not None:
            yield speed and length / speed
        else:
            yield site_runtimes(by_site).get(site) if by_site else runtime
