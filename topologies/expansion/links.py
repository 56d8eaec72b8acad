"""Every link as written: imported, listed or generated."""

from dataclasses import replace
from itertools import combinations, cycle, product
from pathlib import Path

from actors import Link
from actors.plugin.settings import suggest
from topologies import limits
from topologies.documents.tree import Map, place_of
from topologies.errors import Place, ScenarioError, blaming
from topologies.expansion.draws import Draws
from topologies.expansion.names import Namespace, copies
from topologies.formats import imports_as_format_1
from topologies.readers.recognising import naming_other_formats
from topologies.schema.network import AccessSpec, LinkKind, NetworkSpec, RandomSpec


class LinkExpansion:
    """This writes out the routers and the links, whether imported, listed or generated.

    A link's `load` is None where it gives none.
    """

    def __init__(self, spec: NetworkSpec, document: Map, sites: Namespace, seed: int, notes: list[str]) -> None:
        self.links: dict[str, Link] = {}
        self.routers: dict[str, None] = {}
        self._spec = spec
        self._document = document
        self._sites = sites
        self._seed = seed
        self._linked: set[str] = set()
        self._repeats: dict[str, int] = {}
        self._reserved = {link.name for link in spec.links if link.name}
        imported = [] if spec.file is None else self._import(Path(spec.file), notes)
        for router in spec.routers:
            self._add_router(router, self._place("routers"))
        self._add_generated_routers()
        self._add_listed()
        self._add_tiers()
        self._add_access_links()
        if spec.file is not None and not self._reached_from_sites().intersection(imported):
            mend = "name a site after a node, link it to one, or use network.attach"
            notes.append(f"{Path(spec.file).name}: no site is joined to this graph, so it carries nothing; {mend}")

    def _reached_from_sites(self) -> set[str]:
        import networkx

        graph = networkx.Graph(link.ends for link in self.links.values() if link.ends)
        parts = networkx.connected_components(graph)
        return set[str]().union(*(part for part in parts if not part.isdisjoint(self._sites.members)))

    def _place(self, *path: str | int) -> Place | None:
        return place_of(self._document, "network", *path)

    def _add_router(self, name: str, place: Place | None) -> None:
        if name in self._sites or name in self.routers:
            raise ScenarioError(f"the router {name!r} has the name of a site or another router; rename it", place)
        self.routers[name] = None

    def _add_generated_routers(self) -> None:
        """Add the routers of a star or a random network. This comes before the listed links, which may name them."""
        if self._spec.star is not None and self._spec.star.router not in self.routers:
            self._add_router(self._spec.star.router, self._place("star"))
        if self._spec.random is not None:
            with blaming(self._place("random"), "network.random"):
                routers, links = self._random_size(self._spec.random)
            limits.within(limits.LINKS, max(routers, links), "links", self._place("random"))
            for router in copies("router", routers):
                self._add_router(router, self._place("random"))

    def _import(self, path: Path, notes: list[str]) -> list[str]:
        """Add the graph, and give its nodes."""
        from topologies.readers.zoo import read_zoo

        with blaming(self._place("file"), "network.file"), naming_other_formats(path, "graph"):
            nodes, links = read_zoo(path, self._spec.default_bandwidth, notes, imports_as_format_1(self._document))
        limits.within(limits.LINKS, len(links), "links", self._place("file"))
        names = self._node_names(list(nodes))
        for node in names.values():
            if node not in self._sites.members:  # a site of that name stands at the node
                self._add_router(node, self._place("file"))
        for link in links:
            self._add(replace(link, ends=link.ends and (names[link.ends[0]], names[link.ends[1]])), None)
        return list(names.values())

    def _node_names(self, nodes: list[str]) -> dict[str, str]:
        """Return the name that each node of the imported graph has in this scenario."""
        names = dict(zip(nodes, nodes, strict=True))
        for old, new in (self._spec.rename or {}).items():
            if old not in names:
                raise ScenarioError(f"the graph has no node {old!r}; {suggest(old, nodes)}", self._place("rename", old))
            names[old] = new
        if len(set(names.values())) < len(names):
            raise ScenarioError("rename gives two nodes one name", self._place("rename"))
        return names

    def _add_listed(self) -> None:
        for index, spec in enumerate(self._spec.links):
            with blaming(self._place("links", index), f"network.links.{index}"):
                first, second = (self._nodes([end]) for end in spec.between)
                limits.within(limits.LINKS, len(first) * len(second), "links", self._place("links", index))
                pairs = list(combinations(first, 2) if first == second else product(first, second))
                if not pairs or any(one == other for one, other in pairs):
                    raise ValueError("a link needs two different ends")
                names = spec.name and copies(spec.name, len(pairs) if len(pairs) > 1 else None)
                self._connect(pairs, spec, self._place("links", index), names or None)

    def _add_tiers(self) -> None:
        above: list[str] = []
        with blaming(self._place("tiers"), "network.tiers"):
            self._sites.all(name for tier in self._spec.tiers for name in tier.sites)
            for tier in self._spec.tiers:
                sites = self._sites.all(tier.sites)
                self._connect(list(zip(sites, cycle(above))), tier, self._place("tiers"))
                above = sites

    def _add_access_links(self) -> None:
        spec = self._spec
        if spec.star is not None:
            with blaming(self._place("star"), "network.star"):
                pairs = [(site, spec.star.router) for site in self._sites_of(spec.star)]
                self._connect(pairs, spec.star, self._place("star"))
        if spec.random is not None:
            with blaming(self._place("random"), "network.random"):
                self._add_random(spec.random)
        if spec.attach is not None:
            with blaming(self._place("attach"), "network.attach"):
                targets = self._nodes(spec.attach.to) if spec.attach.to else list(self.routers)
                if not targets:
                    raise ValueError("there are no routers to attach the sites to")
                self._connect(
                    list(zip(self._sites_of(spec.attach), cycle(targets))), spec.attach, self._place("attach")
                )

    def _random_size(self, spec: RandomSpec) -> tuple[int, int]:
        draws = Draws(self._seed, "network/random")
        routers = draws.values("routers", spec.routers, 1)[0]
        links = routers - 1 if spec.links is None else draws.values("links", spec.links, 1)[0]
        if not routers - 1 <= links <= routers * (routers - 1) // 2:
            raise ValueError(
                f"{routers} routers take {routers - 1} to {routers * (routers - 1) // 2} links, not {links}"
            )
        return routers, links

    def _add_random(self, spec: RandomSpec) -> None:
        count, links = self._random_size(spec)
        draws, routers = Draws(self._seed, "network/random"), copies("router", count)
        random = draws.stream("core")
        pairs = {(int(random.integers(index)), index): None for index in range(1, count)}
        while len(pairs) < links:
            for one, other in random.integers(count, size=(256, 2)).tolist():
                if one != other and len(pairs) < links:
                    pairs[min(one, other), max(one, other)] = None
        self._connect([(routers[one], routers[other]) for one, other in pairs], spec, self._place("random"))
        access = [(site, routers[draws.stream(f"site/{site}").integers(count)]) for site in self._sites_of(spec.access)]
        self._connect(access, spec.access or spec, self._place("random"))

    def _sites_of(self, spec: AccessSpec | None) -> list[str]:
        if spec is not None and spec.sites is not None:
            return self._sites.all(spec.sites)
        sites = [site for site in self._sites.members if site not in self._linked]
        if not sites:
            raise ValueError("every site has a link already; to add more, name the sites")
        return sites

    def _nodes(self, names: list[str]) -> list[str]:
        nodes = []
        for name in names:
            if name not in self.routers and self._sites.spelt(name) not in self._sites:
                known = [*self._sites.members, *self.routers]
                raise ValueError(f"there is no site or router {name!r}; {suggest(name, known)}")
            nodes += [name] if name in self.routers else self._sites.all([name])
        return nodes

    def _connect(
        self, pairs: list[tuple[str, str]], kind: LinkKind, place: Place | None, names: list[str] | None = None
    ) -> None:
        limits.within(limits.LINKS, len(self.links) + len(pairs), "links", place)
        for index, ends in enumerate(pairs):
            name = names[index] if names else self._default_name(ends)
            if name in self.links:
                raise ValueError(f"the link name {name!r} is used twice; rename one")
            draws = Draws(self._seed, f"network/link/{name}")
            bandwidth, latency, load = (draws.values(key, getattr(kind, key), 1)[0] for key in _DRAWN)
            self._add(Link(name, bandwidth, latency, kind.sharing, ends, load), name)

    def _add(self, link: Link, name: str | None) -> None:
        assert link.ends is not None
        name = name or self._default_name(link.ends)
        self.links[name] = replace(link, name=name)
        self._linked.update(link.ends)

    def _default_name(self, ends: tuple[str, str]) -> str:
        name = base = "-".join(ends)
        while name in self.links or name in self._reserved:
            self._repeats[base] = self._repeats.get(base, 1) + 1
            name = f"{base}#{self._repeats[base]}"
        return name


_DRAWN = ("bandwidth", "latency", "load")
