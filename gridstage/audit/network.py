"""Rules `route` and `bandwidth`: every transfer takes a way that exists, and no link carries more than it can."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

import director
from actors import Link, Platform
from actors.records import LinkChangeRow, LoadRow, TransferRow
from gridstage.audit.evidence import Evidence, Violation, offenders
from gridstage.audit.feasibility import overdue
from gridstage.results.arrays import Floats, Mask, Positions, not_after, tolerance
from gridstage.results.joins import combined

_Steps = list[tuple[str, str]]
"""The names of some links, each with a direction."""


def check(evidence: Evidence) -> Iterator[Violation]:
    yield from _check_routes(evidence)
    yield from _check_bandwidths(evidence)


def _check_routes(evidence: Evidence) -> Iterator[Violation]:
    if not (transfers := evidence.transfers):
        return
    for (row,) in offenders(transfers, ~_RouteCheck(evidence).verdicts()):
        detail = f"route {row.route} does not join its ends, {row.source} and {row.destination}"
        yield Violation("route", row.start, (row.file,), detail)
    latencies = evidence.latencies()
    is_early = ~not_after(transfers.numbers("start") + latencies, transfers.numbers("finish"))
    for row, latency in offenders(transfers, is_early, latencies):
        yield Violation("route", row.finish, (row.file,), f"it arrives sooner than the latency, {latency} s")


def _check_bandwidths(evidence: Evidence) -> Iterator[Violation]:
    """Check that each background load is possible, and that each link could have carried its transfers."""
    loads: dict[str, list[LoadRow]] = defaultdict(list)
    least, most = evidence.load_range
    for row in sorted(evidence.tables["loads"]):
        overlaps = loads[row.link] and not director.not_after(loads[row.link][-1].finish, row.start)
        if overlaps or row.finish < row.start or not least <= row.load <= most:
            yield Violation(
                "bandwidth", row.start, (row.link,), f"the scenario cannot give it a load of {row.load} then"
            )
        else:
            loads[row.link].append(row)
    changes: dict[str, list[LinkChangeRow]] = defaultdict(list)
    for change in evidence.tables["link_changes"]:
        changes[change.link].append(change)
    directions: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, direction in evidence.crossings.hops:
        directions[name, "both" if evidence.grid.link(name).sharing == "shared" else direction].append(direction)
    transfers = evidence.transfers
    sizes, start, finish = map(transfers.numbers, ("bytes", "start", "finish"))
    sent = finish - evidence.latencies()
    for (name, way), own in directions.items():
        link = evidence.grid.link(name)
        crossed = np.concatenate([evidence.crossings.transfers_on(name, direction) for direction in own])
        rows, crossings = np.unique(crossed, return_counts=True)
        paces = (1 if link.sharing == "none" else crossings) / link.bandwidth
        seconds = sizes[rows] * paces * (1 - 1e-9) - 4 * tolerance(finish[rows])
        rows, seconds = rows[seconds > 0], seconds[seconds > 0]
        clock = _LinkClock(link, least, loads[name], changes[name])
        ready, due = clock.at(start[rows]), clock.at(sent[rows])
        is_late = ready + seconds > due if link.sharing == "none" else overdue(ready, due, seconds)
        for (row,) in offenders(transfers, is_late, rows=rows):
            detail = f"{link.bandwidth:.12g} B/s cannot carry it in time, with the rest of the traffic {way}"
            yield Violation("bandwidth", row.finish, (name, row.file), detail)


class _LinkClock:
    """This counts the seconds of its usual bandwidth that a link has offered to the grid's own transfers.

    It runs slower by the share that background traffic takes, and faster or slower while the bandwidth is another.
    Outside the recorded periods, a varying load is taken to be the least that it can.
    """

    def __init__(self, link: Link, least_load: float, loads: list[LoadRow], changes: list[LinkChangeRow]) -> None:
        self._least = least_load if link.load is None else link.load
        self._loads = loads if link.load is None else []
        self._changes = [(row.time, row.bandwidth / link.bandwidth) for row in changes]

    def at(self, times: Floats) -> Floats:
        """Return the clock's reading at each of these times."""
        if not self._changes:
            return self._free(times)
        since, paces = np.array([(0.0, 1.0), *self._changes]).T
        free = self._free(since)
        readings = np.append(0.0, (paces[:-1] * np.diff(free)).cumsum())
        last = np.maximum(since.searchsorted(times, "right") - 1, 0)
        offered: Floats = readings[last] + paces[last] * (self._free(times) - free[last])
        return offered

    def _free(self, times: Floats) -> Floats:
        free = times * (1 - self._least)
        if not self._loads:
            return free
        start, finish, extra = np.array([(row.start, row.finish, row.load - self._least) for row in self._loads]).T
        lost, last = np.append(0.0, ((finish - start) * extra).cumsum()), start.searchsorted(times, "right") - 1
        return np.where(
            last < 0, free, free - lost[last] - (np.minimum(times, finish[last]) - start[last]) * extra[last]
        )


