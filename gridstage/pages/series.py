"""Records as arrays, and arrays as series of a bounded length."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from gridstage.results.arrays import Floats

Item = TypeVar("Item")

BINS = 120


class Span(NamedTuple):
    """A span is the time that a series covers."""

    start: float
    end: float

    @property
    def length(self) -> float:
        return self.end - self.start


def time_means(
    starts: Floats, ends: Floats, span: Span, weights: ArrayLike = 1.0, groups: ArrayLike = 0, count: int = 1
) -> Floats:
    """Return the mean weight of the open intervals, for each of `count` groups and each of `BINS` equal parts of
    `span`.
    """
    means = np.zeros((count, BINS + 1))
    for times, sign in ((starts, 1), (ends, -1)):
        scaled = np.clip((times - span.start) * (BINS / span.length), 0, BINS)
        bins = scaled.astype(np.intp)
        cells, weight = np.asarray(groups) * (BINS + 1) + bins, sign * np.broadcast_to(weights, bins.shape)
        means += np.bincount(cells, weight, means.size).reshape(means.shape).cumsum(axis=1)
        means -= np.bincount(cells, weight * (scaled - bins), means.size).reshape(means.shape)
    return means[:, :BINS].round(8) + 0.0  # neither residues nor -0


def plain(values: ArrayLike, digits: int = 6) -> list[float]:
    """Return the values as a list for JSON, rounded to so many significant digits."""
    return [float(f"{value:.{digits}g}") for value in np.asarray(values, dtype=float).tolist()]


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """Return all the items, or `most` of them that are evenly spaced from the first to the last."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]
