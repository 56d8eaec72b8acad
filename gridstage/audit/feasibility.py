"""Decides whether one resource could have served all that used it."""

from collections.abc import Iterator
from heapq import heappop, heappush, heapreplace
from math import inf

import numpy as np

from gridstage.results.arrays import Floats, Mask, Positions, Wholes, tolerance
from gridstage.results.joins import bisect_each, firsts_of


class Holds:
    """These are periods in each of which one of several resources was held, such as the cores of a worker."""

    def __init__(self, resources: Positions, start: Floats, end: Floats) -> None:
        # A hold that takes no time comes before those that begin at its instant and stay.
        self._order = order = np.lexsort((end, start, resources)).astype(np.int32)
        is_first, start = firsts_of(resources[order]), start[order]
        limits = np.append(is_first.nonzero()[0][1:], len(order)).astype(np.int32)[is_first.cumsum() - 1]
        following = np.arange(1, len(order) + 1, dtype=np.int32)
        self._over = bisect_each(start + tolerance(start), end[order], following, limits, "left")
        """For each hold in that order, the first one that begins when it is over or belongs to the next resource."""

    def in_use(self, amounts: Wholes) -> Wholes:
        """Return how much of its resource was taken when each hold had begun."""
        changes, used = np.append(amounts[self._order], 0), np.empty_like(amounts)
        np.subtract.at(changes, self._over, amounts[self._order])
        used[self._order] = changes.cumsum()[:-1]
        return used

    def rivals(self, holds: Positions, most: int) -> list[Positions]:
        """Return for each of these holds some others that were under way when it began."""
        ranks = self._order.argsort()[holds] if len(holds) else holds
        earliest = np.maximum.accumulate(self._over).searchsorted(ranks, "right")
        return [
            self._order[first:rank][self._over[first:rank] > rank][:most]
            for first, rank in zip(earliest.tolist(), ranks.tolist(), strict=True)
        ]


def overdue(ready: Floats, due: Floats, amounts: Floats) -> Mask:
    """Say which demands on one resource could not have been met, however it was shared.

    Each needs its amount between two readings of all that the resource had offered.
    """
    order = ready.argsort(kind="stable")
    ready, due, amounts = ready[order], due[order], amounts[order]
    is_late = ready + amounts > due
    is_apart = np.concatenate([[True], np.maximum.accumulate(due)[:-1] <= ready[1:], [True]])
    rivals = (~(is_apart[:-1] & is_apart[1:]))[: len(order)].nonzero()[0]
    is_late[rivals[list(_missed(ready[rivals].tolist(), due[rivals].tolist(), amounts[rivals].tolist()))]] = True
    verdicts = np.empty_like(is_late)
    verdicts[order] = is_late
    return verdicts


def _missed(ready: list[float], due: list[float], amounts: list[float]) -> Iterator[int]:
    """Serve the earliest due first, and yield those that this misses. Any other way of sharing would miss one too."""
    waiting: list[tuple[float, int, float]] = []
    now = -inf
    for number, until in enumerate([*ready, inf]):
        while waiting and now < until:
            limit, first, left = waiting[0]
            if now + left > limit:
                heappop(waiting)
                yield first
            elif now + left <= until:
                heappop(waiting)
                now += left
            else:
                heapreplace(waiting, (limit, first, left - (until - now)))
                break
        if number < len(ready):
            now = until
            heappush(waiting, (due[number], number, amounts[number]))
