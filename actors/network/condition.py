"""What is physically down, and the routes that are left."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import inf, nextafter

from actors.platform.grid import Platform
from actors.platform.links import Hop, Link, Route
from director.clock import Clock
from tokens import Address, Endpoint


@dataclass(slots=True)
class _TokenPath:
    """This is what is known of the path that tokens take from one actor to another."""

    latency: float | None = None
    version: int = -1
    """The version of the routes for which `latency` was found."""
    last_arrival: float = 0.0


class NetworkCondition:
    """This knows what is really down, and finds the routes that are left.

    Routers find a way around a dead link at once. A dead site neither sends, receives nor forwards.
    """

    def __init__(self, grid: Platform, clock: Clock) -> None:
        self._grid = grid
        self._clock = clock
        self.dead: set[str] = set()
        self._cuts: set[str] = set()
        """The dead sites and links; an element's death cuts no route."""
        self._routes: dict[tuple[str, str], Route | None] = {}
        self._version = 0
        """This goes up whenever the routes may have changed."""
        self._paths = defaultdict[Address, defaultdict[Address, _TokenPath]](partial(defaultdict, _TokenPath))
        """The path from each sender to each receiver."""

    def change(self, target: str, dead: bool) -> bool:
        """Note that something is dead or alive, and return whether that is a change."""
        if dead == (target in self.dead):
            return False
        self.dead ^= {target}
        if target not in self._grid.compute and target not in self._grid.storage:
            self._cuts ^= {target}
            self._routes.clear()
            self._version += 1
        return True

    def round_trip(self, site: str, target: str) -> float | None:
        """Return the seconds from a site to a link, a site or an element and back, or None if it cannot be reached."""
        if target in self.dead:
            return None
        grid = self._grid
        link = next((link for link in grid.topology.links if target in link.names), None)
        if link is None:
            nodes = [grid.endpoint(target).site]
        else:
            # A link that only declared routes use has no ends, and is reached by the first route that crosses it.
            pairs = product([site, *grid.sites], grid.sites)
            crossing = (pair for pair in pairs if any(hop.link is link for hop in grid.topology.between(*pair).hops))
            nodes = [end for end in link.ends or next(crossing, ()) if grid.topology.connects(site, end)]
        trips = [(self.between(site, node), self.between(node, site)) for node in nodes]
        return max((there.latency + back.latency for there, back in trips if there and back), default=None)

    def share_up(self, link: Link) -> float:
        """Return the share of a link's bandwidth that is up. It is a fraction if only some parallel links are down."""
        if not self._cuts:
            return 1.0
        return 0.0 if self._cuts.intersection(link.ends or ()) else link.share_without(self._cuts)

    def may_block(self, source: Endpoint, destination: Endpoint) -> bool:
        """Say whether anything is down that could lie between these two ends."""
        return source.element in self.dead or destination.element in self.dead or bool(self._cuts)

    def broken(self, source: Endpoint, route: Route, destination: Endpoint, *, partly: bool) -> Iterator[str]:
        """Yield the dead elements, sites and links on a flow's route.

        A dead link counts only if all its parallel links are dead too, unless `partly` is set.
        """
        if self.may_block(source, destination):
            ends = [*source[:2], *destination[:2], *(end for link, _ in route.hops for end in link.ends or ())]
            yield from (name for name in ends if isinstance(name, str) and name in self.dead)
            for link, _ in route.hops:
                if self.share_up(link) <= (1 - 1e-12 if partly else 0):
                    yield from (name for name in link.names if name in self.dead)

    def between(self, source: str, destination: str) -> Route | None:
        """Return the route that now leads from one site to another, or None if there is none."""
        if not self._cuts or source == destination:
            return self._grid.topology.between(source, destination)
        if (source, destination) not in self._routes:
            self._routes[source, destination] = self._around(source, destination)
        return self._routes[source, destination]

    def delay(self, sender: Address, receiver: Address) -> float | None:
        """Return the delay of a token that leaves now, or None if it is lost.

        Even when a route changes, the tokens between two actors arrive in the order in which they were sent.
        """
        path = self._paths[sender][receiver]
        if path.version != self._version:
            path.latency, path.version = self._latency(sender, receiver), self._version
        if (delay := path.latency) is not None:
            now = self._clock.now
            while now + delay < path.last_arrival:
                delay = max(path.last_arrival - now, nextafter(delay, inf))
            path.last_arrival = now + delay
        return delay

    def _latency(self, sender: Address, receiver: Address) -> float | None:
        """Return the latency of the route that now leads from one actor to another, or None if there is none."""
        source, destination = self._grid.site_of(sender), self._grid.site_of(receiver)
        if source is None or destination is None or source == destination:
            return 0.0
        route = self.between(source, destination)
        return None if route is None else route.latency

    def _around(self, source: str, destination: str) -> Route | None:
        """Return the usual route if it is up, or else the best detour, or else None."""

        def is_up(hop: Hop) -> bool:
            return self.share_up(hop.link) > 0

        if source in self.dead or destination in self.dead:
            return None
        usual = self._grid.topology.between(source, destination)
        return usual if all(map(is_up, usual.hops)) else self._grid.topology.detours(destination, is_up)(source)
