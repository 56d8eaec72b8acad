"""The platform of a run as it was drawn, so that nothing need be drawn again to read the results."""

from collections.abc import Iterable, Mapping
from itertools import chain, product
from math import inf
from typing import Any, Literal

from msgspec import Struct

from actors import NIC, ComputeSpec, Hop, Link, Platform, StorageSpec, Topology, WorkerGroup
from actors.platform.files import InitialFiles, Masters
from actors.platform.hardware import Prices, TapeSpec
from actors.platform.links import Sharing
from gridstage.results.tables import Table
from tokens import Tags
from topologies import Scenario
from topologies.expansion.layout import rules_of
from topologies.expansion.network import background_of

ROUTE_SOURCES = 20
"""Declared routes are kept from this many sites to all others, which is what a drawing of the network uses."""


class WiredActor(Struct, array_like=True):
    """This records one actor, with the addresses of the others that its settings name."""

    address: str
    site: str
    type: str
    is_nic: bool
    user: str | None
    """If every user has such an actor, whose it is; empty for the default user."""
    peers: list[str]


class _Link(Struct, omit_defaults=True):
    name: str
    bandwidth: float | None
    """This is None for an unlimited link."""
    latency: float = 0.0
    sharing: Sharing = "duplex"
    ends: tuple[str, str] | None = None
    load: float | None = 0.0
    parts: tuple[tuple[str, float], ...] = ()
    only: Literal["forward", "back"] | None = None

    @classmethod
    def of(cls, link: Link) -> "_Link":
        bandwidth = None if link.bandwidth == inf else link.bandwidth
        return cls(link.name, bandwidth, link.latency, link.sharing, link.ends, link.load, link.parts, link.only)

    def built(self) -> Link:
        bandwidth = self.bandwidth or inf
        return Link(self.name, bandwidth, self.latency, self.sharing, self.ends, self.load, self.parts, self.only)


class _Compute(Struct):
    address: str
    site: str
    groups: tuple[WorkerGroup, ...]
    backbone: _Link | None
    time_shared: bool
    times: tuple[float, float, float | None] = (0.0, 0.0, None)
    """Its overheads at the start and at the end, and its longest wall time."""


class _Storage(Struct):
    address: str
    site: str
    capacity: int
    link: _Link | None
    rates: list[_Link] = []
    tape: TapeSpec | None = None

    @classmethod
    def of(cls, spec: StorageSpec) -> "_Storage":
        rates = list(map(_Link.of, spec.rates))
        return cls(spec.address, spec.site, spec.capacity, _recorded(spec.link), rates, spec.tape)

    def built(self) -> StorageSpec:
        rates = tuple(each.built() for each in self.rates)
        return StorageSpec(self.address, self.site, "", self.capacity, _built(self.link), None, rates, self.tape)


class _Route(Struct, array_like=True):
    source: str
    destination: str
    hops: list[tuple[str, Literal["forward", "back", "both"]]]


