"""How much of something is taken when."""

from collections.abc import Iterable, Iterator
from math import inf
from typing import Self

from sortedcontainers import SortedList

from director import tolerance

# Sums of rates carry rounding, which must neither refuse an exact fit nor linger after a cancellation.
_ROUNDING = 1e-11


def fits(used: float, capacity: float) -> bool:
    return used <= capacity * (1 + _ROUNDING)


class Timeline:
    """The amount taken of one resource, such as a worker's cores or a link's bandwidth, as steps over time.

    Each step is kept under the time at which it ends, so a search for a time finds the step that holds it.
    """

    __slots__ = ("_ends", "_levels", "idle_from")

    def __init__(self) -> None:
        self._ends: SortedList[float] = SortedList()
        self._levels: dict[float, float] = {}
        self.idle_from = -inf
        """From this time on, nothing is taken."""

    @classmethod
    def draining(cls, holds: Iterable[tuple[float, float]]) -> Self:
        """The timeline of amounts that are all taken already, each given after the time when it is freed."""
        timeline, level = cls(), 0.0
        for end, amount in sorted(holds, reverse=True):
            level = timeline._levels[end] = level + amount
        timeline._ends.update(timeline._levels)
        timeline.idle_from = max(timeline._levels, default=-inf)
        return timeline

    def add(self, start: float, end: float, amount: float) -> None:
        """Take an amount from `start` until `end` or, if it is negative, give it back."""
        if start >= end:
            return
        ends, levels, noise = self._ends, self._levels, abs(amount) * _ROUNDING
        self._cut(start)
        self._cut(end)
        for time in ends.irange(start, end, (False, True)):
            levels[time] = total if (total := levels[time] + amount) > noise else 0.0
        for edge in (end, start):
            if levels[edge] == self.at(edge):
                ends.remove(edge)
                del levels[edge]
                if edge == self.idle_from:
                    self.idle_from = ends[-1] if ends else -inf

    def forget(self, now: float) -> None:
        """Drop the steps that are over, so that cost does not grow with the length of a run."""
        ends = self._ends
        while ends and ends[0] <= now:
            del self._levels[ends.pop(0)]
        if not ends:
            self.idle_from = -inf

    def at(self, time: float) -> float:
        if time >= self.idle_from:
            return 0.0
        return self._levels[next(self._ends.irange(time, None, (False, True)))]

    def peak(self, start: float, end: float) -> float:
        """The most that is taken at any time from `start` until `end`."""
        most, levels = 0.0, self._levels
        for time in self._ends.irange(start, None, (False, True)) if start < self.idle_from else ():
            if levels[time] > most:
                most = levels[time]
            if time >= end:
                break
        return most

    def steps(self, start: float) -> Iterator[tuple[float, float, float]]:
        """The beginning, end and amount of each step from `start`, until nothing more is taken."""
        for time in self._ends.irange(start, None, (False, True)) if start < self.idle_from else ():
            yield start, time, self._levels[time]
            start = time

    def area(self, start: float) -> float:
        """Amount times time from `start`, leaving out what has no end."""
        return sum([level * (end - begin) for begin, end, level in self.steps(start) if end < inf])

    def gaps(self, most: float, start: float, end: float = inf) -> list[tuple[float, float]]:
        """The longest intervals from `start` until `end` in which no more than `most` is taken."""
        found, opens, levels = [], start, self._levels
        for time in self._ends.irange(start, None, (False, True)) if start < self.idle_from else ():
            if levels[time] > most:
                if opens < start:
                    found.append((opens, start))
                opens = time
            if time >= end:
                return [*found, (opens, end)] if opens < end else found
            start = time
        return [*found, (opens, end)] if opens <= end else found

    def first_gap(self, most: float, start: float, duration: float) -> tuple[float, float]:
        """The first of those intervals that lasts `duration`, rounding aside. It opens at infinity if there is none."""
        opens, levels = start, self._levels
        for time in self._ends.irange(start, None, (False, True)) if start < self.idle_from else ():
            if levels[time] > most:
                if opens + duration <= start + tolerance(start) / 2 and opens < start:
                    return opens, start
                opens = time
            start = time
        return opens, inf

    def _cut(self, time: float) -> None:
        if time not in self._levels:
            self._levels[time] = self.at(time)
            self._ends.add(time)
            self.idle_from = max(self.idle_from, time)
