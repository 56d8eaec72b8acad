"""What planners know of the grid: its kinds of cores, and idle routes between them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from actors.data.handoff import legs
from actors.platform.fan import Fan
from actors.platform.fitting import Column
from actors.platform.grid import Platform
from actors.platform.hardware import ComputeSpec
from actors.platform.links import Hop, Route
from actors.platform.memo import Memo
from tokens import Endpoint


class CorePool(NamedTuple):
    """A pool is the cores of one speed in one element."""

    element: ComputeSpec
    position: int
    """The element's place among all the grid's compute elements."""
    speed: float
    workers: tuple[int, ...]
    cores: int


class Costs:
    """This knows the pools of cores, and the times that data takes between elements over idle links.

    Elements are given by their positions. The position -1 stands for the services site.
    """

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
        entries = [Endpoint(each.site, None if each.has_worker_links else each.address) for each in self._elements]
        self._fan = Fan(grid.topology, entries)
        self._delays = Memo(self._find_delays, grid.staging_routes.remembered)
        self._routes = Memo(self._find_route)

    def pools(self, down: Mapping[int, frozenset[int]]) -> list[CorePool]:
        """Return all pools, without the workers that are `down` at each element's position."""
        return [pool for position in range(len(self._elements)) for pool in self._pools[position, down.get(position)]]

    def route(self, source: int, element: int) -> Route:
        """Return the route of an edge's data from one element to another."""
        return self._routes[source, element]

    def delays(self, source: int) -> Column:
        """Return three rows with a column for each element: its request's latency, the data's, and seconds a byte."""
        return self._delays[source]

    @cached_property
    def longest_request(self) -> float:
        """Return the longest that a task's request for an edge can take to reach the edge's source."""
        return max(float(self.delays(each)[0].max(initial=0.0)) for each in range(-1, len(self._elements)))

    def reading(self, size: int) -> Column:
        """Return how long a task at each element takes to read edges of that size over its worker's own link."""
        times: Column = self._reads[0] + size * self._reads[1]
        return times

    @cached_property
    def mean_transfer(self) -> tuple[float, float]:
        """Return the mean latency and the mean seconds a byte, over the pairs of distinct sites with cores."""
        one_each = list({end.site: index for index, end in reversed(list(enumerate(self._ends[:-1])))}.values())
        pairs = len(one_each) * (len(one_each) - 1)
        totals = sum((self.delays(each)[:, one_each].sum(axis=1) for each in one_each), np.zeros(3)) / max(pairs, 1)
        return float(totals[1]), float(totals[2])

    def _find_pools(self, key: tuple[int, frozenset[int] | None]) -> list[CorePool]:
        position, down = key
        element, workers = self._elements[position], dict[float, list[int]]()
        for number in range(element.workers):
            if number not in (down or ()):
                workers.setdefault(element.group_of(number).speed, []).append(number)
        return [
            CorePool(element, position, speed, tuple(own), sum(element.group_of(each).cores for each in own))
            for speed, own in workers.items()
        ]

    def _find_delays(self, source: int) -> Column:
        start, fan = self._ends[source], self._fan
        delays = np.array([fan.latencies_to(start.site), *fan.columns(fan.heads(start))])
        for element in fan.at[start.site]:
            route = self.route(source, element)
            delays[1:, element] = route.latency, 1 / route.bandwidth
        return delays

    def _find_route(self, key: tuple[int, int]) -> Route:
        start = self._ends[key[0]]
        way = legs(self._grid, start, 1, self._elements[key[1]].address)
        hops = self._grid.topology.route(start, way[-1][1]).hops if way else ()
        # A plan does not say which worker will send, so edges are not taken to be in each other's way on its link.
        own = f"{start.element}/{start.worker}"
        return Route(
            tuple(Hop(replace(link, sharing="none"), to) if link.name == own else Hop(link, to) for link, to in hops)
        )
