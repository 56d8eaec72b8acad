"""Makes the pictures that the browser's canvas draws: the grid, or the inside of one site."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Iterable, Sequence
from math import sqrt
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from nicegui import ui

from gridstage.gui.editing.checking import Check
from gridstage.gui.editing.keys import ABSENT, Document, KeyPath, is_within, mapping_at
from gridstage.gui.editing.sketch import SketchLink
from gridstage.pages.drawings import hardware_of, site_wiring
from gridstage.pages.placing import CANVAS_ROOM, arranged, completed
from gridstage.results.formatting import counted, size
from gridstage.results.platform import wiring_of
from topologies import Scenario
from topologies.documents.tree import text_of

Picture: TypeAlias = dict[str, Any]

MOST_NODES = 1500
_MOST_EDGES = 3000
_LEAST_SIDE = 400


class Canvas(ui.element, component="assets/canvas.js"):
    """This element draws a picture of nodes and edges, and reports clicks and drags. Its code is assets/canvas.js."""

    def __init__(self) -> None:
        super().__init__()
        self.classes("canvas").props.update(tool="select", picture={"nodes": [], "edges": [], "view": ""})


def library_style() -> str:
    """Return the style sheet of the Leaflet that NiceGUI ships."""
    return Path(inspect.getfile(ui.leaflet)).with_name("dist").joinpath("leaflet/leaflet.css").read_text("utf-8")


class Selection(NamedTuple):
    """This says what is selected on the canvas. `key` leads to the part of the draft that makes it."""

    kind: Literal["site", "router", "missing", "hop", "link", "actor"]
    name: str
    key: KeyPath


class Arrangement:
    """An arrangement remembers where each node is drawn, so that the picture holds still during edits."""

    def __init__(self) -> None:
        self.at: dict[str, list[float]] = {}

    def place(self, nodes: Sequence[str], edges: list[tuple[str, str]], saved: Document) -> dict[str, list[float]]:
        """Return a position for each node: the `saved` one, or else its last one, or else one near its neighbours.

        If nothing is saved and at least half of the nodes are new, the whole graph is laid out afresh.
        """
        given = {node: saved[node] for node in nodes if _is_point(saved.get(node))}
        known = {node: self.at[node] for node in nodes if node in self.at} | given
        if given or 2 * len(known) > len(nodes):
            at = completed(known, nodes, edges, CANVAS_ROOM)
        else:
            # A small graph gets room to show its shape. A large one needs all the page for its names.
            slack = 2.6 if len(nodes) <= 30 else 1.7 if len(nodes) <= 80 else 1.1
            side = max(sqrt(slack * len(nodes) * CANVAS_ROOM[0] * CANVAS_ROOM[1]), _LEAST_SIDE)
            points = arranged(nodes, edges, (CANVAS_ROOM[0] / side, CANVAS_ROOM[1] / side))
            at = {node: [x * side, -y * side] for node, (x, y) in points.items()}
        at = {node: [round(x), round(y)] for node, (x, y) in at.items()}
        self.at |= at
        return at


def _is_point(value: Any) -> bool:
    is_pair = isinstance(value, list) and len(value) == 2
    return is_pair and all(isinstance(each, int | float) and abs(each) < 1e9 for each in value)


def grid_picture(check: Check, valid: Scenario | None, arrangement: Arrangement, chosen: Selection | None) -> Picture:
    """Return the picture of the draft's sites, routers and links, with faults and the selection marked.

    `valid` is the scenario as it was when the draft was last valid. Cores and capacities are taken from it.
    """
    sketch, faults = check.sketch, [fault.key for fault in check.faults]
    nodes = list(sketch.nodes.values())[:MOST_NODES]
    shown = {node.name for node in nodes}
    edges = [edge for edge in sketch.edges if shown.issuperset(edge.ends)][:_MOST_EDGES]
    at = arrangement.place([node.name for node in nodes], [edge.ends for edge in edges], _positions(check))
    cores, room = Counter[str](), Counter[str]()
    for element in valid.grid.compute.values() if valid else ():
        cores[element.site] += element.cores
    for store in valid.grid.storage.values() if valid else ():
        room[store.site] += store.capacity
    widths = {link.name: link.bandwidth for link in valid.grid.topology.links} if valid else {}
    widths |= {name: width for link in (valid.grid.topology.links if valid else ()) for name, width in link.parts}
    drawn = []
    for node in nodes:
        name, is_site = node.name, node.kind == "site"
        parts = [counted(cores[name], "core")] * (name in cores) + [size(room[name])] * bool(room[name])
        kind = "compute" if name in cores else "storage" if name in room else "empty" if is_site else node.kind
        is_faulty = node.kind == "missing" or (is_site and any(is_within(key, node.key) for key in faults))
        detail = "not defined" if node.kind == "missing" else " · ".join(parts)
        drawn.append(
            _node(name, name, detail, kind, at, faulty=is_faulty, chosen=chosen == (node.kind, name, node.key))
        )
    repeats = Counter[frozenset[str]]()
    lines = []
    for edge in edges:
        repeats[frozenset(edge.ends)] += 1
        marks = _marks(
            faulty=any(is_within(key, edge.key) for key in faults),
            chosen=chosen is not None
            and chosen.kind == "link"
            and (chosen.key == edge.key)
            and (edge.key[1:2] != ("file",) or chosen.name == edge.name),
        )
        along = (0.5, 0.33, 0.67)[(repeats[frozenset(edge.ends)] - 1) % 3]  # so that each parallel link can be picked
        lines.append(
            {"id": edge.name, "ends": edge.ends, "label": _width(edge, widths), "marks": marks, "along": along}
        )
    return {"nodes": drawn, "edges": lines}


def _width(edge: SketchLink, widths: dict[str, float]) -> str:
    """Return a link's bandwidth as the draft writes it, or else as the last valid scenario had it."""
    if edge.bandwidth is not ABSENT and not isinstance(edge.bandwidth, dict | list):
        return text_of(edge.bandwidth)
    return "?" if edge.name not in widths else f"{size(widths[edge.name] * 8).replace('B', 'b')}/s"


