"""What planners know of the grid: its kinds of cores, and idle routes between them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from actors.data.handoff import legs
from actors.platform.fitting import Column
from actors.platform.grid import Platform
from actors.platform.hardware import ComputeSpec
from actors.platform.links import Hop, Route
from actors.platform.memo import Memo
from tokens import Endpoint


class Pool(NamedTuple):
    """The cores of one speed in one element."""

    element: ComputeSpec
    position: int
    """Of the element."""
    speed: float
    workers: tuple[int, ...]
    cores: int


class Costs:
    """Elements are given by position. The last position, -1, is the services site."""

    def __init__(self, grid: Platform) -> None:
        self._grid = grid
        self._elements = grid.fitting.elements
        self._ends = [*(element.reader for element in self._elements), Endpoint(grid.services)]
        reads = [
            grid.topology.route(Endpoint(each.site), each.reader) if each.has_worker_links else Route(())
            for each in self._elements
        ]
        self._reads = np.array([[route.latency for route in reads], [1 / route.bandwidth for route in reads]])
        self._pools = Memo(self._find_pools)
        self._rows: dict[int, tuple[list[Route], Column]] = {}

    def pools(self, down: Mapping[int, frozenset[int]]) -> list[Pool]:
        return [pool for position in range(len(self._elements)) for pool in self._pools[position, down.get(position)]]

    def routes(self, source: int) -> list[Route]:
        """To each element."""
        return self._row(source)[0]

    def delays(self, source: int) -> Column:
        """Three rows, with a column for each element: its request's latency, the data's, and seconds a byte."""
        return self._row(source)[1]

    def reading(self, size: int) -> Column:
        """How long a task at each element holds its cores to read edges of that size over its worker's own link."""
        times: Column = self._reads[0] + size * self._reads[1]
        return times

    @cached_property
    def mean_transfer(self) -> tuple[float, float]:
        """Latency and seconds a byte, over pairs of distinct sites with cores."""
        one_each = list({end.site: index for index, end in reversed(list(enumerate(self._ends[:-1])))}.values())
        pairs = len(one_each) * (len(one_each) - 1)
        totals = sum((self.delays(each)[:, one_each].sum(axis=1) for each in one_each), np.zeros(3)) / max(pairs, 1)
        return float(totals[1]), float(totals[2])

    def _find_pools(self, key: tuple[int, frozenset[int] | None]) -> list[Pool]:
        position, down = key
        element, workers = self._elements[position], dict[float, list[int]]()
        for number in range(element.workers):
            if number not in (down or ()):
                workers.setdefault(element.group_of(number).speed, []).append(number)
        return [
            Pool(element, position, speed, tuple(own), sum(element.group_of(each).cores for each in own))
            for speed, own in workers.items()
        ]

    def _row(self, source: int) -> tuple[list[Route], Column]:
        if source not in self._rows:
            topology, start, ends = self._grid.topology, self._ends[source], self._ends[:-1]
            routes = [self._route(start, element.address) for element in self._elements]
            asking = [topology.between(end.site, start.site).latency for end in ends]
            delays = [asking, [route.latency for route in routes], [1 / route.bandwidth for route in routes]]
            self._rows[source] = routes, np.array(delays)
        return self._rows[source]

    def _route(self, start: Endpoint, element: str) -> Route:
        way = legs(self._grid, start, 1, element)
        hops = self._grid.topology.route(start, way[-1][1]).hops if way else ()
        # A plan does not say which worker will send, so edges are not taken to be in each other's way on its link.
        own = f"{start.element}/{start.worker}"
        return Route(
            tuple(Hop(replace(link, sharing="none"), to) if link.name == own else Hop(link, to) for link, to in hops)
        )
