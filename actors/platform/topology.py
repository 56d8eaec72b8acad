"""The routes between sites, elements and workers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from actors.platform.graph import Graph
from actors.platform.hardware import ComputeSpec, StorageSpec
from actors.platform.links import Hop, Link, Route
from actors.platform.memo import Memo
from actors.plugin.distributions import Distribution
from tokens import Address, Endpoint

DeclaredRoutes: TypeAlias = Callable[[str, str], tuple[Hop, ...] | None]


@dataclass(frozen=True)
class Background:
    """This background load is drawn again for each link in each period."""

    load: Distribution
    period: float

    @property
    def peak(self) -> float | None:
        """The highest load that can be drawn, or None if the distribution has no upper end."""
        load = self.load
        return next(
            (each for each in (load.max, load.value, *sorted(load.values or ())[-1:]) if each is not None), None
        )


class Topology:
    """The topology is the network as it was built. It finds routes when first needed, and remembers recent ones."""

    def __init__(
        self,
        links: Sequence[Link],
        declared: DeclaredRoutes | None,
        inside: Mapping[Address, ComputeSpec | StorageSpec],
        background: Background | None = None,
    ) -> None:
        self.links = tuple(links)
        self.background = background
        self.declared = declared or _none_declared
        self.inside = inside
        """The elements, whose own links lie inside their sites."""
        self.numbers = {address: number for number, address in enumerate(inside)}
        self.linked = frozenset(address for address, element in inside.items() if element.has_links)
        """The elements that have any such links."""
        self._graph = Graph(self.links)
        self._routes = Memo(self._find_route)
        self._hops_inside = Memo(self._find_hops_inside)
        self._whole_routes = Memo(self._find_whole_route)

    def connects(self, source: str, destination: str) -> bool:
        """Say whether any route leads from one node to the other."""
        return self.declared(source, destination) is not None or self._graph.shortest(source, destination) is not None

    def between(self, source: str, destination: str) -> Route:
        """Return the route from one site's gateway to another's. Raises LookupError if there is none."""
        return self._routes[source, destination]

    def gate(self, site: str) -> str:
        """Return a node through which every route from elsewhere comes to the site. It may be the site itself."""
        return self._graph.gate(site) if self.declared is _none_declared else site

    def _find_route(self, ends: tuple[str, str]) -> Route:
        hops = () if ends[0] == ends[1] else self.declared(*ends)
        if hops is None and (hops := self._graph.shortest(*ends)) is None:
            raise LookupError(f"no route leads from {ends[0]} to {ends[1]}")
        return Route(hops)

    def route(self, source: Endpoint, destination: Endpoint) -> Route:
        """Return the usual route between two ends: their own links, and the route between their sites."""
        if source.element in self.linked or destination.element in self.linked:
            return self._whole_routes[source, destination]
        return self._routes[source.site, destination.site]

    def _find_whole_route(self, ends: tuple[Endpoint, Endpoint]) -> Route:
        return self.joined(ends[0], self.between(ends[0].site, ends[1].site), ends[1])

    def joined(self, source: Endpoint, route: Route, destination: Endpoint) -> Route:
        """Extend a route between two sites by the links that the two ends have inside their sites."""
        up, down = self._hops_inside[source][0], self._hops_inside[destination][1]
        if source.element == destination.element:  # Two workers of one element cross its backbone once.
            down = tuple([hop for hop in down if hop.link.hop(True) not in up])
        return Route(up + route.hops + down) if up or down else route

    def detours(self, destination: str, usable: Callable[[Hop], bool]) -> Callable[[str], Route | None]:
        """Return a function that gives any site's best route to `destination` over usable hops, or None.

        A declared route has no alternative.
        """
        searched = self._graph.towards(destination, usable)

        def from_site(node: str) -> Route | None:
            if (declared := self.declared(node, destination)) is not None:
                return Route(declared) if all(map(usable, declared)) else None
            return None if (hops := searched(node)) is None else Route(hops)

        return from_site

    def reservable(self, link: Link) -> float:
        """Return the bandwidth of a link that background load never takes."""
        if link.load is not None:
            return link.bandwidth * (1 - link.load)
        return link.bandwidth * (1 - ((self.background and self.background.peak) or 0.0))

    def _find_hops_inside(self, end: Endpoint) -> tuple[tuple[Hop, ...], tuple[Hop, ...]]:
        """Return the hops from an end up to its site's gateway, and those from there down to it."""
        links = () if end.element is None else self.inside[end.element].links(end.worker)
        up = tuple([link.hop(True) for link in links if link.only != "back"])
        return up, tuple([link.hop(False) for link in reversed(links) if link.only != "forward"])


def _none_declared(source: str, destination: str) -> None:
    return None
