"""The network, and a site's actors, as graphs."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, product
from math import inf, sqrt
from typing import Any, TypeAlias

from actors import NETWORK, NIC, Grid
from actors.network.links import Link
from actors.settings import suggest
from gridstage.pages.figures import BLUE, GREEN, GREY, INK, ORANGE, Figure, Trace, figure, label, text
from gridstage.pages.placing import positions
from gridstage.report import percent, seconds, size
from gridstage.usage import LinkRow
from topologies import Scenario, ScenarioError

Node: TypeAlias = str | Link
"""A site or router, or a link that has no ends of its own because only declared routes use it."""

_LOAD_LIMITS = (0.01, 0.1, 0.5)
_LOADS = {
    "under 1%": {"color": "#9ecae1", "width": 1.5},
    "1 to 10%": {"color": "#4292c6", "width": 3},
    "10 to 50%": {"color": "#08519c", "width": 5},
    "50% or more": {"color": "#d55e00", "width": 8},
}
_STROKES = {
    "link": {"color": GREY, "width": 1.5},
    "unused": {"color": GREY, "width": 1, "dash": "dot"},
    "used, no limit": {"color": GREY, "width": 2, "dash": "dash"},
    **_LOADS,
}
_MOST_NAMED = 60
_MOST_ACTORS = 48
_MOST_ROUTE_SOURCES = 20


def network_figure(grid: Grid, links: Iterable[LinkRow] | None = None) -> Figure:
    """Sites, routers and links; with a run's `links` table, each link by the utilisation of its busier direction.

    A site's point has its name as `customdata`.
    """
    usage = defaultdict(list)
    for row in links or ():
        usage[row.link].append(row)
    joins = list(_joins(grid))
    nodes = list(dict.fromkeys([*grid.sites, *(end for *ends, _ in joins for end in ends)]))
    at = _placed(nodes, [(one, other) for one, other, _ in joins])
    lines: dict[str, list[Sequence[float | None]]] = {name: [] for name in _STROKES}
    middles = {}
    for one, other, link in joins:
        lines["link" if links is None else _load(usage[link.name])] += [at[one], at[other], (None, None)]
        middles[link] = at.get(link) or [(a + b) / 2 for a, b in zip(at[one], at[other], strict=True)]
    traces = [
        {**_xy(points), "mode": "lines", "name": name, "line": _STROKES[name], "hoverinfo": "skip"}
        for name, points in lines.items()
        if points
    ]
    hints = [_about_link(link, usage[link.name]) for link in middles]
    traces.append({**_points("", middles.values(), hints, size=10, opacity=0), "showlegend": False})
    routers = [node for node in nodes[len(grid.sites) :] if isinstance(node, str)]
    hints = [text(f"router {name}") for name in routers]
    traces.append(_points("router", [at[name] for name in routers], hints, symbol="diamond", size=9, color=GREY))
    return _drawing([*traces, *_sites(grid, at)], at.values(), 380 if len(nodes) < 12 else 560)


def _joins(grid: Grid) -> Iterator[tuple[Node, Node, Link]]:
    links = grid.topology.links
    yield from ((*link.ends, link) for link in links if link.ends)
    if all(link.ends for link in links):
        return
    seen = set()
    for source, destination in product(grid.sites[:_MOST_ROUTE_SOURCES], grid.sites):
        hops = None if source == destination else grid.topology.declared(source, destination)
        chain: list[Node] = [source, *(hop.link for hop in hops or ()), destination]
        for pair in pairwise(chain):
            own = [node for node in pair if isinstance(node, Link) and not node.ends]
            if own and frozenset(pair) not in seen:
                seen.add(frozenset(pair))
                yield *pair, own[-1]


def _load(directions: list[LinkRow]) -> str:
    if not any(row.bytes for row in directions):
        return "unused"
    known = [row.utilisation for row in directions if row.utilisation is not None]
    return list(_LOADS)[bisect_right(_LOAD_LIMITS, max(known))] if known else "used, no limit"


def _about_link(link: Link, directions: list[LinkRow]) -> str:
    ways = {"forward": " → ".join(link.ends), "back": " → ".join(link.ends[::-1])} if link.ends else {}
    width = "unlimited" if link.bandwidth == inf else f"{size(link.bandwidth)}/s"
    used = (
        f"{ways.get(row.direction, row.direction)}: {size(row.bytes)}, {percent(row.utilisation)}" for row in directions
    )
    return text(f"link {link.name}", f"{width}, latency {seconds(link.latency)}", *used)


def _sites(grid: Grid, at: Mapping[Any, Sequence[float]]) -> Iterator[Trace]:
    cores, room = Counter[str](), Counter[str]()
    for element in grid.compute.values():
        cores[element.site] += element.cores
    for store in grid.storage.values():
        room[store.site] += store.capacity
    named = len(grid.sites) <= _MOST_NAMED
    least, growth = (12, 16) if named else (5, 9)
    most = max([1, *cores.values()])
    for name, computes, symbol, colour in (
        ("site (larger: more cores)", True, "circle", INK),
        ("site without cores", False, "square", GREEN),
    ):
        sites = [site for site in grid.sites if (site in cores) == computes]
        hints = [text(site, f"{cores[site]:,} cores", f"{size(room[site])} for replicas") for site in sites]
        sizes = [round(least + growth * sqrt(cores[site] / most), 1) for site in sites]
        trace = _points(name, [at[site] for site in sites], hints, symbol=symbol, color=colour, size=sizes, opacity=1)
        yield {**trace, "customdata": sites, **(_names(map(label, sites)) if named else {})}


def site_figure(scenario: Scenario, site: str) -> Figure:
    """A site's actors, with an arrow to each actor that their settings name. Each point's `customdata` is its address."""
    grid = scenario.grid
    if site not in grid.sites:
        raise ScenarioError(f"there is no site {site!r}; {suggest(site, grid.sites)}")
    types = {actor.address: actor.type.__name__ for actor in scenario.layout.actors} | {NETWORK: "Network"}
    every = [actor for actor in scenario.layout.actors if actor.site == site]
    own = sorted(every, key=lambda actor: actor.address not in grid.compute and actor.address not in grid.storage)
    own = own[:_MOST_ACTORS]
    arrows = {
        (actor.address, peer): None
        for actor in own
        for _, value in actor.settings
        for peer in (value if isinstance(value, list) else [value])[:_MOST_ACTORS]
        if isinstance(peer, str) and peer in types and peer != actor.address
    } | {(actor.address, NETWORK): None for actor in own if issubclass(actor.type, NIC)}
    nodes = list(dict.fromkeys([*(actor.address for actor in own), *(peer for _, peer in arrows)]))
    at = _placed(nodes, arrows)
    kinds = {
        ("compute", "circle", BLUE): [node for node in nodes if node in grid.compute],
        ("storage", "square", GREEN): [node for node in nodes if node in grid.storage],
        ("outside the site", "circle-open", GREY): [node for node in nodes if grid.site_of(node) != site],
    }
    kinds["service", "diamond", ORANGE] = [node for node in nodes if not any(node in each for each in kinds.values())]
    traces = []
    for (name, symbol, colour), members in kinds.items():
        hints = [text(node, types[node], _hardware(grid, node)) for node in members]
        names = (
            f"<b>{label(node.removeprefix(f'{site}.'))}</b><br>{label(_hardware(grid, node) or types[node])}"
            for node in members
        )
        trace = _points(name, [at[node] for node in members], hints, symbol=symbol, color=colour, size=16)
        traces.append({**trace, **_names(names), "customdata": members})
    drawing = _drawing(traces, at.values(), min(300 + 16 * len(nodes), 800))
    look = {
        "axref": "x",
        "ayref": "y",
        "arrowhead": 2,
        "arrowwidth": 1.2,
        "arrowcolor": GREY,
        "text": "",
        "opacity": 0.7,
    }
    drawing["layout"]["annotations"] = [
        dict(zip(("ax", "ay", "x", "y"), (*at[one], *at[other]), strict=True), standoff=11, startstandoff=11, **look)
        for one, other in arrows
    ]
    if len(own) < len(every):
        drawing["layout"]["legend"]["title"] = {"text": f"The first {len(own)} of {len(every):,} actors"}
    return drawing


def _hardware(grid: Grid, address: str) -> str:
    if address in grid.compute:
        return f"{grid.compute[address].cores:,} core{'s' * (grid.compute[address].cores != 1)}"
    return size(grid.storage[address].capacity) if address in grid.storage else ""


def _placed(nodes: Sequence[Any], edges: Iterable[tuple[Any, Any]]) -> dict[Any, list[float]]:
    number = {node: index for index, node in enumerate(nodes)}
    points = positions(len(nodes), tuple((number[one], number[other]) for one, other in edges))
    return dict(zip(nodes, points, strict=True))


def _xy(points: Iterable[Sequence[float | None]]) -> Trace:
    listed = list(points)
    return {"type": "scatter", "x": [x for x, _ in listed], "y": [y for _, y in listed]}


def _points(name: str, points: Iterable[Sequence[float]], hints: list[str], **marker: Any) -> Trace:
    return {**_xy(points), "mode": "markers", "name": name, "marker": marker, "hovertext": hints, "hoverinfo": "text"}


def _names(names: Iterable[str]) -> Trace:
    font = {"size": 11, "shadow": "0 0 2px white, 0 0 3px white, 0 0 4px white"}
    return {"mode": "markers+text", "text": list(names), "textposition": "bottom center", "textfont": font}


def _drawing(traces: list[Trace], points: Iterable[Sequence[float]], height: int) -> Figure:
    def hidden(values: list[float]) -> dict[str, Any]:
        margin = 0.12 * (max(values) - min(values)) or 1
        return {"visible": False, "range": [min(values) - margin, max(values) + margin]}

    extent = _xy(points)
    return figure(
        (each for each in traces if each["x"]), hidden(extent["x"]), hidden(extent["y"]), height, showlegend=True
    )
