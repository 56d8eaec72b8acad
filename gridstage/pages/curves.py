"""A study's metric against a number that it varies, with a line for each combination of the other varied keys."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from actors.plugin import units
from gridstage.pages.figures import Figure, Trace, axis, figure, label, stroke, text
from gridstage.pages.page import Panel, first_of
from gridstage.pages.series import spread
from gridstage.results.formatting import figure as number
from gridstage.results.study import StudyResults

_DIMENSIONS = (units.NUMBER, units.SHARE, units.TIME, units.SIZE, units.BANDWIDTH, units.SPEED, units.LENGTH)
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star")
_MOST_LINES = 12
_MOST_SEEDS = 2000
_MOST_TICKS = 12


def curve_panels(study: StudyResults, metric: str, title: str, name: Callable[[str, str], str]) -> Iterator[Panel]:
    """Yield a figure of the metric against each varied key whose values are numbers.

    `title` is that of the metric's axis, and `name` words the value of a varied key.
    """
    keys = len(study.factors)
    cells = [row for row in study.cells if row[keys] == metric]
    columns = [[str(row[index]) for row in cells] for index in range(keys)]
    for index, factor in enumerate(study.factors):
        if len(set(columns[index])) < 2 or (numbers := _as_numbers(columns[index])) is None:
            continue
        # A key that is varied in step with this one makes no lines of its own.
        others = [
            each for each in range(keys) if len(set(zip(columns[each], columns[index], strict=True))) > len(numbers)
        ]
        lines, seeds = defaultdict(list), defaultdict(list)
        for row in cells:
            lines[tuple(str(row[each]) for each in others)].append((numbers[str(row[index])], *row[-3:]))
        for row, value, seed in zip(study.runs, study.runs.column(metric), study.runs.column("seed"), strict=True):
            seeds[tuple(str(row[each]) for each in others)].append((numbers[str(row[index])], value, seed))
        traces: list[Trace] = []
        for order, (line, points) in enumerate(list(lines.items())[:_MOST_LINES]):
            legend = ", ".join(name(study.factors[each], value) for each, value in zip(others, line, strict=True))
            traces += _line(
                label(legend or "mean", 60), order, sorted(points, key=lambda each: each[0]), seeds[line], len(lines)
            )
        caption = f"Lines join the means, with their {study.level * 100:g}% intervals. Each faint point is one seed."
        caption += f" {first_of(min(len(lines), _MOST_LINES), len(lines)).replace(' are shown', ' lines are shown')}"
        yield Panel(f"Against {factor}", caption, _figure(traces, factor, numbers, title), has_log_axes=True)


def _as_numbers(values: Sequence[str]) -> dict[str, float] | None:
    """Read values such as `2 GB` and `500 MB` in the one measure that fits them all."""
    for dimension in _DIMENSIONS:
        with suppress(ValueError):
            return {value: float(dimension.parse(value)) for value in values}
    return None


def _line(name: str, order: int, points: list[Any], seeds: list[Any], lines: int) -> list[Trace]:
    look, symbol = stroke(order), _SYMBOLS[order % len(_SYMBOLS)]
    runs = spread([each for each in seeds if each[1] is not None], _MOST_SEEDS // min(lines, _MOST_LINES))
    above = [0 if high is None else high - mean for _, mean, _, high in points]
    below = [0 if low is None else mean - low for _, mean, low, _ in points]
    common = {"type": "scatter", "legendgroup": str(order), "hoverinfo": "text"}
    return [
        {
            **common,
            "mode": "markers",
            "name": f"{name}, each seed",
            "showlegend": False,
            "x": [x for x, _, _ in runs],
            "y": [value for _, value, _ in runs],
            "marker": {"color": look["color"], "symbol": symbol, "size": 6, "opacity": 0.45},
            "hovertext": [f"{name}<br>seed {seed}: {number(value)}" for _, value, seed in runs],
        },
        {
            **common,
            "mode": "lines+markers",
            "name": name,
            "x": [each[0] for each in points],
            "y": [each[1] for each in points],
            "line": look,
            "marker": {"symbol": symbol, "size": 8},
            "error_y": {
                "type": "data",
                "array": above,
                "arrayminus": below,
                "color": look["color"],
                "thickness": 1,
                "width": 7,
            },
            "hovertext": [f"{name}<br>mean: {number(each[1])}" for each in points],
        },
    ]


def _figure(traces: list[Trace], factor: str, numbers: dict[str, float], title: str) -> Figure:
    """Return the figure of these curves. Its axis shows the values as they were written, and so with their unit."""
    written = spread(sorted(numbers, key=numbers.__getitem__), _MOST_TICKS)
    ticks = {"tickvals": [numbers[each] for each in written], "ticktext": [text(each) for each in written]}
    x = axis(label(factor, 48), ticklabeloverflow="allow", **ticks)
    return figure(traces, x, axis(title, exponentformat="power"), 380)
