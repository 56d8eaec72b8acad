"""Rules `route` and `bandwidth`."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import accumulate
from math import fsum, inf

from actors import Link
from actors.records import LoadRow, TransferRow
from director import not_after, tolerance
from gridstage.audit.evidence import Evidence, Violation


def check(evidence: Evidence) -> Iterator[Violation]:
    carried: dict[tuple[str, str], list[_Demand]] = defaultdict(list)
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
    clocks: dict[str, _FreeTime] = {}
    for transfer in evidence.transfers:
        steps = evidence.routes.get(transfer.route, [])
        if not _leads_there(evidence, transfer):
            detail = f"route {transfer.route} does not join its ends, {transfer.source} and {transfer.destination}"
            yield Violation("route", transfer.start, (transfer.file,), detail)
        latency = fsum(evidence.grid.link(step.link).latency for step in steps)
        if not not_after(transfer.start + latency, transfer.finish):
            yield Violation(
                "route", transfer.finish, (transfer.file,), f"it arrives sooner than the latency, {latency} s"
            )
        for (name, direction), crossings in Counter((step.link, step.direction) for step in steps).items():
            link = evidence.grid.link(name)
            clock = clocks.get(name) or clocks.setdefault(
                name, _FreeTime(least if link.load is None else link.load, loads[name] if link.load is None else [])
            )
            seconds = transfer.bytes / link.bandwidth * (1 if link.sharing == "none" else crossings)
            rounding = 4 * tolerance(transfer.finish) + 1e-9 * seconds
            if seconds > rounding:
                demand = _Demand(
                    clock.at(transfer.finish - latency), clock.at(transfer.start), seconds - rounding, transfer
                )
                carried[name, "both" if link.sharing == "shared" else direction].append(demand)
    for (name, direction), demands in carried.items():
        link = evidence.grid.link(name)
        for sharers in ([each] for each in demands) if link.sharing == "none" else [demands]:
            for late in _overdue(sharers):
                detail = f"{link.bandwidth:.12g} B/s cannot carry it in time, with the rest of the traffic {direction}"
                yield Violation("bandwidth", late.finish, (name, late.file), detail)


@dataclass(order=True)
class _Demand:
    """Seconds of a link's whole bandwidth, needed between two readings of its `_FreeTime`."""

    due: float
    ready: float
    left: float
    transfer: TransferRow = field(compare=False)


class _FreeTime:
    """A clock that runs slower by the share of a link that background traffic takes."""

    def __init__(self, least: float, periods: list[LoadRow]) -> None:
        """Outside the periods, the load is taken to be the least that it can."""
        self._least = least
        self._periods = periods
        self._lost = [0.0, *accumulate((row.finish - row.start) * (row.load - least) for row in periods)]

    def at(self, time: float) -> float:
        free = time * (1 - self._least)
        begun = bisect_right(self._periods, time, key=lambda row: row.start)
        if not begun:
            return free
        last = self._periods[begun - 1]
        return free - self._lost[begun - 1] - (min(time, last.finish) - last.start) * (last.load - self._least)


def _overdue(demands: list[_Demand]) -> Iterator[TransferRow]:
    """Serve the earliest due first. If that misses an arrival, so does every other way of sharing the link."""
    waiting: list[_Demand] = []
    now = -inf
    for demand in [*sorted(demands, key=lambda each: each.ready), None]:
        until = inf if demand is None else demand.ready
        while waiting and now < until:
            first = waiting[0]
            if now + first.left > first.due:
                yield heappop(waiting).transfer
            elif now + first.left <= until:
                now += heappop(waiting).left
            else:
                first.left -= until - now
                break
        if demand is not None:
            now = until
            heappush(waiting, demand)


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
        links = [evidence.grid.storage[element].link]
    elif element is not None:
        attempt = evidence.finished.get(transfer.job)
        if attempt is not None and attempt.element == element:
            number, _, kind = evidence.workers(attempt)[0]
            links = [evidence.grid.link(f"{element}/{number}")] if kind.bandwidth or kind.latency else []
        links.append(evidence.grid.compute[element].backbone)
    return [(link.name, "both" if link.sharing == "shared" else way) for link in links if link is not None]
