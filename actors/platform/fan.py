"""The routes from one place to many, as columns."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from actors.platform.fitting import Column
from actors.platform.links import Route
from actors.platform.topology import Topology
from tokens import Endpoint


class Fan:
    """A route from another site leads to an end's gate, and on from there. Gates are few, and the rest is shared.

    So a column costs a route for each gate, and not one for each end. It does not hold for the ends `at` the source.
    """

    def __init__(self, topology: Topology, ends: Sequence[Endpoint]) -> None:
        self._topology = topology
        gates = [topology.gate(end.site) for end in ends]
        numbers = {gate: number for number, gate in enumerate(dict.fromkeys(gates))}
        self._gates = list(numbers)
        self.rows = np.array([numbers[gate] for gate in gates], dtype=np.intp)
        """The number of each end's gate."""
        self.tails = [topology.route(Endpoint(gate), end) for gate, end in zip(gates, ends, strict=True)]
        """From its gate to each end."""
        self.at: defaultdict[str, list[int]] = defaultdict(list)
        """The positions of each site's ends."""
        for position, end in enumerate(ends):
            self.at[end.site].append(position)
        self._tails = _figures(self.tails)
        self._returns = _figures([topology.between(end.site, gate) for gate, end in zip(gates, ends, strict=True)])[0]

    def heads(self, source: Endpoint) -> list[Route]:
        """From a source to each gate."""
        return [self._topology.route(source, Endpoint(gate)) for gate in self._gates]

    def columns(self, heads: Sequence[Route]) -> tuple[Column, Column]:
        """The latency to each end, and the seconds a byte."""
        latency, pace = _figures(heads)
        return latency[self.rows] + self._tails[0], np.maximum(pace[self.rows], self._tails[1])

    def latencies_to(self, site: str) -> Column:
        """From each end's site."""
        from_gates, _ = _figures([self._topology.between(gate, site) for gate in self._gates])
        latencies: Column = self._returns + from_gates[self.rows]
        latencies[self.at[site]] = 0.0
        return latencies


def _figures(routes: Sequence[Route]) -> tuple[Column, Column]:
    return np.array([route.latency for route in routes]), np.array([1 / route.bandwidth for route in routes])