def site_picture(
    check: Check, valid: Scenario | None, site: str, arrangement: Arrangement, chosen: Selection | None
) -> tuple[Picture, dict[str, KeyPath]]:
    """Return the picture of one site's actors, and the key of each actor that the draft lists, by address.

    The picture also has the actors that the model adds.
    """
    part = check.sketch.nodes[site].key
    listed = check.names.actors(part)
    wired = site_wiring(valid.grid, wiring_of(valid), site) if valid and site in valid.grid.sites else None
    keys: dict[str, KeyPath] = {}
    looks: dict[str, tuple[str, str]] = {}
    if wired and valid:
        for address, kind in wired.kinds.items():
            entry = _entry_of(address.removeprefix(f"{site}."), listed) if address.startswith(f"{site}.") else None
            if entry is not None:
                keys[address] = (*part, "actors", entry)
            if entry is not None or check.scenario is not None or kind not in ("compute", "storage"):
                looks[address] = kind.split()[0], hardware_of(valid.grid, address) or wired.types[address]
    for name, entry_keys in listed.items():
        if (*part, "actors", name) not in keys.values():
            keys[f"{site}.{name}"] = (*part, "actors", name)
            looks[f"{site}.{name}"] = "empty", text_of(entry_keys.get("type") or entry_keys.get("use") or "group")
    arrows = [pair for pair in (wired.arrows if wired else ()) if pair[0] in looks and pair[1] in looks]
    at = arrangement.place(list(looks), arrows, _positions(check))
    nodes = [
        _node(
            address,
            address.removeprefix(f"{site}."),
            detail,
            kind,
            at,
            faulty=address in keys and any(is_within(fault.key, keys[address]) for fault in check.faults),
            chosen=chosen is not None and chosen.kind == "actor" and chosen.name == address,
        )
        for address, (kind, detail) in looks.items()
    ]
    edges = [{"id": " → ".join(pair), "ends": pair, "label": "", "marks": ["arrow"], "along": 0.6} for pair in arrows]
    return {"nodes": nodes, "edges": edges}, keys


def _entry_of(path: str, listed: Iterable[str]) -> str | None:
    """Find the entry that makes an actor, which may be one of its copies or lie in a group."""
    makers = (name for name in listed if path.startswith(name) and path[len(name) :].lstrip("0123456789")[:1] in ".")
    return max(makers, key=len, default=None)


def _positions(check: Check) -> Document:
    return mapping_at(check.names.whole, ("positions",))


def _node(name: str, label: str, detail: str, kind: str, at: dict[str, list[float]], **marks: bool) -> dict[str, Any]:
    x, y = at[name]
    return {"id": name, "label": label, "detail": detail, "kind": kind, "x": x, "y": y, "marks": _marks(**marks)}


def _marks(**marks: bool) -> list[str]:
    return [name for name, holds in marks.items() if holds]
