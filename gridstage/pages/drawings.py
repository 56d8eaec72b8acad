"""The network, and a site's actors, as graphs."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, product
from math import inf, sqrt
from typing import Any, NamedTuple, TypeAlias

from actors import NETWORK, Platform
from actors.platform.links import Link
from actors.plugin.settings import suggest
from actors.records import LoadRow
from gridstage.pages.figures import BLUE, GREEN, GREY, INK, ORANGE, Figure, Trace, label, text
from gridstage.pages.graphs import Point, drawing, free_sides, lines, names, points, uncrowded
from gridstage.pages.link_usage import BackgroundLoads
from gridstage.pages.placing import CANVAS_ROOM, arranged, completed
from gridstage.results.derived import LinkRow
from gridstage.results.formatting import counted, percent, seconds, size
from gridstage.results.platform import ROUTE_SOURCES, WiredActor, wiring_of
from topologies import Scenario, ScenarioError

Junction: TypeAlias = str | Link
"""A site or router, or a link that has no ends of its own because only declared routes use it."""

_LOAD_LIMITS = (0.1, 0.5, 0.9)
_LOADS = {
    "under 10%": {"color": "#9ecae1", "width": 1.5},
    "10 to 50%": {"color": "#4292c6", "width": 3},
    "50 to 90%": {"color": "#08519c", "width": 5},
    "90% or more": {"color": "#d55e00", "width": 8},
}
_STROKES = {
    "link": {"color": GREY, "width": 1.5},
    "unused": {"color": GREY, "width": 1, "dash": "dot"},
    "used, no limit": {"color": GREY, "width": 2, "dash": "dash"},
    **_LOADS,
}
_ACTORS = {
    "compute": ("circle", BLUE),
    "storage": ("square", GREEN),
    "service": ("diamond", ORANGE),
    "outside the site": ("circle-open", GREY),
}
_ACTOR_ROOM = (0.18, 0.17)
_MOST_LINKS = 2000
_MOST_NAMED = 60
_MOST_ACTORS = 48


def network_figure(
    grid: Platform,
    links: Iterable[LinkRow] | None = None,
    loads: Iterable[LoadRow] = (),
    positions: Mapping[str, Sequence[float]] | None = None,
) -> Figure:
    """Draw sites, routers and links. With a run's tables, each link shows the mean load of its busier direction.

    `positions` are those of the scenario. A site's point has its name as `customdata`.
    """
    background = BackgroundLoads(loads)
    usage = defaultdict(list)
    for row in links or ():
        usage[row.link].append(row)
    joins = list(joins_of(grid))
    nodes = list(dict.fromkeys([*grid.sites, *(end for one, other, _ in joins for end in (one, other))]))
    room = (0.075, 0.1) if len(nodes) <= 2 * _MOST_NAMED else (0.014, 0.03)
    pairs = [(one, other) for one, other, _ in joins]
    saved: dict[Junction, Point] = {node: (x, -y) for node, (x, y) in (positions or {}).items() if node in nodes}
    at = completed(saved, nodes, pairs, CANVAS_ROOM) if saved else arranged(nodes, pairs, room)
    sides, named = free_sides(at, pairs), len(nodes) <= _MOST_NAMED
    busiest = sorted(joins, key=lambda join: -sum(row.bytes for row in usage[join[2].name]))[:_MOST_LINKS]
    segments, middles = defaultdict(list), {}
    for one, other, link in busiest:
        segments["link" if links is None else _load(usage[link.name], background.mean(link))].append(
            (at[one], at[other])
        )
        middles[link] = at.get(link) or [round((a + b) / 2, 4) for a, b in zip(at[one], at[other], strict=True)]
    traces = [lines(name, segments[name], look) for name, look in _STROKES.items()]
    hints = [_about_link(link, usage[link.name], background.mean(link)) for link in middles]
    traces.append({**points("", middles.values(), hints, size=10, opacity=0, color=GREY), "showlegend": False})
    routers = [node for node in nodes[len(grid.sites) :] if isinstance(node, str)]
    hints = [text(f"router {name}") for name in routers]
    traces.append(points("router", [at[name] for name in routers], hints, symbol="diamond", size=9, color=GREY))
    if named or len(routers) <= _MOST_NAMED // 2:
        traces[-1] |= names((f"<i>{label(name, 16)}</i>" for name in routers), map(sides.__getitem__, routers))
    note = f"{len(busiest):,} of {len(joins):,} links" * (len(busiest) < len(joins))
    return drawing([*traces, *_sites(grid, at, sides)], at.values(), 360 if len(grid.sites) <= 12 else 520, note)


def joins_of(grid: Platform) -> Iterator[tuple[Junction, Junction, Link]]:
    """Yield each pair of points that a link joins in a drawing of the network, with that link."""
    links = grid.topology.links
    yield from ((*link.ends, link) for link in links if link.ends)
    if all(link.ends for link in links):
        return
    seen = set()
    for source, destination in product(grid.sites[:ROUTE_SOURCES], grid.sites):
        hops = None if source == destination else grid.topology.declared(source, destination)
        chain: list[Junction] = [source, *(hop.link for hop in hops or ()), destination]
        for pair in pairwise(chain):
            own = [node for node in pair if isinstance(node, Link) and not node.ends]
            if own and frozenset(pair) not in seen:
                seen.add(frozenset(pair))
                yield *pair, own[-1]


def _load(directions: list[LinkRow], background: float) -> str:
    if not any(row.bytes for row in directions):
        return "unused"
    known = [row.utilisation for row in directions if row.utilisation is not None]
    return list(_LOADS)[bisect_right(_LOAD_LIMITS, max(known) + background)] if known else "used, no limit"


def _about_link(link: Link, directions: list[LinkRow], background: float) -> str:
    ways = {"forward": " → ".join(link.ends), "back": " → ".join(link.ends[::-1])} if link.ends else {}
    width = "unlimited" if link.bandwidth == inf else f"{size(link.bandwidth)}/s"
    used = (
        f"{ways.get(row.direction, row.direction)}: {size(row.bytes)}, {percent(row.utilisation)}" for row in directions
    )
    return text(
        f"link {link.name}",
        f"{width}, latency {seconds(link.latency)}",
        *used,
        *[f"background load: {percent(background)}"] * (background > 0),
    )


def _sites(grid: Platform, at: Mapping[Any, Point], sides: Mapping[Any, str]) -> Iterator[Trace]:
    cores, room = Counter[str](), Counter[str]()
    for element in grid.compute.values():
        cores[element.site] += element.cores
    for store in grid.storage.values():
        room[store.site] += store.capacity
    named = len(grid.sites) <= _MOST_NAMED
    least, growth = (12, 16) if named else (5, 9)
    most = max([1, *cores.values()])
    for name, computes, symbol, colour in (
        ("site, sized by cores", True, "circle", INK),
        ("site without cores", False, "square", GREEN),
    ):
        sites = [site for site in grid.sites if (site in cores) == computes]
        hints = [text(site, counted(cores[site], "core"), f"{size(room[site])} for replicas") for site in sites]
        sizes = [round(least + growth * sqrt(cores[site] / most), 1) for site in sites]
        trace = points(name, [at[site] for site in sites], hints, symbol=symbol, color=colour, size=sizes, opacity=1)
        yield {
            **trace,
            "customdata": sites,
            **(names((label(site, 16) for site in sites), map(sides.__getitem__, sites)) if named else {}),
        }


def site_figure(scenario: Scenario, site: str) -> Figure:
    """Draw a site's actors, with an arrow to each actor that their settings name.

    A point's `customdata` is its address. Where every user has the same actors, the first user's stand for all.
    """
    grid = scenario.grid
    if site not in grid.sites:
        raise ScenarioError(f"there is no site {site!r}; {suggest(site, grid.sites)}")
    return wiring_figure(grid, wiring_of(scenario), site)


class SiteActors(NamedTuple):
    """These are the actors of a site and their peers elsewhere, by address."""

    kinds: dict[str, str]
    types: dict[str, str]
    arrows: list[tuple[str, str]]
    note: str
    """This says what was left out, if anything."""


def site_wiring(grid: Platform, actors: Sequence[WiredActor], site: str) -> SiteActors:
    """Choose the actors and the arrows to draw for a site. One user's actors stand for those of all users."""
    types = {actor.address: actor.type for actor in actors} | {NETWORK: "Network"}
    every = [actor for actor in actors if actor.site == site]
    users = dict.fromkeys(actor.user for actor in every if actor.user is not None)
    further = set(sorted(users, key=lambda user: not user)[1:])
    own = [actor for actor in every if actor.user not in further]
    own = sorted(own, key=lambda actor: not hardware_of(grid, actor.address))[:_MOST_ACTORS]
    arrows = {(actor.address, peer): None for actor in own for peer in actor.peers[:_MOST_ACTORS]}
    arrows |= {(actor.address, NETWORK): None for actor in own if actor.is_nic}
    kinds = {}
    for node in (*(actor.address for actor in own), *(peer for _, peer in arrows)):
        inside = "compute" if node in grid.compute else "storage" if node in grid.storage else "service"
        kinds[node] = inside if grid.site_of(node) == site else "outside the site"
    note = f"{len(own)} of {len(every):,} actors{': one user stands for all' * bool(further)}" * (len(own) < len(every))
    return SiteActors(kinds, types, list(arrows), note)


