"""Finding routes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from math import inf
from typing import TypeAlias

from actors.platform.hardware import ComputeSpec, StorageSpec
from actors.platform.links import Hop, Link, Route, picoseconds
from actors.platform.memo import Memo
from actors.plugin.distributions import Distribution
from tokens import Address, Endpoint

DeclaredRoutes: TypeAlias = Callable[[str, str], tuple[Hop, ...] | None]
_Neighbours: TypeAlias = dict[str, list[tuple[str, Hop, int]]]


@dataclass(frozen=True)
class Background:
    """A load that is drawn again for each link in each period."""

    load: Distribution
    period: float

    @property
    def peak(self) -> float | None:
        """The most that it can be; None if the distribution has no upper end."""
        load = self.load
        return next(
            (each for each in (load.max, load.value, *sorted(load.values or ())[-1:]) if each is not None), None
        )


class Topology:
    """The network as built. Routes are found when first needed, and remembered."""

    def __init__(
        self,
        links: Sequence[Link],
        declared: DeclaredRoutes,
        inside: Mapping[Address, ComputeSpec | StorageSpec],
        background: Background | None = None,
    ) -> None:
        self.links = tuple(links)
        self.background = background
        self.declared = declared
        self.inside = inside
        """The elements, whose own links lie inside their sites."""
        self._outward: _Neighbours = {}
        self._inward: _Neighbours = {}
        for link in links:
            for one, other, forward in () if link.ends is None else ((*link.ends, True), (*link.ends[::-1], False)):
                self._outward.setdefault(one, []).append((other, link.hop(forward), picoseconds(link.latency)))
                self._inward.setdefault(other, []).append((one, link.hop(forward), picoseconds(link.latency)))
        self._trees: dict[str, dict[str, tuple[str, Hop]]] = {}
        self._routes: dict[tuple[str, str], Route] = {}
        self._whole_routes = Memo(self._find_whole_route)

    def connects(self, source: str, destination: str) -> bool:
        return (
            source == destination or self.declared(source, destination) is not None or destination in self._tree(source)
        )

    def between(self, source: str, destination: str) -> Route:
        """The route from one site's gateway to another's."""
        route = self._routes.get((source, destination))
        if route is None:
            hops = () if source == destination else self.declared(source, destination)
            route = Route(self._shortest(source, destination) if hops is None else hops)
            self._routes[source, destination] = route
        return route

    def route(self, source: Endpoint, destination: Endpoint) -> Route:
        """The usual route between two ends: their own links, and the route between their sites."""
        return self._whole_routes[source, destination]

    def _find_whole_route(self, ends: tuple[Endpoint, Endpoint]) -> Route:
        return self.joined(ends[0], self.between(ends[0].site, ends[1].site), ends[1])

    def joined(self, source: Endpoint, route: Route, destination: Endpoint) -> Route:
        """A route between two sites, with the links of the ends at either side of it."""
        up, down = self._links_inside(source), self._links_inside(destination)
        if not up and not down:
            return route
        up = [link for link in up if link.only != "back"]
        # Two workers of one element cross its backbone once.
        down = [link for link in down if link not in up and link.only != "forward"]
        return Route((*(link.hop(True) for link in up), *route.hops, *(link.hop(False) for link in reversed(down))))

    def detours(self, destination: str, usable: Callable[[Hop], bool]) -> Callable[[str], Route | None]:
        """For any site, the best route to `destination` over usable hops. A declared route has no alternative."""
        tree = None

        def from_site(node: str) -> Route | None:
            nonlocal tree
            declared = self.declared(node, destination)
            if declared is not None:
                return Route(declared) if all(map(usable, declared)) else None
            if node != destination and not any(usable(hop) for _, hop, _ in self._outward.get(node, ())):
                return None  # as when a site's own link is full, which a search would be slow to find out
            tree, hops = self._search(destination, self._inward, usable) if tree is None else tree, []
            while node in tree:
                node, hop = tree[node]
                hops.append(hop)
            return Route(tuple(hops)) if node == destination else None

        return from_site

    def reservable(self, link: Link) -> float:
        """The bandwidth that background load never takes."""
        if link.load is not None:
            return link.bandwidth * (1 - link.load)
        return link.bandwidth * (1 - ((self.background and self.background.peak) or 0.0))

    def _links_inside(self, end: Endpoint) -> Sequence[Link]:
        return () if end.element is None else self.inside[end.element].links(end.worker)

    def _shortest(self, source: str, destination: str) -> tuple[Hop, ...]:
        tree, hops, node = self._tree(source), [], destination
        if node not in tree:
            raise LookupError(f"no route leads from {source} to {destination}")
        while node != source:
            node, hop = tree[node]
            hops.append(hop)
        return tuple(reversed(hops))

    def _tree(self, source: str) -> dict[str, tuple[str, Hop]]:
        if source not in self._trees:
            self._trees[source] = self._search(source, self._outward, lambda _: True)
        return self._trees[source]

    @staticmethod
    def _search(root: str, neighbours: _Neighbours, usable: Callable[[Hop], bool]) -> dict[str, tuple[str, Hop]]:
        """Each node's hop towards `root`: least latency, then fewest hops, then widest, then first found."""
        tree: dict[str, tuple[str, Hop]] = {}
        best = {root: (0, 0, -inf)}
        frontier = [(best[root], 0, root)]
        found = 0
        while frontier:
            distance, _, node = heappop(frontier)
            if distance > best[node]:
                continue
            latency, hops, narrowness = distance
            for neighbour, hop, delay in neighbours.get(node, ()):
                further = (latency + delay, hops + 1, max(narrowness, -hop.link.bandwidth))
                if (neighbour not in best or further < best[neighbour]) and usable(hop):
                    best[neighbour], tree[neighbour] = further, (node, hop)
                    found += 1
                    heappush(frontier, (further, found, neighbour))
        return tree
