"""Rule `records`: every row speaks of things that exist."""

from collections.abc import Container, Iterator
from itertools import filterfalse
from typing import Any

from actors.records import KEYWORDS
from gridstage.audit.evidence import Evidence, Violation


def check(evidence: Evidence) -> Iterator[Violation]:
    try:
        grid, jobs = evidence.grid, evidence.demands
    except ValueError as error:
        yield Violation("records", None, ("submissions.csv",), f"its site_runtimes or tags cannot be read: {error}")
        return
    tasks = {name for name, job in jobs.items() if job.task is not None}
    sites, elements = set(grid.sites), {None, *grid.compute, *grid.storage}
    jobs_or_none = {"", *jobs}
    allowed: dict[str, dict[str, Container[Any]]] = {
        "jobs": {
            "job": jobs,
            "site": {None, *sites},
            "user": {None, *grid.users},
        },
        "submissions": {"cores": range(1, 10**9 + 1), "site": {None, *sites}, "user": {None, *grid.users}},
        "requests": {"job": jobs, "file": evidence.sizes},
        "edges": {"parent": {None, *tasks}, "child": tasks},
        "outputs": {"job": jobs},
        "files": {"element": {None, *grid.storage}, "job": {None, *jobs}},
        "file_waits": {"job": jobs},
        "tape": {"library": grid.tapes, "file": evidence.sizes},
        "attempts": {
            "job": jobs,
            "site": sites,
            "element": grid.compute,
        },
        "inputs": {
            "job": jobs,
            "file": evidence.sizes,
            "site": sites,
            "element": {None, *grid.storage},
        },
        "transfers": {
            "job": jobs_or_none,
            "source": sites,
            "destination": sites,
            "from_element": elements,
            "to_element": elements,
        },
        "replicas": {
            "file": evidence.sizes,
            "element": grid.storage,
        },
        "reservations": {"job": jobs_or_none},
        "failures": {
            "target": {
                *sites,
                *elements,
                *(name for link in grid.topology.links for name in link.names),
            }
        },
    }
    for table in allowed | KEYWORDS:
        for column, known in {**allowed.get(table, {}), **KEYWORDS.get(table, {})}.items():
            for value in dict.fromkeys(filterfalse(known.__contains__, evidence.tables[table].values(column))):
                yield Violation("records", None, (f"{table}.csv", str(value)), f"this {column} does not exist")
    for name in dict.fromkeys(
        row.link for table in ("routes", "loads", "link_changes") for row in evidence.tables[table]
    ):
        try:
            evidence.grid.link(name)
        except KeyError:
            yield Violation("records", None, (name,), "this link does not exist")
    for resource, aspect in dict.fromkeys((row.resource, row.aspect) for row in evidence.tables["reservations"]):
        try:
            evidence.capacity(resource, aspect)
        except (KeyError, ValueError):
            yield Violation("records", None, ("reservations.csv", resource), "this resource does not exist")
    for attempt in {(each.element, each.workers): each for each in evidence.attempts}.values():
        try:
            element = grid.compute.get(attempt.element)
            shares = [cores for _, cores, _ in evidence.workers(attempt)] if element else []
            sound = element is None or (all(cores > 0 for cores in shares) and bool(shares) != element.time_shared)
        except ValueError:
            sound = False
        if not sound:
            yield Violation(
                "records", attempt.placed, (attempt.job, attempt.element), f"no workers are {attempt.workers!r}"
            )
    for attempt in evidence.attempts:
        if attempt.start is None and attempt.status in ("done", "discarded"):
            yield Violation("records", attempt.placed, (attempt.job,), "it has finished without starting")
    for row in evidence.tables["failures"]:
        workers = grid.compute[row.target].workers if row.target in grid.compute else 0
        if not all(each.isdecimal() and len(each) < 10 and int(each) < workers for each in (row.workers or "").split()):
            yield Violation("records", row.start, ("failures.csv", row.target), f"no workers are {row.workers!r}")
    for job, status, submit, site, start, finish in evidence.tables["jobs"].zipped(
        "job", "status", "submit", "site", "start", "finish"
    ):
        if status == "done" and (site is None or start is None or finish is None):
            yield Violation("records", submit, (job,), "it is done, but lacks a site, a start or a finish")
