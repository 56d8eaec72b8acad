"""What all figures share. A figure is a plain dict in plotly's schema."""

import html
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

Figure: TypeAlias = dict[str, Any]
Trace: TypeAlias = dict[str, Any]

# Okabe and Ito's palette, which stays distinct with the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, SKY, PURPLE = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7"
INK, GREY, PALE = "#1f2933", "#8793a0", "#e4e8ec"
_COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INK)
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_LONGEST_LABEL = 32


def text(*lines: object) -> str:
    """Lines that plotly shows as they are; it would read tags in them."""
    return "<br>".join(html.escape(str(line), quote=False) for line in lines)


def label(name: object, longest: int = _LONGEST_LABEL) -> str:
    """A name short enough for an axis. Its end stays, since numbered names differ there."""
    whole = str(name)
    return text(whole if len(whole) <= longest else f"{whole[: longest // 2]}…{whole[1 - longest // 2 :]}")


def stroke(index: int) -> dict[str, Any]:
    """The look of one of several lines, which differ in dashes as well as in colour."""
    return {"color": _COLOURS[index % len(_COLOURS)], "dash": _DASHES[index % len(_DASHES)], "width": 2}


def axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 8}, "automargin": True, "gridcolor": PALE, "zeroline": False, **more}


def rows_axis(names: Sequence[object], title: str = "", longest: int = _LONGEST_LABEL) -> dict[str, Any]:
    """Rows 0, 1, 2… from the top, with their names."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(name, longest) for name in names]}
    return axis(title, range=[len(names) - 0.4, -0.6], showgrid=False, ticklabelstandoff=6, **ticks)


def rows_height(rows: int, each: int = 20) -> int:
    return 130 + each * max(rows, 3)


def figure(traces: Iterable[Trace], x: dict[str, Any], y: dict[str, Any], height: int = 320, **layout: Any) -> Figure:
    return {
        "data": list(traces),
        "layout": {
            "xaxis": x,
            "yaxis": y,
            "height": height,
            "margin": {"l": 16, "r": 16, "t": 30, "b": 16},
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
            "hovermode": "closest",
            "hoverlabel": {"align": "left", "namelength": -1},
            **layout,
        },
    }


class Clock(NamedTuple):
    """The unit in which an axis shows simulated time."""

    unit: str
    seconds: float

    @classmethod
    def spanning(cls, span: float) -> "Clock":
        units = (cls("days", 86400), cls("h", 3600), cls("min", 60))
        return next((each for each in units if span >= 4 * each.seconds and span >= 1200), cls("s", 1))

    def axis(self, title: str = "Time", **more: Any) -> dict[str, Any]:
        return axis(f"{title} ({self.unit})", **more)
