"""Makes out the sites, routers and links of a draft, as far as that can be done while it has errors."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import networkx as nx

from actors.plugin.registry import REGISTRY
from actors.plugin.settings import as_list, fold
from gridstage.gui.editing.declared import declared, lookup
from gridstage.gui.editing.keys import ABSENT, KeyPath, Places, last_first, mapping_at, value_at, with_value
from gridstage.pages.drawings import joins_of
from topologies import Scenario, ScenarioError
from topologies.documents.tree import Map, place_of, plain, text_of, tree_of
from topologies.expansion.links import LinkExpansion
from topologies.expansion.names import Namespace
from topologies.expansion.sites import SiteExpansion
from topologies.schema.network import LinkKind, NetworkSpec
from topologies.schema.validation import validate

_MARK = 1e-3


@dataclass(frozen=True)
class SketchNode:
    """This is a site, a router or another node of the sketched network."""

    name: str
    kind: Literal["site", "router", "missing", "hop"]
    """A missing node is one that a link names but nothing defines. A hop is a platform's link that has no ends."""
    key: KeyPath
    """This leads to the part of the draft that makes the node. The copies of a counted site share one key."""


@dataclass(frozen=True)
class SketchLink:
    """This is a link between two nodes of the sketched network."""

    name: str
    ends: tuple[str, str]
    key: KeyPath
    """This leads to the listed link or the generator that makes it, or is `include` if another file lists it."""
    bandwidth: Any = ABSENT
    """This is the bandwidth as the draft writes it, or ABSENT."""


@dataclass(frozen=True)
class Sketch:
    """A sketch is the graph of a draft's network, in which each node and link knows what in the draft makes it."""

    nodes: dict[str, SketchNode] = field(default_factory=dict)
    edges: list[SketchLink] = field(default_factory=list)
    is_whole: bool = False
    """This is False if a part had to be left out, so that what seems to be missing may not be."""

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """Return the names of the sites that each entry under `sites` makes."""
        groups = defaultdict(list)
        for node in self.nodes.values():
            if node.kind == "site":
                groups[str(node.key[1])].append(node.name)
        return dict(groups)

    def names(self, kind: str) -> list[str]:
        return [node.name for node in self.nodes.values() if node.kind == kind]

    def cut_off(self) -> list[str]:
        """Return the sites that no links join to the first."""
        graph: nx.Graph[str] = nx.Graph([edge.ends for edge in self.edges])
        graph.add_nodes_from(sites := self.names("site"))
        reached = nx.node_connected_component(graph, sites[0]) if sites else ()
        return [site for site in sites if site not in reached]


def sketch_of(whole: Map, places: Places) -> Sketch:
    """Sketch `whole`, which is the draft with its includes merged. `places` leads back to the draft's own keys."""
    if "platform" in whole:
        with suppress(ScenarioError):
            return _of_platform(whole)
    return _Sketcher(whole, places).sketch()


def _of_platform(whole: Map) -> Sketch:
    grid = Scenario(tree_of({"name": "platform", "platform": whole["platform"]}, whole.place)).grid
    nodes, edges = {site: SketchNode(site, "site", ("sites", site)) for site in grid.sites}, []
    for *ends, link in joins_of(grid):
        one, other = names = [end if isinstance(end, str) else f"link {end.name}" for end in ends]
        for name, end in zip(names, ends, strict=True):
            nodes.setdefault(name, SketchNode(name, "router" if isinstance(end, str) else "hop", ("platform",)))
        edges.append(SketchLink(link.name, (one, other), ("platform",)))
    return Sketch(nodes, edges)


