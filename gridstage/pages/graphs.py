"""The parts of a figure of nodes and edges."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from gridstage.pages.figures import Figure, Trace, figure

Point: TypeAlias = Sequence[float]


def lines(name: str, segments: Iterable[tuple[Point, Point]], look: dict[str, Any]) -> Trace:
    broken = [point for segment in segments for point in (*segment, (None, None))]
    return {**_scatter(broken), "mode": "lines", "name": name, "line": look, "hoverinfo": "skip"}


def points(name: str, at: Iterable[Point], hints: list[str], **marker: Any) -> Trace:
    """Draw a marker at each point, with a text to show on hovering."""
    return {
        **_scatter(list(at)),
        "mode": "markers",
        "name": name,
        "marker": marker,
        "hovertext": hints,
        "hoverinfo": "text",
    }


def free_sides(at: Mapping[Any, Point], edges: Iterable[tuple[Any, Any]]) -> dict[Any, str]:
    """Choose whether each node's name goes above or below it, so that it lies away from most of its edges."""
    pull = Counter[Any]()
    for one, other in edges:
        way = (at[other][1] > at[one][1]) - (at[other][1] < at[one][1])
        pull.update({one: way, other: -2 * way})  # an arrow's head must stay in view
    return {node: "top center" if pull[node] < 0 else "bottom center" for node in at}


def uncrowded(at: Mapping[Any, Point], sides: Mapping[Any, str], room: tuple[float, float]) -> dict[Any, str]:
    """Return the sides, changed where a name would run into another. A node and its name take `room`."""
    chosen, lift = dict(sides), {"top center": room[1] / 2, "bottom center": -room[1] / 2}

    def clashes(node: Any, side: str) -> int:
        x, y = at[node][0], at[node][1] + lift[side]
        beside = (other for other in at if other != node and abs(at[other][0] - x) < 0.8 * room[0])
        return sum(abs(at[other][1] + lift[chosen[other]] - y) < 0.6 * room[1] for other in beside)

    for node in [*at, *at]:  # a name that moves may make way for an earlier one
        chosen[node] = min([chosen[node], *lift], key=partial(clashes, node))
    return chosen


def names(labels: Iterable[str], sides: Iterable[str] = ()) -> Trace:
    """Return the keys that put these labels beside the markers of `points`."""
    font = {"size": 11, "shadow": "0 0 2px white, 0 0 3px white, 0 0 4px white"}
    return {
        "mode": "markers+text",
        "text": list(labels),
        "textposition": list(sides) or "bottom center",
        "textfont": font,
        "cliponaxis": False,
    }


def drawing(traces: list[Trace], extent: Iterable[Point], height: int, note: str = "") -> Figure:
    """Return a figure without axes that shows all the points of `extent`."""

    def hidden(values: list[float], share: float) -> dict[str, Any]:
        low, high = min(values, default=0), max(values, default=0)
        margin = share * (high - low) or 1
        return {"visible": False, "range": [round(low - margin, 4), round(high + margin, 4)]}

    # 44 pixels above and below leave room for names.
    corners = _scatter(list(extent))
    return figure(traces, hidden(corners["x"], 0.1), hidden(corners["y"], 44 / (height - 130)), height, note)


def _scatter(at: Sequence[Sequence[float | None]]) -> Trace:
    return {"type": "scatter", "x": [x for x, _ in at], "y": [y for _, y in at]}
