"""Finding routes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from math import inf
from typing import Protocol, TypeAlias

from actors.distributions import Distribution
from actors.network.links import Hop, Link, Route, picoseconds
from tokens import Address, Endpoint

DeclaredRoutes: TypeAlias = Callable[[str, str], tuple[Hop, ...] | None]


class SiteLinks(Protocol):
    def __call__(self, worker: int | None, /) -> Sequence[Link]:
        """The links from an element, or one of its workers, up to the site's gateway."""


@dataclass(frozen=True)
class Background:
    """A load that is drawn again for each link in each period."""

    load: Distribution
    period: float


class Topology:
    """The network as built. Routes are found when first needed, and remembered."""

    def __init__(
        self,
        links: Sequence[Link],
        declared: DeclaredRoutes,
        inside: Mapping[Address, SiteLinks],
        background: Background | None = None,
    ) -> None:
        self.links = tuple(links)
        self.background = background
        self.declared = declared
        self._inside = inside
        self._neighbours: dict[str, list[tuple[str, Hop]]] = {}
        for link in links:
            if link.ends is not None:
                first, second = link.ends
                self._neighbours.setdefault(first, []).append((second, link.hop(forward=True)))
                self._neighbours.setdefault(second, []).append((first, link.hop(forward=False)))
        self._trees: dict[str, dict[str, tuple[str, Hop]]] = {}
        self._routes: dict[tuple[str, str], Route] = {}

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
        """The route between two elements, with the links inside their sites."""
        route = self.between(source.site, destination.site)
        up, down = self._links_inside(source), self._links_inside(destination)
        if not up and not down:
            return route
        down = [
            link for link in down if link not in up
        ]  # between its own workers, an element's backbone is crossed once
        return Route((*(link.hop(True) for link in up), *route.hops, *(link.hop(False) for link in reversed(down))))

    def _links_inside(self, end: Endpoint) -> Sequence[Link]:
        links = self._inside.get(end.element or "")
        return () if links is None else links(end.worker)

    def _shortest(self, source: str, destination: str) -> tuple[Hop, ...]:
        tree, hops, node = self._tree(source), [], destination
        if node not in tree:
            raise LookupError(f"no route leads from {source} to {destination}")
        while node != source:
            node, hop = tree[node]
            hops.append(hop)
        return tuple(reversed(hops))

    def _tree(self, source: str) -> dict[str, tuple[str, Hop]]:
        """Each node's last hop from `source`: least latency, then fewest hops, then widest, then first found."""
        if source in self._trees:
            return self._trees[source]
        tree = self._trees[source] = {}
        best = {source: (0, 0, -inf)}
        frontier = [(best[source], 0, source)]
        found = 0
        while frontier:
            distance, _, node = heappop(frontier)
            if distance > best[node]:
                continue
            latency, hops, narrowness = distance
            for neighbour, hop in self._neighbours.get(node, ()):
                further = (latency + picoseconds(hop.link.latency), hops + 1, max(narrowness, -hop.link.bandwidth))
                if neighbour not in best or further < best[neighbour]:
                    best[neighbour], tree[neighbour] = further, (node, hop)
                    found += 1
                    heappush(frontier, (further, found, neighbour))
        return tree