class _Sketcher:
    """This expands a bare copy of the network by the scenario's own rules, and leaves out any part that is refused.

    In that copy each link or generator has a bandwidth of its own, by which its links are traced back to it.
    """

    def __init__(self, whole: Map, places: Places) -> None:
        self._whole = whole
        self._places = places
        self._seed = seed if type(seed := whole.get("seed")) is int and seed >= 0 else 1
        self._origins: dict[float, tuple[KeyPath, Any]] = {}
        self._is_whole = "platform" not in whole
        sites = {name: _only(keys, "count") for name, keys in mapping_at(whole, ("sites",)).items()}
        self._bare: dict[str, Any] = {"sites": sites, "network": self._bare_network()}

    def _bare_network(self) -> dict[str, Any]:
        """Return the parts of the draft's network that decide its shape, with their bandwidths marked."""
        network = {}
        for setting in declared(NetworkSpec):
            value, key = plain(lookup(self._whole.get("network"), setting.key)), ("network", setting.key)
            if value in (ABSENT, None) or setting.key in ("routes", "background"):
                continue
            if issubclass(setting.inner, LinkKind) and setting.kind == "listed":
                value = [self._marked(item, (*key, index)) for index, item in enumerate(as_list(value))]
            elif issubclass(setting.inner, LinkKind):
                value = self._marked(value, key)
            network[setting.key] = value
        if "file" in network:
            network["default_bandwidth"] = "1 Gb/s"
        if network.get("tiers"):
            network["tiers"][0].pop("bandwidth")
        return network

    def _marked(self, value: Any, key: KeyPath) -> dict[str, Any]:
        """Return a link's or a generator's keys with a unique bandwidth in place of its link settings."""
        mark = _MARK * (1 + len(self._origins))
        self._origins[round(mark, 6)] = self._own_key(key), lookup(value, "bandwidth")
        own = {fold(name): item for name, item in mapping_at(value).items() if fold(name) not in LinkKind.model_fields}
        inner = {"access": self._marked(own["access"], (*key, "access"))} if own.get("access") else {}
        return {**own, **inner, "bandwidth": f"{mark:.6f} B/s"}

    def _own_key(self, key: KeyPath) -> KeyPath:
        """Turn a key of the merged document into the draft's own. Included files' links come first in its list."""
        if key[1] != "links":
            return key
        return self._places.key_of(place_of(self._whole, *key)) or ("include",)

    def sketch(self) -> Sketch:
        """Expand the sites and then the links. A name that a link uses but nothing defines becomes a missing node."""
        sites: SiteExpansion = self._despite_errors(lambda tree: SiteExpansion(tree, None, self._seed, REGISTRY))
        names = list(self._bare["sites"])
        nodes = {
            site: SketchNode(site, "site", ("sites", name))
            for name, (members, _, _) in zip(names, sites.keys, strict=True)
            for site in members
        }
        missing: list[str] = []

        def expand(tree: Map) -> LinkExpansion:
            spec = validate(NetworkSpec, tree["network"], "network", tree.places["network"])
            if not missing:
                missing.extend(self._undefined_ends(spec, tree, sites.sites))
            spec = spec.model_copy(update={"routers": [*spec.routers, *missing]})
            return LinkExpansion(spec, tree, sites.sites, self._seed, [])

        links: LinkExpansion = self._despite_errors(expand)
        nodes |= {name: self._router(name, name in missing) for name in links.routers}
        edges = [
            SketchLink(
                link.name, link.ends, *self._origins.get(round(link.bandwidth, 6), (("network", "file"), ABSENT))
            )
            for link in links.links.values()
            if link.ends
        ]
        return Sketch(nodes, edges, self._is_whole)

    def _undefined_ends(self, spec: NetworkSpec, tree: Map, sites: Namespace) -> list[str]:
        ends = {end: None for link in spec.links for end in link.between if sites.spelt(end) not in sites}
        if not ends:
            return []
        routers = LinkExpansion(spec.model_copy(update={"links": []}), tree, sites, self._seed, []).routers
        return [end for end in ends if end not in routers]

    def _router(self, name: str, is_missing: bool) -> SketchNode:
        network = self._bare["network"]
        if is_missing or name in map(text_of, as_list(network.get("routers"))):
            return SketchNode(name, "missing" if is_missing else "router", ("network", "routers"))
        if "star" in network and name == text_of(network["star"].get("router", "backbone")):
            return SketchNode(name, "router", ("network", "star"))
        is_random = "random" in network and name.removeprefix("router").isdecimal()
        return SketchNode(name, "router", ("network", "random" if is_random else "file"))

    def _despite_errors(self, expand: Any) -> Any:
        """Call `expand` on the bare copy until it succeeds, each time without the parts that it refused."""
        while True:
            places = Places()
            try:
                return expand(places.tree(self._bare))
            except ScenarioError as error:
                self._is_whole = False
                parts = {self._part_at(places.key_of(problem.place) or ()) for problem in error.problems}
                for part in last_first(parts):
                    self._bare = with_value(self._bare, part, ABSENT)

    def _part_at(self, key: KeyPath) -> KeyPath:
        """Return the least part to leave out for an error at `key`. It always exists, so the retries come to an end."""
        if key[:1] == ("sites",) and len(key) > 1:
            return key[:3] if value_at(self._bare, key[:3]) is not ABSENT else key[:2]
        if len(key) > 1:
            return key[:3] if key[1] == "links" or key[2:3] in (("sites",), ("to",)) else key[:2]
        network = self._bare["network"]
        suspects = [name for name in ("tiers", "rename", "default_bandwidth", "file", *network) if name in network]
        return ("network", suspects[0])


def _only(keys: Any, name: str) -> dict[str, Any]:
    return {name: plain(keys[name])} if name in mapping_at(keys) else {}
