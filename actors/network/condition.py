"""What is physically down, and the routes that are left."""

from collections.abc import Iterator
from math import inf, nextafter

from actors.grid import Grid
from actors.network.links import Hop, Link, Route
from tokens import Address, Endpoint


class NetworkCondition:
    """Routers find a way around a dead link at once. A dead site neither sends, receives nor forwards."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._dead: set[str] = set()
        self._failed_at: dict[str, float] = {}
        self._routes: dict[tuple[str, str], Route | None] = {}
        self._last_arrival: dict[tuple[Address, Address], float] = {}

    def change(self, target: str, dead: bool, now: float) -> bool:
        """True if that is news."""
        if dead == (target in self._dead):
            return False
        self._dead ^= {target}
        if dead:
            self._failed_at[target] = now
        if target not in self._grid.compute and target not in self._grid.storage:
            self._routes.clear()
        return True

    def has_failed(self, name: str | None, since: float) -> bool:
        return name in self._dead or self._failed_at.get(name or "", -1.0) > since

    def share_up(self, link: Link) -> float:
        """Of its bandwidth. Of parallel links, some may be up."""
        if not self._dead:
            return 1.0
        if self._dead.intersection(link.ends or ()):
            return 0.0
        is_inside = link.name in self._grid.compute or link.name in self._grid.storage
        return 1.0 if is_inside else link.share_without(self._dead)

    def broken(self, source: Endpoint, route: Route, destination: Endpoint, *, partly: bool) -> Iterator[str]:
        """The dead elements, sites and links on a flow's way; if `partly`, also those whose parallel links are up."""
        if self._dead:
            ends = [*source[:2], *destination[:2], *(end for link, _ in route.hops for end in link.ends or ())]
            yield from (name for name in ends if isinstance(name, str) and name in self._dead)
            for link, _ in route.hops:
                if self.share_up(link) <= (1 - 1e-12 if partly else 0):
                    yield from (name for name in link.names if name in self._dead)

    def between(self, source: str, destination: str) -> Route | None:
        usual = self._grid.topology.between(source, destination)
        if not self._dead or source == destination:
            return usual
        if (source, destination) not in self._routes:
            self._routes[source, destination] = self._around(source, destination, usual)
        return self._routes[source, destination]

    def delay(self, sender: Address, receiver: Address, now: float) -> float | None:
        """Of a token. When a route changes, tokens between two actors still arrive in the order they were sent."""
        source, destination = self._grid.site_of(sender), self._grid.site_of(receiver)
        if source is None or destination is None or source == destination:
            return 0.0
        route = self.between(source, destination)
        if route is None:
            return None
        delay, last = route.latency, self._last_arrival.get((sender, receiver), 0.0)
        while now + delay < last:
            delay = max(last - now, nextafter(delay, inf))
        self._last_arrival[sender, receiver] = now + delay
        return delay

    def _around(self, source: str, destination: str, usual: Route) -> Route | None:
        def is_up(hop: Hop) -> bool:
            return self.share_up(hop.link) > 0

        if source in self._dead or destination in self._dead:
            return None
        return usual if all(map(is_up, usual.hops)) else self._grid.topology.detours(destination, is_up)(source)
