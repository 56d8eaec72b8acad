"""What all figures share. A figure is a plain dict in plotly's schema."""

import html
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gridstage.pages.series import BINS, Span, plain
from gridstage.results.arrays import Floats
from gridstage.results.formatting import seconds

Figure: TypeAlias = dict[str, Any]
Trace: TypeAlias = dict[str, Any]

# Okabe and Ito's palette, which stays distinct with the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, SKY, PURPLE = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7"
INK, GREY, PALE = "#1f2933", "#8793a0", "#e4e8ec"
_COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INK)
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_HATCHINGS = ("", "/", ".", "x", "\\", "|")
_LONGEST_LABEL = 32


def text(*lines: object) -> str:
    """Join lines for plotly, escaped so that it does not read tags in them."""
    return "<br>".join(html.escape(str(line), quote=False) for line in lines)


def shortened(name: str, longest: int) -> str:
    """Cut a long name in the middle. Its end stays, since numbered names differ there."""
    return name if len(name) <= longest else f"{name[: longest // 2]}…{name[1 - longest // 2 :]}"


def label(name: object, longest: int = _LONGEST_LABEL) -> str:
    return text(shortened(str(name), longest))


def briefly(time: float | None) -> str:
    """Return a time in the one unit that suits it."""
    if time is not None and 600 <= abs(time) < 7200:
        return f"{time / 60:.3g} min"
    return seconds(time).rpartition("(")[2].removesuffix(")")


def stroke(index: int) -> dict[str, Any]:
    """Return the look of one of several lines, which differ in dashes as well as in colour."""
    return {"color": _COLOURS[index % len(_COLOURS)], "dash": _DASHES[index % len(_DASHES)], "width": 2}


def axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 8}, "automargin": True, "gridcolor": PALE, "zeroline": False, **more}


def rows_axis(names: Sequence[object], title: str = "", longest: int = _LONGEST_LABEL) -> dict[str, Any]:
    """Return an axis whose rows are numbered from 0 at the top, and labelled with these names."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(name, longest) for name in names]}
    return axis(title, range=[len(names) - 0.4, -0.6], showgrid=False, ticklabelstandoff=6, **ticks)


def rows_height(rows: int, each: int = 20) -> int:
    return 130 + each * max(rows, 3)


def fill(colour: str, hatching: str = "") -> dict[str, Any]:
    """Return the look of an area, whose hatching tells it from others without its colour."""
    pattern = {
        "shape": hatching,
        "bgcolor": colour,
        "fgcolor": INK,
        "fgopacity": 0.45,
        "size": 7,
        "solidity": 0.3 if hatching in "x." else 0.15,
    }
    return {"color": colour, "pattern": pattern if hatching else {}}


def shade(index: int) -> dict[str, Any]:
    """Return the look of one of several areas."""
    return fill(_COLOURS[index % len(_COLOURS)], _HATCHINGS[index % len(_HATCHINGS)])


def bars(name: str, rows: Iterable[int], lengths: Sequence[float], hints: Sequence[str], look: dict[str, Any]) -> Trace:
    trace = {"type": "bar", "orientation": "h", "name": name, "y": list(rows), "x": lengths, "width": 0.75}
    return {**trace, "marker": look, "hovertext": hints, "hoverinfo": "text"}


def figure(
    traces: Iterable[Trace], x: dict[str, Any], y: dict[str, Any], height: int = 340, note: str = "", **layout: Any
) -> Figure:
    """Return a figure as plotly takes it. Traces without points are dropped. `note` stands before the legend."""
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal", "title": {"text": note}}
    return {
        "data": [trace for trace in traces if trace["y"]],
        "layout": {
            "xaxis": x,
            "yaxis": y,
            "height": height,
            "margin": {"l": 16, "r": 16, "t": 30, "b": 16},
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
            "showlegend": True,
            "legend": legend,
            "hoverlabel": {"align": "left", "namelength": -1},
            **layout,
        },
    }


class TimeScale(NamedTuple):
    """A time scale is the unit in which an axis shows simulated time. Its methods take seconds."""

    unit: str
    seconds: float

    @classmethod
    def spanning(cls, span: float) -> "TimeScale":
        units = ((cls("days", 86400), 4), (cls("h", 3600), 3), (cls("min", 60), 30))
        return next((unit for unit, least in units if span >= least * unit.seconds), cls("s", 1))

    def axis(self, title: str = "Time", **more: Any) -> dict[str, Any]:
        return axis(f"{title} ({self.unit})", **more)

    def steps(self, name: str, means: Floats, span: Span, line: dict[str, Any]) -> Trace:
        """Draw the means that `time_means` gave as a line, on which each holds for its part of the span."""
        along = {
            "x0": span.start / self.seconds,
            "dx": span.length / BINS / self.seconds,
            "y": plain([*means, means[-1]], 5),
        }
        return {"type": "scatter", "mode": "lines", "name": name, "line": {**line, "shape": "hv"}, **along}

    def area(self, name: str, means: Floats, span: Span, look: dict[str, Any]) -> Trace:
        """Draw the means as `steps` does, but filled, and stacked on the figure's earlier areas."""
        filled = {"fillcolor": look["color"], "fillpattern": look["pattern"], "stackgroup": "areas"}
        return {**self.steps(name, means, span, {"width": 0}), **filled}

    def spans(self, name: str, pieces: Sequence[tuple[int, float, float, str]], look: dict[str, Any]) -> Trace:
        """Draw a bar for each piece, which is a row, a start, an end and the text to show on hovering."""
        lengths = plain([(end - start) / self.seconds for _, start, end, _ in pieces], 9)
        trace = bars(name, [piece[0] for piece in pieces], lengths, [piece[3] for piece in pieces], look)
        return {**trace, "base": plain([piece[1] / self.seconds for piece in pieces], 12)}

    def marks(self, name: str, moments: Sequence[tuple[int, float]], symbol: str) -> Trace:
        """Draw a point for each pair of a row and a time."""
        at = {"x": plain([time / self.seconds for _, time in moments], 12), "y": [row for row, _ in moments]}
        marker = {"symbol": symbol, "size": 9, "color": INK, "line": {"width": 1.5, "color": "white"}}
        return {"type": "scatter", "mode": "markers", "name": name, "marker": marker, "hoverinfo": "x+name", **at}


def histogram(name: str, times: Floats, clock: TimeScale, bins: int) -> Trace:
    """Count how many of these seconds fall in each of some equal parts, from 0 to the longest."""
    counts, edges = np.histogram(times, bins, (0, times.max() or 1))
    parts = zip(counts, edges, edges[1:], strict=False)
    hints = [f"{count:,} from {briefly(low)} to {briefly(high)}" for count, low, high in parts]
    at = {"x": plain((edges[1:] + edges[:-1]) / 2 / clock.seconds), "y": counts.tolist()}
    return {"type": "bar", "name": name, **at, "marker": fill(BLUE), "hovertext": hints, "hoverinfo": "text"}