class PlatformRecord(Struct):
    """This is what platform.json holds. The files are in a table, and the rules in the scenario."""

    services: str
    vos: dict[str, str]
    """Every site, with its virtual organisation."""
    parents: dict[str, str]
    users: dict[str, str]
    user_vos: dict[str, list[str]]
    compute: list[_Compute]
    storage: list[_Storage]
    links: list[_Link]
    routes: list[_Route]
    """These are the declared routes that the run's transfers, its services, its users or a drawing may have used."""
    actors: list[WiredActor]
    reads_through: dict[str, str] = {}
    site_tags: dict[str, dict[str, Any]] = {}
    prices: dict[str, Prices] = {}
    shares: dict[str, float] = {}

    @classmethod
    def of(cls, scenario: Scenario, transfers: Iterable[tuple[Any, ...]]) -> "PlatformRecord":
        """Record a scenario's platform.

        `transfers` gives the source and the destination of each of the run's transfers.
        """
        grid = scenario.grid
        sources = dict.fromkeys([grid.services, *grid.users.values(), *grid.sites[:ROUTE_SOURCES]])
        pairs = [
            (one, other) for one, other in dict.fromkeys(chain(transfers, product(sources, grid.sites))) if one != other
        ]
        return cls(
            services=grid.services,
            vos={site: grid.vos[site] for site in grid.sites},
            parents=dict(grid.parents),
            users=dict(grid.users),
            user_vos={user: list(vos) for user, vos in grid.user_vos.items()},
            compute=[
                _Compute(
                    each.address,
                    each.site,
                    each.groups,
                    _recorded(each.backbone),
                    each.time_shared,
                    (each.start_overhead, each.end_overhead, each.max_walltime),
                )
                for each in grid.compute.values()
            ],
            storage=list(map(_Storage.of, grid.storage.values())),
            links=[_Link.of(link) for link in grid.topology.links],
            routes=[
                _Route(*pair, [(link.name, direction) for link, direction in hops])
                for pair in pairs
                if (hops := grid.topology.declared(*pair)) is not None
            ],
            actors=wiring_of(scenario),
            reads_through=dict(grid.reads_through),
            site_tags={site: dict(tags) for site, tags in grid.site_tags.items() if tags},
            prices=dict(grid.prices),
            shares=dict(grid.shares),
        )

    def built(self, scenario: Scenario, files: Table[Any]) -> Platform:
        """Return a platform to read, which has no services. Raises KeyError if a route names an unknown link."""
        links = {link.name: link.built() for link in self.links}
        routes = {
            (route.source, route.destination): tuple(Hop(links[name], direction) for name, direction in route.hops)
            for route in self.routes
        }
        compute = {
            each.address: ComputeSpec(
                each.address, each.site, each.groups, _built(each.backbone), each.time_shared, *each.times
            )
            for each in self.compute
        }
        storage = {each.address: each.built() for each in self.storage}
        initial = _initial_files(files)
        topology = Topology(
            list(links.values()), _Declared(routes), compute | storage, background_of(scenario.spec.network)
        )
        return Platform(
            sites=tuple(self.vos),
            services=self.services,
            topology=topology,
            compute=compute,
            storage=storage,
            nics={},
            files=initial,
            masters=Masters(initial),
            users=self.users,
            prices=self.prices,
            shares=self.shares,
            rules=rules_of(scenario.spec),
            parents=self.parents,
            roles=(),
            vos=self.vos,
            user_vos=self.user_vos,
            reads_through=self.reads_through,
            site_tags={site: Tags(self.site_tags.get(site, ())) for site in self.vos},
        )


def _initial_files(files: Table[Any]) -> InitialFiles:
    """Return the files that the table has masters of. It has a row for each master."""
    initial = InitialFiles()
    for name, size, element, event in files.zipped("file", "bytes", "element", "event"):
        if event == "master":
            initial.add(name, size, (element,))
    return initial


class _Declared(Struct):
    routes: Mapping[tuple[str, str], tuple[Hop, ...]]

    def __call__(self, source: str, destination: str) -> tuple[Hop, ...] | None:
        return self.routes.get((source, destination))


def wiring_of(scenario: Scenario) -> list[WiredActor]:
    """Return every actor, with the others that its settings name."""
    actors, wired = scenario.layout.actors, []
    addresses = {actor.address for actor in actors}
    for site, address, actor_type, settings, _ in actors:
        values = (each for _, value in settings for each in (value if isinstance(value, list) else [value]))
        peers = [each for each in values if isinstance(each, str) and each in addresses and each != address]
        scope = scenario.grid.scope_of(address)
        user = scope[1] or "" if isinstance(scope, tuple) and scope[0] == "user" else None
        wired.append(WiredActor(address, site, actor_type.__name__, issubclass(actor_type, NIC), user, peers))
    return wired


def _recorded(link: Link | None) -> _Link | None:
    return None if link is None else _Link.of(link)


def _built(link: _Link | None) -> Link | None:
    return None if link is None else link.built()
