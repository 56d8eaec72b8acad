"""From links as written to the topology that carries traffic."""

from collections.abc import Mapping
from dataclasses import replace

from actors import ComputeSpec, Hop, Link, StorageSpec, Topology
from actors.platform.topology import Background, DeclaredRoutes
from actors.plugin.distributions import Distribution
from actors.plugin.settings import suggest
from topologies.documents.tree import Map, place_of
from topologies.errors import ScenarioError, blaming
from topologies.expansion.draws import Draws
from topologies.expansion.names import Namespace
from topologies.schema.network import BackgroundSpec, NetworkSpec, RouteSpec


def build_topology(
    spec: NetworkSpec,
    written: Mapping[str, Link],
    imported: DeclaredRoutes | None,
    inside: Mapping[str, ComputeSpec | StorageSpec],
    sites: Namespace,
    document: Map,
    seed: int,
) -> Topology:
    """Return the network with its links and its declared routes. Raises ScenarioError."""
    routed = {name for route in spec.routes for name in route.links}
    with blaming(place_of(document, "network"), "network"):
        links = _add_up_parallel([_with_load(link, spec.background, seed) for link in written.values()], routed)
    declared: dict[tuple[str, str], tuple[Hop, ...]] = {}
    for index, route in enumerate(spec.routes):
        with blaming(place_of(document, "network", "routes", index), f"network.routes.{index}"):
            _declare(route, links, sites, declared)
    if background := background_of(spec):
        with blaming(place_of(document, "network", "background"), "network.background"):
            Draws(seed, "network/background").values("trial", background.load, 100)

    def given_route(source: str, destination: str) -> tuple[Hop, ...] | None:
        hops = imported(source, destination) if imported else declared.get((source, destination))
        return hops and tuple(Hop(links[link.name], direction) for link, direction in hops)  # with their loads

    topology = Topology(list(links.values()), given_route if imported or declared else None, inside, background)
    first, *others = sites.members
    for site in others:
        if not topology.connects(first, site):
            cause = f"no route leads from {first} to {site}; add a link under network.links"
            raise ScenarioError(cause, sites.members[site])
    return topology


def background_of(spec: NetworkSpec) -> Background | None:
    """Return the background load if it varies, and else None."""
    if spec.background is None or spec.background.period is None:
        return None
    assert isinstance(spec.background.load, Distribution)
    return Background(spec.background.load, spec.background.period)


def _with_load(link: Link, background: BackgroundSpec | None, seed: int) -> Link:
    if link.load is not None or (background is not None and background.period is not None):
        return link
    load = 0.0 if background is None else Draws(seed, "network/background").values(link.name, background.load, 1)[0]
    return replace(link, load=load)


def _add_up_parallel(links: list[Link], routed: set[str]) -> dict[str, Link]:
    """Merge parallel links into one, with the first's name and the least latency. Those a route names stay apart."""
    bundles: dict[object, list[Link]] = {}
    for link in links:
        alone = link.ends is None or link.name in routed
        bundles.setdefault(link.name if alone else frozenset(link.ends or ()), []).append(link)
    result = {}
    for first, *others in bundles.values():
        for other in others:
            if other.sharing != first.sharing or (other.load is None) != (first.load is None):
                raise ValueError(f"the parallel links {first.name} and {other.name} must agree in sharing and load")
            total = first.bandwidth + other.bandwidth
            taken = first.bandwidth * (first.load or 0.0) + other.bandwidth * (other.load or 0.0)
            parts = (*(first.parts or [(first.name, first.bandwidth)]), (other.name, other.bandwidth))
            load = first.load if first.load == other.load else taken / total
            first = replace(first, bandwidth=total, latency=min(first.latency, other.latency), load=load, parts=parts)
        result[first.name] = first
    return result


def _declare(
    route: RouteSpec, links: Mapping[str, Link], sites: Namespace, declared: dict[tuple[str, str], tuple[Hop, ...]]
) -> None:
    source, destination = sites.one(route.source), sites.one(route.destination)
    node, steps = source, []
    for name in route.links:
        if name not in links:
            raise ValueError(f"there is no link {name!r}; {suggest(name, links)}")
        ends = links[name].ends or (node, node)
        if node not in ends:
            raise ValueError(f"the link {name} does not go on from {node}")
        steps.append((links[name], node == ends[0]))
        node = ends[1] if node == ends[0] else ends[0]
    if node != destination or source == destination:
        raise ValueError(f"the links must lead from {source} to another site, {destination}, but end at {node}")
    ways = {(source, destination): tuple(link.hop(forward) for link, forward in steps)}
    if route.symmetric:
        ways[destination, source] = tuple(link.hop(not forward) for link, forward in reversed(steps))
    for ends, hops in ways.items():
        if ends in declared:
            raise ValueError(f"the route from {ends[0]} to {ends[1]} is declared twice; one way needs symmetric: false")
        declared[ends] = hops
