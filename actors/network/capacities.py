"""The bandwidth that failures, the background load and reserved flows leave to other transfers."""

from math import floor, inf

from actors.network.condition import NetworkCondition
from actors.platform.links import Hop, Link, Route
from actors.platform.memo import Memo
from actors.platform.topology import Topology
from actors.records import LoadRow
from director import Actor


class Capacities:
    """This works out the bandwidth that each hop has left for flows without a reservation."""

    def __init__(self, network: Actor, topology: Topology, condition: NetworkCondition) -> None:
        self.bandwidths: dict[Link, float] = {}
        """The bandwidths that `SetBandwidth` has changed during the run."""
        self.good_until = inf if topology.background is None else 0.0
        """When the background load next changes."""
        self.left = Memo(self._left_on)
        """The bytes a second that unreserved flows can share on each hop. It must be cleared after any change."""
        self.set_aside: dict[Hop, float] = {}
        """The bytes a second that reserved flows take on each hop."""
        self._network = network
        self._background = topology.background
        self._condition = condition
        self._loads: dict[Link, float] = {}
        self._period = 0

    def known_load(self, link: Link) -> float:
        """Return the link's background load as far as it has been drawn. Unlike `left`, this records nothing."""
        return self._loads.get(link, 0.0) if link.load is None else link.load

    def update(self, reserved: list[tuple[Route, float]]) -> bool:
        """Take in the time and each reserved flow's route and rate. Return whether a capacity may have changed."""
        before, self.set_aside, now = self.set_aside, {}, self._network.now
        for route, rate in reserved:
            for hop in route.hops:
                if hop.link.sharing != "none":
                    self.set_aside[hop] = self.set_aside.get(hop, 0.0) + rate
        if self._background is None or now < self.good_until:
            return self.set_aside != before
        period = floor(now / self._background.period)
        self._period = period + ((period + 1) * self._background.period <= now)  # the division may round down
        self.good_until = (self._period + 1) * self._background.period
        self._loads = {}
        return True

    def _left_on(self, hop: Hop) -> float:
        link = hop.link
        load = self._varying_load(link) if link.load is None else link.load
        usable = self.bandwidths.get(link, link.bandwidth) * (1 - load)
        left = usable * self._condition.share_up(link) - self.set_aside.get(hop, 0.0)
        return left if left > usable * 1e-9 or left == inf else 0.0

    def _varying_load(self, link: Link) -> float:
        """Return a link's background load in this period, and draw and record it at first use.

        Each link has a random stream for each period, so its load does not depend on when transfers happen to run.
        """
        if link not in self._loads:
            assert self._background is not None
            load = float(self._background.load.sample(self._network.stream(f"load/{link.name}/{self._period}"), 1)[0])
            self._loads[link] = load
            began = self._period * self._background.period
            self._network.record("loads", LoadRow(link.name, began, self.good_until, load))
        return self._loads[link]