class _RouteCheck:
    """A route is the source's own links, a walk or the declared route between the sites, and the destination's."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._grid = evidence.grid
        self._fixed_links = cache(partial(_links_of_element, evidence.grid))
        self._next_node = cache(partial(_across, evidence.grid))

    def verdicts(self) -> Mask:
        """Say for each transfer whether its route joins its ends. Each different way is judged once."""
        transfers = self._evidence.transfers
        columns = list(map(transfers.categories, ("route", "source", "destination", "from_element", "to_element")))
        keys: Positions = columns[0].codes
        for first in (1, 3):  # Numbering the keys afresh keeps them within 64 bits.
            for column in columns[first : first + 2]:
                keys = combined(keys, column.codes, len(column.values))
            _, examples, keys = np.unique(keys, return_index=True, return_inverse=True)
        ways = zip(*([each.values[code] for code in each.codes[examples].tolist()] for each in columns), strict=True)
        verdicts = [
            self._leads(route, source, destination, self._fixed_links(up, "forward"), self._fixed_links(down, "back"))
            for route, source, destination, up, down in ways
        ]
        is_sound: Mask = np.array(verdicts, bool)[keys]
        # Where workers have links of their own, the way depends on the job too.
        linked = [address for address, element in self._grid.compute.items() if element.has_worker_links]
        for number, row in transfers.rows_where(columns[3].among(*linked) | columns[4].among(*linked)):
            ends = self._own_links(row, row.from_element, "forward"), self._own_links(row, row.to_element, "back")
            is_sound[number] = self._leads(row.route, row.source, row.destination, *ends)
        return is_sound

    def _leads(self, route: int, source: str, destination: str, up: _Steps, down: _Steps) -> bool:
        middle = steps = self._evidence.routes.get(route, [])
        if up or down:
            middle = steps[len(up) : len(steps) - len(down)]
            if steps != [*up, *middle, *reversed(down)]:
                return False
        if source == destination:
            return not middle
        if (declared := self._grid.topology.declared(source, destination)) is not None:
            return middle == [(link.name, direction) for link, direction in declared]
        node: str | None = source
        for step in middle:
            node = self._next_node(node, step)
        return node == destination

    def _own_links(self, transfer: TransferRow, element: str | None, way: str) -> _Steps:
        """Return the links from an element, or from the first worker of the job there, up to the site's gateway."""
        evidence, shared = self._evidence, self._fixed_links(element, way)
        is_edge = transfer.purpose == "edge"
        if element not in self._grid.compute or (is_edge and (way == "back" or evidence.is_format_1)):
            return shared
        # The worker is the first of one of the attempts there of the job, or of the task that made the edge.
        crossed = {link for link, _ in evidence.routes.get(transfer.route, [])}
        edge = evidence.edges.get(transfer.file) if is_edge else None
        job = edge.parent or "" if edge else transfer.job
        tries = (each for each in evidence.tries.get(job, ()) if each.element == element)
        firsts = [first for each in tries for first in evidence.workers(each)[:1]]
        # A booking may have been lost, or its workflow have failed, before it became an attempt.
        if evidence.reserves and (evidence.can_fail or (job not in evidence.finished and not firsts)):
            names: list[str | None] = [None, *(name for name in crossed if name.startswith(f"{element}/"))]
        else:
            names = [f"{element}/{number}" if kind.bandwidth or kind.latency else None for number, _, kind in firsts]
        name = next((name for name in names if name in crossed), None if None in names or not names else names[0])
        return _steps([self._grid.link(name)] if name else [], way) + shared


def _across(grid: Platform, node: str | None, step: tuple[str, str]) -> str | None:
    """Return the node to which a step leads from this one, or None if it does not set out from there."""
    link = grid.link(step[0])
    if link.ends is None or node not in link.ends:
        return None
    is_forward = node == link.ends[0]
    return link.ends[is_forward] if [step] == _steps([link], "forward" if is_forward else "back") else None


def _links_of_element(grid: Platform, element: str | None, way: str) -> _Steps:
    """Return the links from an element up to its site's gateway, without those of its workers."""
    if element is not None and element in grid.storage:
        return _steps([link for link in grid.storage[element].links(None) if link.only in (None, way)], way)
    backbone = None if element is None else grid.compute[element].backbone
    return _steps([backbone] if backbone else [], way)


def _steps(links: list[Link], way: str) -> _Steps:
    return [(link.name, "both" if link.sharing == "shared" else way) for link in links]
