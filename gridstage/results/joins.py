"""Matching the rows of one table with those of another, for all rows at once."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gridstage.results.arrays import Floats, Mask, Positions, Wholes, take


def combined(first: Positions, second: Positions, kinds: int) -> Positions:
    """Return one key for each pair of positions, of which the second is below `kinds`. Either may be -1."""
    return (first.astype(np.int64) + 1) * (kinds + 1) + second + 1


def last_rows(numbers: Positions, different: int) -> Positions:
    """Return for each number below `different` the last row that has it, or -1. Rows that have -1 are passed over."""
    rows = np.full(different + 1, -1, np.int32)
    np.maximum.at(rows, numbers, np.arange(len(numbers), dtype=np.int32))
    return rows[:-1]


class Index:
    """This finds rows by a whole-numbered key, as a dictionary of lists would."""

    def __init__(self, keys: Positions, rows: Positions | None = None) -> None:
        """Index the keys. `rows` has each key's row, if that is not its position. One key's rows keep their order."""
        order = keys.argsort(kind="stable")
        self._keys = keys[order]
        self.rows: Positions = (order if rows is None else rows[order]).astype(np.int32)
        """All the rows, sorted by key."""

    def ranges(self, keys: Positions) -> tuple[Positions, Positions]:
        """Return where the rows of each key begin and end in `rows`."""
        order = keys.argsort()  # A search for keys that are in order is several times as fast.
        wanted, low, high = keys[order], np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
        low[order], high[order] = self._keys.searchsorted(wanted), self._keys.searchsorted(wanted, "right")
        return low, high

    def has(self, keys: Positions) -> Mask:
        low, high = self.ranges(keys)
        return low < high

    def last(self, keys: Positions) -> Positions:
        """Return the last row of each key, or -1."""
        low, high = self.ranges(keys)
        return take(self.rows, np.where(low < high, high - 1, -1), -1)

    def pairs(self, keys: Positions) -> tuple[Positions, Positions]:
        """Return every match: the position of the key that was asked for, and the row."""
        asked, positions = spanned(*self.ranges(keys))
        return asked, self.rows[positions]


def spanned(low: Positions, high: Positions) -> tuple[Positions, Positions]:
    """Return each position in each of these ranges, after the number of its range."""
    lengths = np.maximum(high - low, 0)
    owners = np.arange(len(low), dtype=np.int32).repeat(lengths)
    return owners, np.arange(len(owners)) - (lengths.cumsum() - lengths - low)[owners]


def bisect_each(
    values: Floats, targets: Floats, low: Positions, high: Positions, side: Literal["left", "right"]
) -> Positions:
    """Return what `bisect` gives for each target, within its own range of the values."""
    found = low.astype(np.int32)
    which = (low < high).nonzero()[0].astype(np.int32)
    low, high, targets = found[which], high[which], targets[which]
    while len(which):
        middle = (low + high) >> 1
        is_above = values[middle] < targets if side == "left" else values[middle] <= targets
        low, high = np.where(is_above, middle + 1, low), np.where(is_above, high, middle)
        if not (is_open := low < high).all():
            found[which] = low
            which, low, high, targets = which[is_open], low[is_open], high[is_open], targets[is_open]
    return found


def firsts_of(keys: NDArray[Any]) -> Mask:
    """Say for each of some sorted keys whether it differs from the one before."""
    return np.append(True, keys[1:] != keys[:-1])[: len(keys)]


def running_sums(values: Wholes, keys: Positions) -> Wholes:
    """Return the sum of the values up to and including each, starting afresh with each of the sorted keys."""
    sums, is_first = values.cumsum(), firsts_of(keys)
    own: Wholes = sums - (sums - values)[is_first][is_first.cumsum() - 1]
    return own
