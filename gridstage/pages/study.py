"""The report of a study."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gridstage.pages.curves import curve_panels
from gridstage.pages.figures import BLUE, GREY, INK, Figure, axis, figure, rows_axis, rows_height, text
from gridstage.pages.page import Panel, choice, first_of, render
from gridstage.results.formatting import figure as number
from gridstage.results.study import StudyResults, interval_text

_ROWS_AT_ONCE = 30
_MOST_LISTED = 1000
_MOST_VERDICTS_ON_TOP = 4
_LONGEST_LABEL = 72
_ROUNDING = 1e-12
_MARKERS = {
    "mean": ("circle", BLUE),
    "differs": ("circle", BLUE),
    "no difference shown": ("circle-open", GREY),
    "no interval": ("x", GREY),
}


class _Row(NamedTuple):
    """This is one row of a figure of intervals."""

    name: str
    whole_name: str
    value: float | None
    low: float | None
    high: float | None
    runs: int


def study_page(study: StudyResults) -> str:
    """Return the text of a study's report.html."""
    few = len(study.verdicts) <= _MOST_VERDICTS_ON_TOP
    means = list(study.means_as_text())
    sections = {
        **{metric: _metric_panels(study, metric) for metric in study.units},
        "Verdicts and notes": [
            *_listed("Verdicts", ("verdict",), [(verdict,) for verdict in study.verdicts if not few]),
            *_listed("Notes", ("note",), [(note,) for note in study.notes[_MOST_VERDICTS_ON_TOP:]]),
        ],
        "Failed runs": _listed("Failed runs", ("cell", "seed", "error", "to repeat it"), study.failures),
        "All means": _listed("Means", (*study.factors, "metric", "runs", "mean", "interval"), means),
    }
    shown = {"verdicts": study.verdicts if few else [], "notes": study.notes[:_MOST_VERDICTS_ON_TOP]}
    return render("study.html", sections, name=study.name, study=study, **shown)


def _listed(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[Panel]:
    kept = rows[:_MOST_LISTED]
    return [Panel(title, first_of(len(kept), len(rows)), table=[header, *kept])] if rows else []


def _metric_panels(study: StudyResults, metric: str) -> Iterator[Panel]:
    unit, level = study.units[metric], f"{study.level * 100:g}%"
    title = text(f"{metric} ({unit})" if unit else metric)
    cells = [row for row in study.cells if row[len(study.factors)] == metric]
    settings, means = {}, []
    for name, (*values, _, runs, mean, low, high) in zip(study.scenarios, cells, strict=True):  # in the same order
        settings[name] = list(map(_setting, study.factors, map(str, values)))
        means.append(_Row(", ".join(settings[name]) or name, name, mean, low, high, runs))
    yield from curve_panels(study, metric, title, _setting)
    yield _paged("Means", f"The mean over seeds, with its {level} interval.", means, title, None)
    differences = [
        _Row(_contrast(settings[a], settings[b]), f"{a} minus {b}", *figures)
        for name, a, b, *figures in study.comparisons
        if name == metric
    ]
    if differences:
        caption = f"Over the seeds that both share. The intervals hold together at {level}."
        noise = _ROUNDING * max(abs(row.value or 0) for row in means)
        yield _paged("Paired differences", caption, differences, f"Difference in {title}", noise)


def _setting(key: str, value: str) -> str:
    """Word a varied key's value. A policy's name speaks for itself, and a number needs its key."""
    is_name = value[:1].isalpha() and value.casefold() not in ("true", "false", "none")
    return value if is_name else f"{key.rpartition('.')[2]}={value}"


def _contrast(a: list[str], b: list[str]) -> str:
    """Name the difference of two cells, saying only once what they share."""
    differing = [pair for pair in zip(a, b, strict=True) if pair[0] != pair[1]]
    shared = ", ".join(one for one, other in zip(a, b, strict=True) if one == other)
    return " minus ".join(", ".join(side) for side in zip(*differing, strict=True)) + f" (with {shared})" * bool(shared)


def _paged(title: str, caption: str, rows: list[_Row], quantity: str, noise: float | None) -> Panel:
    """Return a panel of intervals, with a menu of pages if they are many.

    All pages have one scale. With `noise` the rows are differences, which count as 0 within it.
    """
    ends = [each for row in rows for each in (row.value, row.low, row.high) if each is not None]
    ends += [0.0] * (noise is not None or not ends)
    margin = 0.05 * ((max(ends) - min(ends)) or abs(ends[0]) or 1)
    x = axis(quantity, range=[min(ends) - margin, max(ends) + margin], exponentformat="power")
    x |= {} if noise is None else {"zeroline": True, "zerolinecolor": INK, "zerolinewidth": 1.5}
    pages = [rows[first : first + _ROWS_AT_ONCE] for first in range(0, len(rows), _ROWS_AT_ONCE)]
    if len(pages) == 1:
        return Panel(title, caption, _intervals(rows, x, noise))
    names = [
        f"{index * _ROWS_AT_ONCE + 1} to {index * _ROWS_AT_ONCE + len(page)} of {len(rows):,}"
        for index, page in enumerate(pages)
    ]
    return choice(title, caption, names, lambda index: _intervals(pages[index], x, noise))


def _intervals(rows: list[_Row], x: dict[str, Any], noise: float | None) -> Figure:
    def kind(row: _Row) -> str:
        if row.low is None or row.high is None:
            return "no interval"
        return "mean" if noise is None else "differs" if row.low > noise or row.high < -noise else "no difference shown"

    traces = []
    for name, (symbol, colour) in _MARKERS.items():
        own = [(line, row, row.value) for line, row in enumerate(rows) if row.value is not None and kind(row) == name]
        above = [0 if row.high is None else row.high - value for _, row, value in own]
        below = [0 if row.low is None else value - row.low for _, row, value in own]
        hints = [
            text(
                row.whole_name,
                number(value) + f", from {interval_text(row.low, row.high)}" * (row.low != row.high),
                f"runs: {row.runs}",
            )
            for _, row, value in own
        ]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": name,
                "x": [value for _, _, value in own],
                "y": [line for line, _, _ in own],
                "error_x": {"type": "data", "array": above, "arrayminus": below, "color": colour, "width": 4},
                "marker": {"symbol": symbol, "color": colour, "size": 9},
                "hovertext": hints,
                "hoverinfo": "text",
            }
        )
    y = rows_axis([row.name + " (no value)" * (row.value is None) for row in rows], longest=_LONGEST_LABEL)
    return figure(traces, x, {**y, "showgrid": True}, rows_height(len(rows), 28 if len(rows) < 10 else 19))
