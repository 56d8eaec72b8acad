"""How full each link was, by the grid's own transfers and by background load.

A transfer's record has its start, its arrival and its bytes, but not how its rate varied. It is taken as even.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from actors import Platform
from actors.platform.links import Hop, Link
from actors.records import LoadRow
from gridstage.analysis.crossings import LinkCrossings
from gridstage.pages.series import BINS, Span, time_means
from gridstage.results.arrays import Floats, Positions
from gridstage.results.run import RunData


def owner_of(link: Link, grid: Platform) -> str | None:
    """Return the element that a link inside a site belongs to, as `ral.ce` for the worker's link `ral.ce/0`."""
    names = () if link.ends else (link.name, link.name.rpartition("/")[0])
    return next((name for name in names if name in grid.storage or name in grid.compute), None)


def name_of(hop: Hop, grid: Platform) -> str:
    """Name a link's direction by its ends. An element's own link leads to its site."""
    link, owner = hop.link, owner_of(hop.link, grid)
    if owner in grid.storage and owner != link.name:
        return f"{'writing to' if hop.direction == 'back' else 'reading from'} {owner}"
    site = owner and grid.site_of(owner)
    ends = link.ends or (site and (link.name, site))
    if not ends:
        return link.name if hop.direction == "both" else f"{link.name} ({hop.direction})"
    one, other = ends[::-1] if hop.direction == "back" else ends
    way = f"{one} {'↔' if hop.direction == 'both' else '→'} {other}"
    return way if site or link.name == "-".join(ends) else f"{way} ({link.name})"


class BackgroundLoads:
    """This has the share of each link that other traffic took. A varying load is known only where a transfer met it."""

    def __init__(self, loads: Iterable[LoadRow]) -> None:
        self._periods: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
        for row in loads:
            self._periods[row.link].append((row.start, row.finish, row.load))

    def mean(self, link: Link) -> float:
        periods = [(finish - start, load) for start, finish, load in self._periods.get(link.name, ()) if finish > start]
        recorded = sum(length for length, _ in periods)
        return sum(length * load for length, load in periods) / recorded if periods else link.load or 0.0

    def at(self, link: Link, times: Floats) -> Floats:
        """Return the link's background load at each of these times."""
        if link.name not in self._periods:
            return np.full(len(times), link.load or 0.0)
        starts, _, loads = np.array(self._periods[link.name]).T
        return np.asarray(loads[np.maximum(np.searchsorted(starts, times, side="right") - 1, 0)])

    def over_time(self, link: Link, span: Span) -> Floats:
        """Return the mean over the recorded time in each part of the run, or 0 where none is recorded."""
        if link.name not in self._periods:
            return np.full(BINS, link.load or 0.0)
        starts, ends, loads = np.array(self._periods[link.name]).T
        known = time_means(starts, ends, span)[0]
        return np.asarray(time_means(starts, ends, span, loads)[0] / np.where(known > 0, known, 1))


class LinkUsage:
    """This says how much of each link's bandwidth the transfers of a run took, and when."""

    def __init__(self, results: RunData, span: Span) -> None:
        self._results = results
        self.loads = [row._replace(finish=min(row.finish, span.end)) for row in results.loads]
        self.background = BackgroundLoads(self.loads)
        transfers, routes = results.transfers, results.routes
        self._crossings = LinkCrossings(routes, transfers)
        self._start, finish, size = (transfers.numbers(name) for name in ("start", "finish", "bytes"))
        # The last byte is sent one latency before it arrives.
        taken = transfers.categories("route")
        latencies = routes.categories("link").mapped(lambda name: results.grid.link(name).latency)
        numbers = routes.categories("route").positions_in(taken.values) + 1
        delays = np.bincount(numbers, latencies, len(taken.values) + 1)[1:][taken.codes]
        sent = finish - delays * transfers.categories("status").among("done")
        self._end = np.maximum(sent, self._start)
        lasted = self._end - self._start
        self._rate = np.divide(size, lasted, out=np.zeros_like(size), where=lasted > 1e-9)

    def _crossing(self, hop: Hop) -> Positions:
        return self._crossings.transfers_on(hop.link.name, hop.direction)

    def over_time(self, hop: Hop, span: Span) -> Floats:
        """Return the share of the hop's bandwidth that transfers took in each part of the run."""
        own, link = self._crossing(hop), hop.link
        changes = [
            (0.0, link.bandwidth),
            *((row.time, row.bandwidth) for row in self._results.link_changes if row.link == link.name),
        ]
        since, widths = np.array(changes).T
        bandwidth = time_means(since, np.append(since[1:], span.end), span, widths)[0]
        return np.asarray(time_means(self._start[own], self._end[own], span, self._rate[own])[0] / bandwidth)

    @cached_property
    def hops(self) -> list[Hop]:
        """The directions of links that have a limit and are on any route."""
        hops: Iterable[Any] = ((self._results.grid.link(name), direction) for name, direction in self._crossings.hops)
        return [Hop(link, direction) for link, direction in hops if link.bandwidth < inf]

    @cached_property
    def fullest(self) -> Positions:
        """For each transfer, which of `hops` was fullest while it ran; -1 if none has a limit."""
        most, which = np.zeros(len(self._start)), np.full(len(self._start), -1, dtype=np.intp)
        for index, hop in enumerate(self.hops):
            own = (crossing := self._crossing(hop))[self._rate[crossing] > 0]
            start, end, rate = self._start[own], self._end[own], self._rate[own]
            if hop.link.sharing != "none" and len(own):
                order = np.argsort(times := np.concatenate([start, end]), kind="stable")
                rates = np.concatenate([rate, -rate])[order].cumsum()
                sent = np.concatenate([[0.0], (rates[:-1] * np.diff(times[order])).cumsum()])
                rate = (np.interp(end, times[order], sent) - np.interp(start, times[order], sent)) / (end - start)
            load = rate / hop.link.bandwidth + self.background.at(hop.link, (start + end) / 2)
            is_fuller = load > most[own] + 1e-6
            most[own[is_fuller]], which[own[is_fuller]] = load[is_fuller], index
        return which
