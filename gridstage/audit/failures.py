"""Rule `dead`: nothing runs on, or moves through, what is down."""

from collections.abc import Iterator
from functools import cache

from actors import Link
from director import tolerance
from gridstage.audit.evidence import Evidence, Violation


def check(evidence: Evidence) -> Iterator[Violation]:
    if not evidence.tables["failures"]:
        return
    downtime = evidence.downtime
    for attempt in evidence.attempts:
        element, failed = attempt.element, downtime.of_workers.get(attempt.element, ())
        workers = [number for number, _, _ in evidence.workers(attempt) if number in failed] if failed else []
        for worker in [None, *workers] if element in downtime.of else workers:
            if outage := evidence.down_within(element, attempt.placed, attempt.finish, worker):
                name = element if worker is None else f"{element}/{worker}"
                yield Violation("dead", max(outage[0], attempt.placed), (attempt.job, name), "it runs on what is down")
    for row in evidence.inputs:
        outage = downtime.during(row.element, row.time, row.time) if row.element in downtime.of else None
        if outage and outage[0] + tolerance(row.time) < row.time < outage[1] - tolerance(row.time):
            yield Violation("dead", row.time, (row.job, row.element or ""), f"it reads {row.file} from what is down")

    @cache
    def weak_parts(route: int) -> tuple[list[str], list[Link]]:
        """The nodes and links on a route that were ever down."""
        links = [evidence.grid.link(step.link) for step in evidence.routes.get(route, [])]
        nodes = [end for link in links for end in link.ends or () if end in downtime.of]
        return nodes, [link for link in links if link.names[0] in downtime.of]

    for transfer in evidence.transfers:
        ends = transfer.from_element, transfer.to_element, transfer.source, transfer.destination
        nodes, links = weak_parts(transfer.route)
        if nodes or links or not downtime.of.keys().isdisjoint(ends):
            sent = transfer.finish - evidence.latency(transfer)
            dead = [name for name in (*ends, *nodes) if evidence.down_within(name, transfer.start, sent)]
            dead += [link.name for link in links if _is_cut(evidence, link, transfer.start, sent)]
            for part in dict.fromkeys(dead):
                yield Violation("dead", transfer.start, (transfer.file, part or ""), "it moves through what is down")


def _is_cut(evidence: Evidence, link: Link, start: float, end: float) -> bool:
    """Parallel links are cut only while all of them are down."""
    first, *others = link.names
    if first in evidence.grid.compute or first in evidence.grid.storage:
        return False
    for name in (first, *others):
        outage = evidence.down_within(name, start, end)
        if outage is None:
            return False
        start, end = max(start, outage[0]), min(end, outage[1])
    return True
