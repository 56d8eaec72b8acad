"""Networks of the Internet Topology Zoo and TopoHub, in GraphML or GML."""

import math
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, TypeAlias

from actors import Link
from actors.plugin.quantities import BANDWIDTH
from actors.plugin.settings import clean_name
from topologies.documents.safe_xml import read_xml
from topologies.reading import read_text

_EARTH_RADIUS = 6_371_000.0
_LIGHT_IN_FIBRE = 2e8
_NOT_BUILT = re.compile(r"plann|future|propos|construct|develop|decommission|retired|inactive", re.IGNORECASE)
_BITS = {"": 1.0, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_LATITUDE, _LONGITUDE = ("latitude", "lat"), ("longitude", "lon", "long", "lng")

Facts: TypeAlias = dict[str, Any]
Graph: TypeAlias = tuple[dict[Any, Facts], list[tuple[Any, Any, Facts]]]


def read_zoo(
    path: Path, default_bandwidth: float | None, notes: list[str], as_format_1: bool = False
) -> tuple[list[str], list[Link]]:
    """Return the name of every node and a link for every edge, parallel ones too. The links are yet to be named."""
    parse = {".graphml": _parse_graphml, ".xml": _parse_graphml, ".gml": _parse_gml}.get(path.suffix.lower())
    if parse is None:
        raise ValueError(f"cannot tell the format of {path.name}; its name must end in .graphml or .gml")
    nodes, listed = parse(path)
    spelt = _keys_of_format_1 if as_format_1 else _in_lower_case
    nodes = {node: spelt(facts) for node, facts in nodes.items()}
    edges = [(source, target, spelt(facts)) for source, target, facts in listed]
    edges = [edge for edge in edges if not _NOT_BUILT.search(str(edge[2].get("linkstatus")))]
    names, renamed = _unique_names(nodes)
    bandwidths = [_bandwidth(facts) for _, _, facts in edges]
    if None in bandwidths and default_bandwidth is None:
        unknown = f"{bandwidths.count(None)} of the {len(edges)} links in {path.name} have no speed"
        raise ValueError(f"{unknown}; set network.default_bandwidth, as in 1 Gb/s")
    latencies = [_latency(nodes[source], nodes[target], facts) for source, target, facts in edges]
    typical = median([latency for latency in latencies if latency is not None] or [0.0])
    for count, what in (
        (renamed, "nodes renamed with #, for repeating a label"),
        (len(listed) - len(edges), "links left out, for being only planned or no longer in use"),
        (bandwidths.count(None), "links without a speed given default_bandwidth"),
        (latencies.count(None), f"links without coordinates given the median latency, {typical * 1000:.3g} ms"),
    ):
        if count:
            notes.append(f"{path.name}: {count} {what}")
    links = []
    for (source, target, _), bandwidth, latency in zip(edges, bandwidths, latencies, strict=True):
        ends, delay = (names[source], names[target]), typical if latency is None else latency
        links.append(Link("", bandwidth or default_bandwidth or 0.0, delay, ends=ends, load=None))
    return list(names.values()), links


def _in_lower_case(facts: Facts) -> Facts:
    return {str(key).lower(): value for key, value in facts.items() if value is not None}


def _keys_of_format_1(facts: Facts) -> Facts:
    return _in_lower_case({key: facts.get(key) for key in ("label", "LinkSpeedRaw", "Latitude", "Longitude")})


def _parse_graphml(path: Path) -> Graph:
    # Not networkx: it takes the Zoo's `key` and `id` for edge keys, and parallel edges that repeat one are lost.
    root = read_xml(path, "graphml")
    titles = {key.get("id"): key.get("attr.name", "") for key in root.iter("key")}
    defaults = {
        kind: {titles[key.get("id")]: key.findtext("default") for key in root.iter("key") if key.get("for") == kind}
        for kind in ("node", "edge")
    }
    if len(list(root.iter("graph"))) != 1 or root.find(".//hyperedge") is not None:
        raise ValueError(f"{path.name} must hold one graph, without nested graphs or hyperedges")
    if root.find(".//graph[@edgedefault='directed']") is not None or root.find(".//edge[@directed='true']") is not None:
        raise ValueError(_DIRECTED)

    def facts(element: Any) -> Facts:
        return defaults[element.tag] | {titles.get(data.get("key"), ""): data.text for data in element.findall("data")}

    nodes = {node.get("id"): facts(node) for node in root.iter("node")}
    if len(nodes) < len(list(root.iter("node"))):
        raise ValueError(f"two nodes of {path.name} have the same id")
    edges = [(edge.get("source"), edge.get("target"), facts(edge)) for edge in root.iter("edge")]
    for end in (end for edge in edges for end in edge[:2] if end not in nodes):
        raise ValueError(f"an edge of {path.name} ends at {end!r}, which is not a node")
    return nodes, edges


def _parse_gml(path: Path) -> Graph:
    import networkx

    # The Zoo's files repeat labels, and have parallel edges without saying so.
    text = re.sub(r"(?m)^\s*multigraph\s+\d+\s*$", "", read_text(path))
    text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1 ", text, count=1)
    try:
        graph = networkx.parse_gml(text, label="id")
    except Exception as error:  # networkx lets many kinds escape on a malformed file
        raise ValueError(f"{path.name} is not valid GML: {error!s:.200}") from None
    if graph.is_directed():
        raise ValueError(_DIRECTED)
    return dict(graph.nodes(data=True)), list(graph.edges(data=True))


_DIRECTED = "the graph is directed, but every link carries both ways; save it as undirected"


def _unique_names(nodes: dict[Any, Facts]) -> tuple[dict[Any, str], int]:
    labels = {node: clean_name(facts.get("label") or str(node)) for node, facts in nodes.items()}
    names, taken, seen = {}, set(labels.values()), Counter[str]()
    for node, label in labels.items():
        seen[label] += 1
        while seen[label] > 1 and f"{label}#{seen[label]}" in taken:
            seen[label] += 1
        names[node] = label if seen[label] == 1 else f"{label}#{seen[label]}"
    return names, len(labels) - len(seen)


def _number(facts: Facts, keys: tuple[str, ...], most: float) -> float | None:
    for key in filter(facts.__contains__, keys):
        with suppress(TypeError, ValueError, OverflowError):
            if abs(number := float(facts[key])) <= most:
                return number
        raise ValueError(f"{key} cannot be {facts[key]!r:.40}")
    return None


def _bandwidth(edge: Facts) -> float | None:
    """Return an edge's bytes a second, or None.

    A `LinkSpeed` that is a range, such as `<10`, or that has no unit, gives no speed.
    """
    bits = _number(edge, ("linkspeedraw",), BANDWIDTH.most)
    speed = f"{edge.get('linkspeed', '')}{edge.get('linkspeedunits', '')}"
    if not bits and (parts := re.fullmatch(r" *(\d{1,12}(?:\.\d+)?) *([kKMGT]|(?=b))(?:b(?:it)?(?:ps|/s)?)? *", speed)):
        bits = float(parts[1]) * _BITS[parts[2].upper()]
    return bits / 8 if bits is not None and bits / 8 >= BANDWIDTH.least else None


def _latency(one: Facts, other: Facts, edge: Facts) -> float | None:
    """Return the time that light takes in fibre, over the link's own length or else along the great circle."""
    if (kilometres := _number(edge, ("dist",), 1e9)) is not None and kilometres >= 0:
        return kilometres * 1000 / _LIGHT_IN_FIBRE
    degrees = [_number(node, keys, 360) for node in (one, other) for keys in (_LATITUDE, _LONGITUDE)]
    if None in degrees:
        return None
    north1, east1, north2, east2 = (math.radians(each or 0.0) for each in degrees)
    haversine = math.sin((north2 - north1) / 2) ** 2
    haversine += math.cos(north1) * math.cos(north2) * math.sin((east2 - east1) / 2) ** 2
    return 2 * _EARTH_RADIUS * math.asin(math.sqrt(min(1.0, max(0.0, haversine)))) / _LIGHT_IN_FIBRE
