"""Rules `route` and `bandwidth`."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, pairwise

from actors import Link
from actors.records import LinkChangeRow, LoadRow, TransferRow
from director import not_after, tolerance
from gridstage.audit.evidence import Evidence, Violation
from gridstage.audit.feasibility import Demand, overdue


def check(evidence: Evidence) -> Iterator[Violation]:
    carried: dict[tuple[str, str], list[Demand]] = defaultdict(list)
    loads: dict[str, list[LoadRow]] = defaultdict(list)
    least, most = evidence.load_range
    for row in sorted(evidence.tables["loads"]):
        overlaps = loads[row.link] and not not_after(loads[row.link][-1].finish, row.start)
        if overlaps or row.finish < row.start or not least <= row.load <= most:
            yield Violation(
                "bandwidth", row.start, (row.link,), f"the scenario cannot give it a load of {row.load} then"
            )
        else:
            loads[row.link].append(row)
    changes: dict[str, list[LinkChangeRow]] = defaultdict(list)
    for change in evidence.tables["link_changes"]:
        changes[change.link].append(change)

    @cache
    def use_of(name: str, direction: str, crossings: int) -> tuple[list[Demand], Callable[[float], float], float]:
        """The demands on a link, its clock, and the seconds that one byte of a transfer takes of it."""
        link = evidence.grid.link(name)
        free = _FreeTime(least if link.load is None else link.load, loads[name] if link.load is None else [])
        clock = _rescaled(free.at, link.bandwidth, changes[name]) if name in changes else free.at
        demands = carried[name, "both" if link.sharing == "shared" else direction]
        return demands, clock, (1 if link.sharing == "none" else crossings) / link.bandwidth

    @cache
    def uses_of(route: int) -> list[tuple[list[Demand], Callable[[float], float], float]]:
        steps = [(step.link, step.direction) for step in evidence.routes.get(route, [])]
        return [use_of(*step, steps.count(step)) for step in dict.fromkeys(steps)]

    sound, compute = set[tuple[object, ...]](), evidence.grid.compute
    for transfer in evidence.transfers:
        source, destination, size, start, finish = transfer[1:6]
        ends = transfer.from_element, transfer.to_element
        if (way := (transfer.route, source, destination, *ends)) not in sound:
            if not _leads_there(evidence, transfer):
                detail = f"route {transfer.route} does not join its ends, {source} and {destination}"
                yield Violation("route", start, (transfer.file,), detail)
            elif not any(compute[each].has_worker_links for each in ends if each is not None and each in compute):
                sound.add(way)  # else the way depends on the job's worker
        latency = evidence.latency(transfer)
        if not not_after(start + latency, finish):
            yield Violation("route", finish, (transfer.file,), f"it arrives sooner than the latency, {latency} s")
        slack = 4 * tolerance(finish)
        for demands, clock, pace in uses_of(transfer.route):
            if (seconds := size * pace * (1 - 1e-9) - slack) > 0:
                demands.append(Demand(clock(finish - latency), clock(start), seconds, transfer))
    for (name, direction), demands in carried.items():
        link = evidence.grid.link(name)
        for sharers in ([each] for each in demands) if link.sharing == "none" else [demands]:
            for late in overdue(sharers):
                detail = f"{link.bandwidth:.12g} B/s cannot carry it in time, with the rest of the traffic {direction}"
                yield Violation("bandwidth", late.finish, (name, late.file), detail)


class _FreeTime:
    """A clock that runs slower by the share of a link that background traffic takes."""

    def __init__(self, least: float, periods: list[LoadRow]) -> None:
        """Outside the periods, the load is taken to be the least that it can."""
        self._least = least
        self._periods = periods
        self._lost = [0.0, *accumulate((row.finish - row.start) * (row.load - least) for row in periods)]

    def at(self, time: float) -> float:
        free = time * (1 - self._least)
        begun = bisect_right(self._periods, time, key=lambda row: row.start) if self._periods else 0
        if not begun:
            return free
        last = self._periods[begun - 1]
        return free - self._lost[begun - 1] - (min(time, last.finish) - last.start) * (last.load - self._least)


def _rescaled(clock: Callable[[float], float], usual: float, changes: list[LinkChangeRow]) -> Callable[[float], float]:
    """The clock, running faster or slower while the link has another bandwidth."""
    times, paces = [0.0, *(row.time for row in changes)], [1.0, *(row.bandwidth / usual for row in changes)]
    spans = (pace * (clock(end) - clock(start)) for pace, (start, end) in zip(paces, pairwise(times), strict=False))
    readings = [0.0, *accumulate(spans)]

    def at(time: float) -> float:
        last = max(bisect_right(times, time) - 1, 0)
        return readings[last] + paces[last] * (clock(time) - clock(times[last]))

    return at


def _leads_there(evidence: Evidence, transfer: TransferRow) -> bool:
    """A route is the source's own links, a walk or the declared route between the sites, and the destination's."""
    steps = [(step.link, step.direction) for step in evidence.routes.get(transfer.route, [])]
    up = _own_links(evidence, transfer, transfer.from_element, "forward")
    down = _own_links(evidence, transfer, transfer.to_element, "back")[::-1]
    middle = steps[len(up) : len(steps) - len(down)]
    if steps != [*up, *middle, *down]:
        return False
    if transfer.source == transfer.destination:
        return not middle
    declared = evidence.grid.topology.declared(transfer.source, transfer.destination)
    if declared is not None:
        return middle == [(link.name, direction) for link, direction in declared]
    node = transfer.source
    for name, direction in middle:
        link = evidence.grid.link(name)
        if link.ends is None or node not in link.ends:
            return False
        forward = node == link.ends[0]
        if direction != ("both" if link.sharing == "shared" else "forward" if forward else "back"):
            return False
        node = link.ends[forward]
    return node == transfer.destination


def _own_links(evidence: Evidence, transfer: TransferRow, element: str | None, way: str) -> list[tuple[str, str]]:
    """From the element, or the first worker of the job, up to the site's gateway."""
    links: list[Link | None] = []
    if element is not None and element in evidence.grid.storage:
        links = [link for link in evidence.grid.storage[element].links(None) if link.only in (None, way)]
    elif element is not None and transfer.purpose == "edge" and (way == "back" or evidence.is_format_1):
        links = [evidence.grid.compute[element].backbone]
    elif element is not None:
        # The worker is the first of one of the attempts there of the job, or of the task that made the edge.
        crossed = {step.link for step in evidence.routes.get(transfer.route, [])}
        edge = evidence.edges.get(transfer.file) if transfer.purpose == "edge" else None
        job = edge.parent or "" if edge else transfer.job
        tries = (each for each in evidence.tries.get(job, ()) if each.element == element)
        firsts = [first for each in tries for first in evidence.workers(each)[:1]]
        # A booking may have been lost, or its workflow have failed, before it became an attempt.
        if evidence.reserves and (evidence.can_fail or (job not in evidence.finished and not firsts)):
            names: list[str | None] = [None, *(name for name in crossed if name.startswith(f"{element}/"))]
        else:
            names = [f"{element}/{number}" if kind.bandwidth or kind.latency else None for number, _, kind in firsts]
        name = next((name for name in names if name in crossed), None if None in names or not names else names[0])
        links = [evidence.grid.link(name)] if name else []
        links.append(evidence.grid.compute[element].backbone)
    return [(link.name, "both" if link.sharing == "shared" else way) for link in links if link is not None]
