"""Makes the report of a calibration, which draws observed times against simulated ones."""

from collections.abc import Iterator

import numpy as np

from gridstage.calibration.observations import Floats, Mask
from gridstage.calibration.outcome import Calibration
from gridstage.calibration.uncertainty import AS_GOOD
from gridstage.pages.figures import BLUE, GREY, INK, ORANGE, TimeScale, Trace, axis, figure, text
from gridstage.pages.page import Panel, first_of, render
from gridstage.pages.series import plain, spread

_MOST_POINTS = 1500
_QUANTILES = np.linspace(0, 1, 201)


def calibration_page(calibration: Calibration) -> str:
    """Return the text of a calibration's report.html."""
    about_as_good = f"Values are about as good if a trial with them came within {AS_GOOD:.0%} of the least error."
    errors = "The error is over each job's start and finish. The bias is above 0 if the simulation is late."
    settings = Panel("Fitted settings", about_as_good, table=calibration.settings_as_text())
    sections = {
        "Fit": [*[settings] * bool(calibration.estimates), Panel("Scores", errors, table=calibration.scores_as_text())],
        "Observed against simulated": _comparisons(calibration),
    }
    return render("calibration.html", sections, name=calibration.scenario.name, calibration=calibration)


def _comparisons(calibration: Calibration) -> Iterator[Panel]:
    seen = calibration.observations
    observed, before, after = (
        _intervals(times, seen.submits) for times in (seen.times, calibration.first.times, calibration.last.times)
    )
    for column, title in enumerate(("Wait", "Run time", "Response")):
        known = ~np.isnan(observed[:, column])
        if known.any():
            own = observed[:, column], before[:, column], after[:, column]
            yield _scatter(calibration, title, *own)
            yield _distribution(calibration, title, *(times[known] for times in own))


def _intervals(times: Floats, submits: Floats) -> Floats:
    """Turn each job's start and finish into its wait, its run time and its response."""
    return np.column_stack([times[:, 0] - submits, times[:, 1] - times[:, 0], times[:, 1] - submits])


def _scatter(calibration: Calibration, title: str, observed: Floats, before: Floats, after: Floats) -> Panel:
    """Return the panel that draws each job's simulated time against its observed one."""
    clock, names = TimeScale.spanning(float(np.nanmax(observed))), calibration.observations.jobs
    drawn = np.zeros(len(names), dtype=bool)
    drawn[spread(range(len(names)), _MOST_POINTS)] = True

    def points(name: str, simulated: Floats, chosen: Mask, symbol: str, colour: str) -> Trace:
        rows = np.flatnonzero(chosen & ~np.isnan(observed + simulated))
        at = {"x": plain(observed[rows] / clock.seconds, 6), "y": plain(simulated[rows] / clock.seconds, 6)}
        look = {"symbol": symbol, "color": colour, "size": 6, "opacity": 0.7}
        hints = [text(names[row]) for row in rows]
        return {"type": "scatter", "mode": "markers", "name": name, "marker": look, "hovertext": hints, **at}

    ends = plain([np.nanmin(observed) / clock.seconds, np.nanmax(observed) / clock.seconds], 6)
    is_fitted, held_out = bool(calibration.estimates), calibration.is_held_out
    traces = [
        points("before fitting", before, drawn & is_fitted, "x-thin-open", GREY),
        points("fitted to" if is_fitted else "job", after, drawn & ~held_out, "circle", BLUE),
        points("held out", after, drawn & held_out, "diamond", ORANGE),
        {"type": "scatter", "mode": "lines", "name": "equal", "x": ends, "y": ends, "line": {"color": INK, "width": 1}},
    ]
    caption = f"Each point is a job. {first_of(int(drawn.sum()), len(names), 'evenly spread')}"
    return Panel(title, caption, figure(traces, clock.axis("Observed"), clock.axis("Simulated"), 380), wide=False)


def _distribution(calibration: Calibration, title: str, observed: Floats, before: Floats, after: Floats) -> Panel:
    """Return the panel that compares the cumulative distributions of the observed and the simulated times."""
    clock = TimeScale.spanning(float(observed.max()))
    curves = [("observed", observed, INK, "solid"), ("simulated", after, BLUE, "dash")]
    curves += [("before fitting", before, GREY, "dot")] * bool(calibration.estimates)
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": name,
            "x": plain(np.nanquantile(times, _QUANTILES, method="inverted_cdf") / clock.seconds, 6),
            "y": plain(_QUANTILES * 100, 6),
            "line": {"color": colour, "dash": dash, "width": 2},
        }
        for name, times, colour, dash in curves
        if not np.isnan(times).all()
    ]
    drawing = figure(traces, clock.axis(title), axis("Jobs with at most that (%)"), 380)
    return Panel(f"{title}: distribution", "These can agree even where single jobs do not.", drawing, wide=False)
