"""The routes from one place to many, as numpy columns."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from actors.platform.fitting import Column
from actors.platform.links import Route
from actors.platform.topology import Topology
from tokens import Endpoint


class Fan:
    """This gives the latency and the seconds a byte from any source to each of a fixed list of ends.

    A route from another site leads to an end's gate (see `Topology.gate`), and on from there. The part past the gate is
    the same for every source, so a column costs one route for each gate, and not one for each end. The figures do not
    hold for the ends at the source's own site, which `at` lists.
    """

    def __init__(self, topology: Topology, ends: Sequence[Endpoint]) -> None:
        self._topology = topology
        gates = [topology.gate(end.site) for end in ends]
        numbers = {gate: number for number, gate in enumerate(dict.fromkeys(gates))}
        self._gates = list(numbers)
        self.rows = np.array([numbers[gate] for gate in gates], dtype=np.intp)
        """The number of each end's gate."""
        self.tails = [topology.route(Endpoint(gate), end) for gate, end in zip(gates, ends, strict=True)]
        """The route to each end from its gate."""
        self.at: defaultdict[str, list[int]] = defaultdict(list)
        """The positions of each site's ends."""
        for position, end in enumerate(ends):
            self.at[end.site].append(position)
        self._tails = _figures(self.tails)
        self._returns = _figures([topology.between(end.site, gate) for gate, end in zip(gates, ends, strict=True)])[0]

    def heads(self, source: Endpoint) -> list[Route]:
        """Return the route from a source to each gate."""
        return [self._topology.route(source, Endpoint(gate)) for gate in self._gates]

    def columns(self, heads: Sequence[Route]) -> tuple[Column, Column]:
        """Return the latency to each end and the seconds that a byte takes, given the routes from `heads`."""
        latency, pace = _figures(heads)
        return latency[self.rows] + self._tails[0], np.maximum(pace[self.rows], self._tails[1])

    def latencies_to(self, site: str) -> Column:
        """Return the latency from each end's site to this site."""
        from_gates, _ = _figures([self._topology.between(gate, site) for gate in self._gates])
        latencies: Column = self._returns + from_gates[self.rows]
        latencies[self.at[site]] = 0.0
        return latencies


def _figures(routes: Sequence[Route]) -> tuple[Column, Column]:
    """Return the latency of each route, and the seconds that a byte takes on it."""
    return np.array([route.latency for route in routes]), np.array([1 / route.bandwidth for route in routes])
