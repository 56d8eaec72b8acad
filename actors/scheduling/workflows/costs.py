"""What planners know of the grid: its kinds of cores, and idle routes between them."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from actors.data.handoff import end_at
from actors.platform.grid import Grid
from actors.platform.hardware import ComputeSpec
from actors.platform.links import Route
from actors.scheduling.queued.knowledge import Column
from tokens import Address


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

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.addresses: list[Address] = list(grid.compute)
        self.position = {address: index for index, address in enumerate(self.addresses)}
        self._ends = [end_at(grid, each) for each in (*self.addresses, None)]
        self._rows: dict[int, tuple[list[Route], Column]] = {}

    def pools(self, down: Mapping[int, Collection[int]]) -> list[Pool]:
        pools = []
        for position, element in enumerate(self._grid.compute.values()):
            workers: dict[float, list[int]] = {}
            for number in range(element.workers):
                if number not in down.get(position, ()):
                    workers.setdefault(element.group_of(number).speed, []).append(number)
            for speed, own in workers.items():
                pools.append(Pool(element, position, speed, tuple(own), sum(element.group_of(n).cores for n in own)))
        return pools

    def routes(self, source: int) -> list[Route]:
        """To each element."""
        return self._row(source)[0]

    def delays(self, source: int) -> Column:
        """Three rows, with a column for each element: its request's latency, the data's, and seconds a byte."""
        return self._row(source)[1]

    @cached_property
    def mean_transfer(self) -> tuple[float, float]:
        """Latency and seconds a byte, over pairs of distinct sites with cores."""
        one_each = list({end.site: index for index, end in reversed(list(enumerate(self._ends[:-1])))}.values())
        pairs = len(one_each) * (len(one_each) - 1)
        totals = sum((self.delays(each)[:, one_each].sum(axis=1) for each in one_each), np.zeros(3)) / max(pairs, 1)
        return float(totals[1]), float(totals[2])

    def _row(self, source: int) -> tuple[list[Route], Column]:
        if source not in self._rows:
            topology, start, ends = self._grid.topology, self._ends[source], self._ends[:-1]
            routes = [Route(()) if end.site == start.site else topology.route(start, end) for end in ends]
            asking = [topology.between(end.site, start.site).latency for end in ends]
            delays = [asking, [route.latency for route in routes], [1 / route.bandwidth for route in routes]]
            self._rows[source] = routes, np.array(delays)
        return self._rows[source]