def wiring_figure(grid: Platform, actors: Sequence[WiredActor], site: str) -> Figure:
    """Draw a site's actors, as `site_figure` does, from the record of a run's platform."""
    kinds, types, arrows, note = site_wiring(grid, actors, site)
    at = arranged(list(kinds), arrows, _ACTOR_ROOM)
    sides = uncrowded(at, free_sides(at, arrows), _ACTOR_ROOM)
    wires = lines("", [(at[one], at[other]) for one, other in arrows], {"color": GREY, "width": 1})
    heads = {"symbol": "arrow", "angleref": "previous", "standoff": 10, "size": [0, 11, 0] * len(arrows), "color": GREY}
    traces = [{**wires, "mode": "lines+markers", "marker": {**heads, "opacity": 1}, "showlegend": False}]
    for kind, (symbol, colour) in _ACTORS.items():
        members = [node for node in kinds if kinds[node] == kind]
        hints = [text(node, types[node]) for node in members]
        titles = (
            f"<b>{label(node.removeprefix(f'{site}.'))}</b><br>{label(hardware_of(grid, node) or types[node])}"
            for node in members
        )
        trace = points(kind, [at[node] for node in members], hints, symbol=symbol, color=colour, size=16)
        traces.append({**trace, **names(titles, map(sides.__getitem__, members)), "customdata": members})
    return drawing(traces, at.values(), min(280 + 14 * len(kinds), 800), note)


def hardware_of(grid: Platform, address: str) -> str:
    """Say in a few words what hardware an actor has. A service has none, which gives an empty text."""
    if address in grid.compute:
        return counted(grid.compute[address].cores, "core")
    if address in grid.storage and (tape := grid.storage[address].tape):
        return counted(tape.drives, "tape drive")
    return f"{size(grid.storage[address].capacity)} for replicas" if address in grid.storage else ""
