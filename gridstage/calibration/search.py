"""Finds the values with the least error.

A small change can reorder a queue, so the error has steps and many dips. The search therefore samples the whole range,
follows slopes from the best samples, goes on with a method that needs no slopes, and repeats that near the best point.
"""

from collections.abc import Callable
from itertools import cycle
from math import ceil

import numpy as np
from scipy.optimize import least_squares, minimize
from scipy.stats.qmc import Sobol

from gridstage.calibration.observations import Floats
from gridstage.calibration.trials import Trials

EXACT = 1e-5
"""An error below this share of the usual observation counts as none."""
_SAMPLES_FOR_EACH = 8
_STARTS = 2
_HORIZONS = (0.2, 1.0)
"""These shares of the jobs are fitted in turn. The earliest come first, since two runs part ways only with time."""
_STEPS = 10
_SLOPE_STEP = 0.002
_WIDTHS = (0.2, 0.08, 0.03)
"""After each round, the next samples lie this near to the best point."""
_LEAST_GAIN = 0.02
"""The search ends when a round lowers the error by less than this share."""
_CLOSE = 0.001
"""It also ends when a round leaves an error below this share of the usual observation."""


class _Over(Exception):
    """This ends the search when the error is as good as none, or the trials are used up."""


def search(trials: Trials, most: int) -> bool:
    """Search with about `most` trials at most, and say whether the search ended before they were used up.

    The best values are then in `trials.best`.
    """

    def is_exact() -> bool:
        return trials.errors[trials.best] <= EXACT * trials.scale

    def check() -> None:
        if is_exact() or len(trials.errors) >= most:
            raise _Over

    size = len(trials.unknowns)
    exponent = min((_SAMPLES_FOR_EACH * (size + 1) - 1).bit_length(), max(most // 2, 1).bit_length() - 1)
    # Half a cell's shift keeps the samples off the bounds.
    samples = Sobol(size, scramble=False).random_base2(exponent) + 0.5 / 2**exponent
    low, high = np.zeros(size), np.ones(size)
    try:
        for width in cycle(_WIDTHS):
            points, before = low + samples * (high - low), min(trials.errors.values(), default=np.inf)
            ranked = points[np.argsort(trials.scores(list(points)), kind="stable")]
            for start in ranked[:_STARTS]:
                for horizon in _HORIZONS:
                    start = _follow_slopes(trials, start, horizon, check)
                if trials.errors[trials.best] < _CLOSE * trials.scale:
                    break
            _polish(trials, width / 2, check)
            _follow_slopes(trials, trials.point_of(trials.best), 1.0, check)
            error = trials.errors[trials.best]
            if error < _CLOSE * trials.scale or error > before * (1 - _LEAST_GAIN):
                break
            check()
            best = trials.point_of(trials.best)
            low, high = np.maximum(best - width, 0), np.minimum(best + width, 1)
    except _Over:
        return is_exact()
    return True


def neighbours(trials: Trials, point: Floats, step: float) -> list[Floats]:
    """Return a point beside this one along each axis. It is within the bounds, and a count differs by at least 1."""
    points = []
    for axis, unknown in enumerate(trials.unknowns):
        sign, other = 1 if point[axis] < 0.5 else -1, point.copy()
        value, further = unknown.value_at(point[axis]), unknown.value_at(point[axis] + sign * step)
        other[axis] = unknown.position_of(value + sign if unknown.is_whole and further == value else further)
        points.append(other)
    return points


def _follow_slopes(trials: Trials, start: Floats, horizon: float, check: Callable[[], None]) -> Floats:
    """Descend from `start` by least squares, and return the point that is reached.

    It fits the starts and the durations of the earliest share `horizon` of the jobs, and weighs both alike. Durations
    help because they hardly depend on the order of a queue. `check` raises when the search is to end.
    """
    check()
    first = _starts_and_durations(trials.deviations([start])[0])
    first[ceil(horizon * len(first)) :] = np.nan
    is_observed = ~np.isnan(first)
    sizes = np.nansum(abs(first), axis=0) / np.maximum(is_observed.sum(axis=0), 1) + EXACT * trials.scale

    def residuals(points: list[Floats]) -> list[Floats]:
        check()
        return [(_starts_and_durations(each) / sizes)[is_observed] for each in trials.deviations(points)]

    def slopes(point: Floats) -> Floats:
        others = neighbours(trials, point, _SLOPE_STEP)
        here, *there = residuals([point, *others])
        steps = np.diag(others) - trials.point_of(trials.values_at(point))
        return (np.array(there) - here).T / steps

    def residuals_at(point: Floats) -> Floats:
        return residuals([point])[0]

    return least_squares(residuals_at, start, slopes, (0, 1), loss="soft_l1", f_scale=0.1, max_nfev=_STEPS, xtol=1e-5).x


def _starts_and_durations(errors: Floats) -> Floats:
    """Turn errors of starts and finishes into those of starts and durations.

    Where no start was observed, the finish stands for the duration.
    """
    return np.column_stack([errors[:, 0], errors[:, 1] - np.nan_to_num(errors[:, 0])])


def _polish(trials: Trials, width: float, check: Callable[[], None]) -> None:
    """Improve the best point by the Nelder-Mead method, which needs no slopes and works on the error itself."""

    def error(point: Floats) -> float:
        check()
        return trials.scores([point])[0]

    best = trials.point_of(trials.best)
    simplex = np.array([best, *neighbours(trials, best, width)])
    options = {"initial_simplex": simplex, "xatol": 0.001, "fatol": np.inf}
    minimize(error, best, method="Nelder-Mead", bounds=[(0, 1)] * len(best), options=options)  # type: ignore[call-overload]
