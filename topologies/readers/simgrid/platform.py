"""Reading a platform into sites, links and routes."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise, permutations
from pathlib import Path
from typing import Any

from actors import Hop, Link
from actors.platform.links import Sharing
from actors.plugin.quantities import BANDWIDTH, COUNT, DURATION, SPEED, WHOLE
from actors.plugin.settings import clean_name, suggest
from topologies import limits
from topologies.documents.safe_xml import Element, place_in, read_xml
from topologies.documents.tree import Map, tree_of
from topologies.errors import Place, blaming
from topologies.readers.simgrid.grammar import keyword, require_modelled, required, tag_of
from topologies.readers.simgrid.power import gives_power, power_of
from topologies.readers.simgrid.units import measure
from topologies.readers.simgrid.zones import Leg, NetPoint, NoRoute, ShortestPathZone, StarZone, Zone, route

_SHARING: dict[str, Sharing] = {"SHARED": "shared", "SPLITDUPLEX": "duplex", "FULLDUPLEX": "duplex", "FATPIPE": "none"}
_ROUTING: dict[str, type[Zone]] = {
    "Full": Zone,
    "None": Zone,
    "Floyd": ShortestPathZone,
    "Dijkstra": ShortestPathZone,
    "DijkstraCache": ShortestPathZone,
    "Cluster": StarZone,
}


class SimGridPlatform:
    """This reads a SimGrid platform file into sites, links and routes.

    A cluster is a site whose gateway is its router, and a lone host is a site of one worker.
    """

    def __init__(self, path: Path, notes: list[str]) -> None:
        self.sites = Map(Place(str(path)))
        """These are the sites as a scenario would list them."""
        self.links: dict[str, Link] = {}
        self._path = path
        self._nodes: dict[str, NetPoint] = {}
        self._gateways: dict[str, NetPoint] = {}
        self._inner_backbones: set[Element] = set()
        """These backbones have become part of a site."""
        self._unused: Counter[str] = Counter()
        self._world = Zone("at the top of the file", None)
        root = read_xml(path, "platform")
        self._zones: dict[Element, Zone] = {root: self._world}
        self._visit(root, require_modelled)
        self._visit(root, self._add_part)
        self._visit(root, self._add_connection)  # last, since it may name what is declared further down
        self.counts = Counter(tag_of(element) for element in root.iter())
        with blaming(Place(str(path)), "platform"):
            self.has_all_routes = self._has_all_routes()
        notes += [f"{path.name}: {count} {what}" for what, count in self._unused.items()]

    def route(self, source: str, destination: str) -> tuple[Hop, ...] | None:
        """Return the links between two sites as SimGrid would choose them, or None if there is no route."""
        if source not in self._gateways or destination not in self._gateways:
            return None
        try:
            return route(self._gateways[source], self._gateways[destination])
        except NoRoute:
            return None

    def _visit(self, root: Element, action: Callable[[Element], None]) -> None:
        for element in root.iter():
            with blaming(place_in(self._path, element), f"<{element.tag}> {element.get('id', '')}".strip()):
                action(element)

    def _zone_around(self, element: Element) -> Zone:
        return next(self._zones[each] for each in element.iterancestors() if each in self._zones)

    def _add_part(self, element: Element) -> None:
        match tag_of(element):
            case "platform" if not element.get("version", "").startswith("4"):
                raise ValueError("only version 4 is read; SimGrid's simgrid_update_xml converts older files")
            case "zone":
                kind = keyword(element, "routing", "", _ROUTING)
                self._zones[element] = zone = kind(_name(element), self._zone_around(element))
                self._add_node(zone)
                if element.find("cabinet") is not None:
                    self._add_cabinets(element, zone)
            case "router":
                self._add_node(NetPoint(_name(element), self._zone_around(element)))
            case "host":
                node = self._add_node(NetPoint(_name(element), self._zone_around(element)))
                self._add_site(element, node, self._processors(element))
            case "cluster":
                self._add_cluster(element)
            case "link" | "backbone" if element not in self._inner_backbones:
                self._add_link(element)
            case "disk":
                self._unused["disks left out; give a site's se a capacity and a bandwidth under sites"] += 1
            case "prop" if (parent := element.getparent()) is not None and parent.tag == "config":
                self._unused[f"setting of SimGrid's own left out: {element.get('id')}"] += 1
            case "prop" if not gives_power(element):
                self._unused["properties left out"] += 1

    def _add_node(self, node: NetPoint) -> NetPoint:
        assert node.parent is not None
        if self._nodes.setdefault(node.name, node) is not node:
            raise ValueError(f"the name {node.name} is used twice")
        node.parent.members.append(node)
        if isinstance(node.parent, StarZone) and isinstance(node, Zone):
            raise ValueError("Gridstage cannot model a zone or cluster inside a zone with Cluster routing")
        if isinstance(node.parent, ShortestPathZone):
            limits.within(
                limits.ROUTED_MEMBERS, len(node.parent.members), f"members of {node.parent.name}", self.sites.place
            )
        return node

    def _processors(self, element: Element) -> dict[str, Any]:
        speeds, state = required(element, "speed").split(","), int(WHOLE.read(element.get("pstate", "0")))
        if state >= len(speeds):
            raise ValueError(f"pstate is {state}, but there are {len(speeds)} speeds, counted from 0")
        if len(speeds) > 1:
            self._unused["hosts or clusters with several power states kept in their initial one"] += 1
        keys = {"speed": SPEED.write(measure(speeds[state], SPEED)), "cores": COUNT.read(element.get("core", "1"))}
        return keys | power_of(element, state, len(speeds))

    def _add_site(self, element: Element, gateway: NetPoint, settings: dict[str, Any]) -> None:
        actors = {"ce": {"type": "ComputeElement", **settings}, "se": {"type": "StorageElement", "capacity": 0}}
        place = place_in(self._path, element)
        limits.within(limits.SITES, len(self.sites) + 1, "sites", place)
        self.sites.add(_name(element), tree_of({"actors": actors}, place), place)
        self._gateways[_name(element)] = gateway

    def _add_cluster(self, element: Element) -> None:
        zone = Zone(_name(element), self._zone_around(element))
        self._add_node(zone)
        router = element.get("router_id") or f"{element.get('prefix', '')}{zone.name}_router{element.get('suffix', '')}"
        settings = {
            "workers": _count_radicals(required(element, "radical")),
            **_written(element, "bw", "lat"),
            "link_sharing": keyword(element, "sharing_policy", "SPLITDUPLEX", _SHARING),
        }
        if settings["link_sharing"] == "none":
            settings["link_sharing"] = "shared"
            self._unused["clusters whose FATPIPE private links are taken as SHARED, as SimGrid takes them"] += 1
        if _is_set(element, "limiter_link"):
            settings |= self._limited(element, is_duplex=settings["link_sharing"] == "duplex")
        if any(_is_set(element, key) for key in ("bb_bw", "bb_lat")):
            sharing = keyword(element, "bb_sharing_policy", "SHARED", _SHARING)
            settings["backbone"] = {**_written(element, "bb_bw", "bb_lat"), "sharing": sharing}
        if any(_is_set(element, key) for key in ("loopback_bw", "loopback_lat")):
            self._unused[_LOOPBACKS] += 1
        self._add_site(
            element, self._add_node(NetPoint(clean_name(router), zone)), settings | self._processors(element)
        )

    def _limited(self, cluster: Element, *, is_duplex: bool) -> dict[str, Any]:
        """Return the settings that a cluster's limiter changes, so that a worker has the tighter of its two links.

        A limiter is a second link of each host, which both directions share.
        """
        own, limit = (measure(required(cluster, key), BANDWIDTH) for key in ("bw", "limiter_link"))
        if limit <= own:
            return {"bandwidth": BANDWIDTH.write(limit), "link_sharing": "shared"}
        if is_duplex and limit < 2 * own:
            self._unused["limiter links left out, which bind only while a host both sends and receives"] += 1
        return {}

    def _add_cabinets(self, element: Element, zone: Zone) -> None:
        """Add a zone's cabinets as one site, with a group of workers for each. No route can name its gateway."""
        if not isinstance(zone, StarZone):
            raise ValueError("a <cabinet> belongs in a zone with Cluster routing")
        groups = []
        for cabinet in element.findall("cabinet"):
            with blaming(place_in(self._path, cabinet), f"<cabinet> {cabinet.get('id', '')}".strip()):
                workers = _count_radicals(required(cabinet, "radical"))
                groups.append({"workers": workers, **_written(cabinet, "bw", "lat"), **self._processors(cabinet)})
        settings: dict[str, Any] = {"groups": groups}
        gateway, backbone = NetPoint("", zone), element.find("backbone")
        if element.find("host") is not None:
            zone.host_links[gateway] = (), ()
            self._unused[
                "zones whose cabinets stand beside hosts, and use the backbone only to leave the cabinets"
            ] += 1
        elif backbone is not None:
            settings["backbone"] = {**_written(backbone, "bandwidth", "latency"), "sharing": "shared"}
            self._inner_backbones.add(backbone)
        zone.members.append(gateway)
        self._add_site(element, gateway, settings)

    def _add_link(self, element: Element) -> None:
        sharing = keyword(element, "sharing_policy", "SHARED", _SHARING)
        bandwidth = measure(required(element, "bandwidth"), BANDWIDTH)
        link = Link(_name(element), bandwidth, measure(element.get("latency") or "0", DURATION), sharing, load=None)
        if self.links.setdefault(link.name, link) is not link:
            raise ValueError("the name is used twice")

    def _add_connection(self, element: Element) -> None:
        tag = tag_of(element)
        if tag not in ("route", "zoneRoute", "host_link", "backbone", "host") or element in self._inner_backbones:
            return
        zone = self._zone_around(element)
        if not isinstance(zone, StarZone):
            if tag in ("host_link", "backbone"):
                raise ValueError("it belongs in a zone with Cluster routing")
            if tag != "host":
                self._add_route(element, zone)
        elif tag == "backbone":
            zone.backbone = self._hop(_name(element), None)
        elif tag == "host_link":
            up, down = (self._hop(required(element, key), None) for key in ("up", "down"))
            zone.host_links[self._node(element, "id", zone)] = (up,), (down,)
        elif tag != "host":
            raise ValueError("Gridstage cannot model a route in a zone with Cluster routing")

    def _add_route(self, element: Element, zone: Zone) -> None:
        source, destination = self._node(element, "src", zone), self._node(element, "dst", zone)
        if source is destination:
            self._unused[_LOOPBACKS] += 1
            return
        start, end = self._gateway(element, "gw_src", source), self._gateway(element, "gw_dst", destination)
        ways = {"UP": True, "DOWN": False, "NONE": None}
        steps = [(required(each, "id"), keyword(each, "direction", "NONE", ways)) for each in element]
        if not steps:
            raise ValueError("a route needs at least one <link_ctn>")
        legs = {(source, destination): Leg(start, tuple(self._hop(name, up) for name, up in steps), end)}
        if keyword(element, "symmetrical", "YES", {"YES": True, "NO": False}):
            back = tuple(self._hop(name, None if up is None else not up) for name, up in reversed(steps))
            legs[destination, source] = Leg(end, back, start)
        for ends, leg in legs.items():
            if zone.declared.setdefault(ends, leg) is not leg:
                raise ValueError(
                    f"the route from {ends[0].name} to {ends[1].name} exists already; routes are symmetrical"
                )

    def _node(self, element: Element, key: str, zone: Zone) -> NetPoint:
        name = clean_name(required(element, key))
        if name not in self._nodes or self._nodes[name].parent is not zone:
            raise ValueError(
                f"{name} is not in the zone {zone.name}; {suggest(name, (each.name for each in zone.members))}"
            )
        return self._nodes[name]

    def _gateway(self, element: Element, key: str, member: NetPoint) -> NetPoint:
        if not isinstance(member, Zone):
            return member
        name = clean_name(required(element, key))
        gateway = self._nodes.get(name)
        if gateway is None or isinstance(gateway, Zone) or member not in gateway.lineage:
            mend = "a cluster's gateway must be its router, not one of its hosts"
            raise ValueError(f"{key}={name} is not a router or lone host inside {member.name}; {mend}")
        return gateway

    def _hop(self, name: str, up: bool | None) -> Hop:
        name = clean_name(name)
        whole, _, half = name.rpartition("_")
        if name not in self.links and half in ("UP", "DOWN") and up is None:
            name, up = whole, half == "UP"
        if name not in self.links:
            raise ValueError(f"there is no link {name!r}; {suggest(name, self.links)}")
        if (self.links[name].sharing == "duplex") == (up is None):
            raise ValueError(f"the link {name} takes a direction, UP or DOWN, if and only if it is SPLITDUPLEX")
        return self.links[name].hop(up is not False)

    def _has_all_routes(self) -> bool:
        """Say whether routes join every pair of sites.

        Where a zone chains its routes, one of its sites can stand for all, so that this is not quadratic.
        """
        by_zone: dict[Zone | None, list[NetPoint]] = {}
        for gateway in self._gateways.values():
            around = [zone for zone in gateway.lineage if isinstance(zone, Zone) and len(zone.members) > 1]
            by_zone.setdefault(around[-1] if around else None, []).append(gateway)
            if isinstance(gateway.parent, StarZone) and gateway not in gateway.parent.host_links and gateway.name:
                raise ValueError(f"the host {gateway.name} has no <host_link>")
        standing = []
        try:
            for zone, gateways in by_zone.items():
                standing += gateways if type(zone) is Zone else gateways[:1]
                for other in gateways[1:]:
                    route(gateways[0], other)
                    route(other, gateways[0])
            for source, destination in permutations(standing, 2):
                route(source, destination)
        except NoRoute:
            return False
        return True


_LOOPBACKS = "loopback routes left out, since a host reads its own files in no time"


def _name(element: Element) -> str:
    return clean_name(required(element, "id"))


def _is_set(element: Element, key: str) -> bool:
    """Say whether an attribute has a value other than 0, which SimGrid takes for absent."""
    return re.fullmatch(r"[0.]*[A-Za-z]*", element.get(key, "").strip()) is None


def _written(element: Element, bandwidth: str, latency: str) -> dict[str, Any]:
    return {
        "bandwidth": BANDWIDTH.write(measure(required(element, bandwidth), BANDWIDTH)),
        "latency": DURATION.write(measure(element.get(latency) or "0", DURATION)),
    }


def _count_radicals(text: str) -> int:
    ranges = [re.fullmatch(r"\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?", part) for part in text.split(",")]
    bounds = sorted((int(each[1]), int(each[2] or each[1])) for each in ranges if each)
    overlapping = any(one[1] >= other[0] for one, other in pairwise(bounds))
    if len(bounds) < len(ranges) or overlapping or any(first > last for first, last in bounds):
        raise ValueError(f"radical must list distinct numbers and ranges, as in 1-29,58-60, and not {text[:40]!r}")
    return sum(last - first + 1 for first, last in bounds)
