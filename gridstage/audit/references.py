"""Rule `records`: every row speaks of things that exist."""

from collections.abc import Container, Iterable, Iterator
from itertools import compress
from typing import Any

import numpy as np

from actors.records import KEYWORDS
from gridstage.analysis.holding import shares_of
from gridstage.audit.evidence import Evidence, Violation, offenders
from gridstage.results.arrays import Positions
from gridstage.results.submitted import ENCODED_COLUMNS

_WITH_JOBS = (
    "jobs",
    "requests",
    "outputs",
    "files",
    "file_waits",
    "attempts",
    "inputs",
    "transfers",
    "reservations",
    "abandoned_waits",
)
_MAY_BE_EMPTY = {("files", "job", None), ("transfers", "job", ""), ("reservations", "job", "")}
_WITH_FILES = ("requests", "tape", "inputs", "replicas")


def check(evidence: Evidence) -> Iterator[Violation]:
    """Check that every row can be read, names only things that exist, and has the cells that its status needs."""
    try:
        for column, decode in ENCODED_COLUMNS.items():
            for text in filter(None, evidence.submissions.categories(column).values):
                decode(text)
    except ValueError as error:
        yield Violation("records", None, ("submissions.csv",), f"its site_runtimes or tags cannot be read: {error}")
        return
    for table, column, values in _unknown_names(evidence):
        for value in dict.fromkeys(values):
            yield Violation("records", None, (f"{table}.csv", str(value)), f"this {column} does not exist")
    yield from _check_resources(evidence)
    yield from _check_workers(evidence)
    attempts, jobs = evidence.attempts, evidence.jobs
    has_finished = attempts.categories("status").among("done", "discarded")
    files = evidence.tables["files"]
    is_stored = files.categories("event").among("master", "written")
    for (row,) in offenders(files, is_stored & files.categories("element").among(None)):
        yield Violation("records", row.time, (row.file,), "it is stored, but at no element")
    for (row,) in offenders(attempts, has_finished & np.isnan(attempts.numbers("start"))):
        yield Violation("records", row.placed, (row.job,), "it has finished without starting")
    lacks = jobs.categories("site").among(None) | np.isnan(jobs.numbers("start")) | np.isnan(jobs.numbers("finish"))
    for (row,) in offenders(jobs, jobs.categories("status").among("done") & lacks):
        yield Violation("records", row.submit, (row.job,), "it is done, but lacks a site, a start or a finish")


def _unknown_names(evidence: Evidence) -> Iterator[tuple[str, str, Iterable[Any]]]:
    """Yield tables and columns, each with the values in it that name nothing."""
    grid, tables = evidence.grid, evidence.tables

    def unmatched(table: str, column: str, numbers: Positions) -> Iterable[Any]:
        names = compress(tables[table].values(column), (numbers < 0).tolist()) if (numbers < 0).any() else ()
        return (name for name in dict.fromkeys(names) if (table, column, name) not in _MAY_BE_EMPTY)

    for table, jobs in zip(
        _WITH_JOBS, evidence.submissions.rows_for(map(tables.__getitem__, _WITH_JOBS), "job"), strict=True
    ):
        yield table, "job", unmatched(table, "job", jobs)
    tables["files"].rows_for(map(tables.__getitem__, (*_WITH_FILES, "transfers")), "file")  # Each keeps its rows.
    for table in (name for name in _WITH_FILES if tables[name]):
        yield table, "file", unmatched(table, "file", evidence.file_of(tables[table]))
    submitted = evidence.submissions.zipped("job", "workflow") if tables["edges"] else ()
    tasks = {job for job, workflow in submitted if workflow is not None}
    sites, users, elements = set(grid.sites), {None, *grid.users}, {None, *evidence.elements}
    allowed: dict[str, dict[str, Container[Any]]] = {
        "jobs": {"site": {None, *sites}, "user": users},
        "submissions": {"cores": range(1, 10**9 + 1), "site": {None, *sites}, "user": users},
        "edges": {"parent": {None, *tasks}, "child": tasks},
        "files": {"element": {None, *grid.storage}},
        "tape": {"library": grid.tapes},
        "attempts": {"site": sites, "element": grid.compute},
        "abandoned_waits": {"element": grid.compute},
        "inputs": {"site": sites, "element": {None, *grid.storage}},
        "transfers": {"source": sites, "destination": sites, "from_element": elements, "to_element": elements},
        "replicas": {"element": grid.storage},
        "failures": {"target": {*sites, *elements, *(name for link in grid.topology.links for name in link.names)}},
    }
    for table in (name for name in allowed | KEYWORDS if tables[name]):
        for column, known in {**allowed.get(table, {}), **KEYWORDS.get(table, {})}.items():
            yield table, column, [value for value in tables[table].categories(column).values if value not in known]


def _check_resources(evidence: Evidence) -> Iterator[Violation]:
    with_links = (evidence.tables[table] for table in ("routes", "loads", "link_changes"))
    for name in dict.fromkeys(name for table in with_links for name in table.categories("link").values):
        try:
            evidence.grid.link(name)
        except KeyError:
            yield Violation("records", None, (name,), "this link does not exist")
    for resource, aspect in dict.fromkeys(evidence.tables["reservations"].zipped("resource", "aspect")):
        try:
            evidence.capacity(resource, aspect)
        except (KeyError, ValueError):
            yield Violation("records", None, ("reservations.csv", resource), "this resource does not exist")


def _check_workers(evidence: Evidence) -> Iterator[Violation]:
    grid, attempts = evidence.grid, evidence.attempts
    highest = attempts.categories("workers").mapped(_highest_worker)
    elements = attempts.categories("element")
    number = elements.mapped(lambda name: spec.workers if (spec := grid.compute.get(name)) else np.nan)
    is_shared = elements.among(*(name for name, spec in grid.compute.items() if spec.time_shared))
    is_wrong = ~np.isnan(number) & ((highest >= number) | ((highest < 0) != is_shared))
    for row in {(row.element, row.workers): row for (row,) in offenders(attempts, is_wrong)}.values():
        yield Violation("records", row.placed, (row.job, row.element), f"no workers are {row.workers!r}")
    for row in evidence.tables["failures"]:
        workers = grid.compute[row.target].workers if row.target in grid.compute else 0
        if not all(each.isdecimal() and len(each) < 10 and int(each) < workers for each in (row.workers or "").split()):
            yield Violation("records", row.start, ("failures.csv", row.target), f"no workers are {row.workers!r}")


def _highest_worker(text: str) -> float:
    """Return the highest number in an attempt's `workers`: -1 if it has none, and infinity if it is not well formed."""
    try:
        shares = shares_of(text)
    except ValueError:
        return np.inf
    is_sound = all(0 <= worker < 2**31 and 0 < cores < 2**31 for worker, cores in shares)
    return max((worker for worker, _ in shares), default=-1) if is_sound and (shares or not text) else np.inf
