"""The Timeline, which says how much of a resource is taken when."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from math import inf
from typing import Self

import numpy as np

from actors.platform.fitting import Column
from director import tolerance

# Sums of rates carry rounding, which must neither refuse an exact fit nor linger after a cancellation.
_ROUNDING = 1e-11
NEARLY = 1.0
"""Seconds that are more than the tolerance of any time."""
_FEW_STEPS = 96
"""Up to this many steps are quicker to walk than to hand to numpy. It has a bearing only on speed."""


def fits(used: float, capacity: float) -> bool:
    """Say whether an amount is within a capacity, rounding aside."""
    return used <= capacity * (1 + _ROUNDING)


class Timeline:
    """A timeline says in steps how much is taken of one resource, such as a worker's cores or a link's bandwidth.

    Each step is kept under the time at which it ends, so a search for a time finds the step that holds it. The steps
    stand in flat arrays, which lets numpy search a long backlog and makes a copy cheap.
    """

    __slots__ = ("_ends", "_levels", "idle_from")

    def __init__(self) -> None:
        self._ends = array("d")
        self._levels = array("d")
        self.idle_from = -inf
        """From this time on, nothing is taken."""

    @classmethod
    def _of(cls, ends: "array[float]", levels: "array[float]") -> Self:
        timeline = cls()
        timeline._ends, timeline._levels, timeline.idle_from = ends, levels, ends[-1] if ends else -inf
        return timeline

    def copy(self) -> Self:
        return self._of(self._ends[:], self._levels[:])

    def above(self, amount: float, start: float) -> Self:
        """Return a timeline that has 1 wherever this one has more than `amount` after `start`, if that ever ends."""
        _, ends, levels = self._columns(start)
        taken = (levels > amount) & (ends < inf)
        changes = taken != np.append(taken[1:], False)
        return self._of(array("d", ends[changes].tobytes()), array("d", taken[changes].astype(float).tobytes()))

    def add(self, start: float, end: float, amount: float, now: float = -inf) -> None:
        """Take an amount from `start` until `end` or, if it is negative, give it back.

        If `now` is given, all that lies before it is forgotten, of this amount too.
        """
        ends, levels = self._ends, self._levels
        if ends and ends[0] <= now:
            self.forget(now)
        if start < now:
            start = now
        if start >= end:
            return
        if start > self.idle_from and amount > 0:
            ends.fromlist([start, end])
            levels.fromlist([0.0, amount])
            self.idle_from = end
            return
        # A step must end at each of the two times.
        before = bisect_left(ends, start)
        if before == len(ends) or ends[before] != start:
            ends.insert(before, start)
            levels.insert(before, levels[before] if start < self.idle_from else 0.0)
        last = bisect_left(ends, end, before)
        if end > self.idle_from or ends[last] != end:
            ends.insert(last, end)
            levels.insert(last, levels[last] if end < self.idle_from else 0.0)
        noise = abs(amount) * _ROUNDING
        if last - before > _FEW_STEPS:
            totals = np.frombuffer(levels[before + 1 : last + 1]) + amount
            levels[before + 1 : last + 1] = array("d", np.where(totals > noise, totals, 0.0).tobytes())
        else:
            for step in range(before + 1, last + 1):
                levels[step] = total if (total := levels[step] + amount) > noise else 0.0
        if levels[last] == (levels[last + 1] if end < self.idle_from else 0.0):
            del ends[last], levels[last]
        if levels[before] == (levels[before + 1] if before + 1 < len(levels) else 0.0):
            del ends[before], levels[before]
        self.idle_from = ends[-1] if ends else -inf

    def forget(self, now: float) -> None:
        """Drop the steps that are over, so that cost does not grow with the length of a run."""
        if over := bisect_right(self._ends, now):
            del self._ends[:over], self._levels[:over]
            if not self._ends:
                self.idle_from = -inf

    def at(self, time: float) -> float:
        """Return how much is taken at that time."""
        return self._levels[bisect_right(self._ends, time)] if time < self.idle_from else 0.0

    def peak(self, start: float, end: float) -> float:
        """Return the most that is taken at any time from `start` until `end`."""
        if start >= self.idle_from:
            return 0.0
        first = bisect_right(self._ends, start)
        last = bisect_left(self._ends, end, first)
        levels = self._levels[first : last + 1]
        return float(np.frombuffer(levels).max()) if last - first > _FEW_STEPS else max(levels)

    def next_change(self, time: float) -> float:
        """Return the end of the step that holds that time, or infinity if nothing more is taken."""
        return self._ends[bisect_right(self._ends, time)] if time < self.idle_from else inf

    def freed(self, time: float) -> float:
        """Return the end of the last step in which anything is taken, of those that are over by `time`."""
        steps = range(bisect_right(self._ends, time) - 1, -1, -1)
        return next((self._ends[step] for step in steps if self._levels[step]), -inf)

    def steps(self, start: float) -> Iterator[tuple[float, float, float]]:
        """Yield the beginning, end and amount of each step from `start`, until nothing more is taken."""
        for step in range(bisect_right(self._ends, start), len(self._ends)):
            yield start, (start := self._ends[step]), self._levels[step]

    def area(self, start: float) -> float:
        """Return the sum of amount times duration from `start` on, leaving out what has no end."""
        if len(self._ends) <= _FEW_STEPS:
            return sum([level * (end - begin) for begin, end, level in self.steps(start) if end < inf])
        begins, ends, levels = self._columns(start)
        finite = ends < inf
        return float((levels[finite] * (ends[finite] - begins[finite])).sum())

    def gaps(self, most: float, start: float, end: float = inf, duration: float = 0.0) -> list[tuple[float, float]]:
        """Return the longest intervals from `start` until `end` in which no more than `most` is taken.

        Those that are clearly shorter than `duration` may be left out.
        """
        if start >= self.idle_from:
            return [(start, end)] if start <= end else []
        ends, levels = self._ends, self._levels
        first = bisect_right(ends, start)
        last = bisect_left(ends, end, first)
        if last - first > _FEW_STEPS:
            *found, (opens, _) = _long_gaps(*self._full_steps(most, start, last + 1), start, duration)
        else:
            found, opens = [], start
            for step in range(first, min(last + 1, len(ends))):
                if levels[step] > most:
                    if opens < start:
                        found.append((opens, start))
                    opens = ends[step]
                start = ends[step]
        return [*found, (opens, end)] if opens < end or (opens == end and end > self.idle_from) else found

    def first_gap(self, most: float, start: float, duration: float) -> tuple[float, float]:
        """Return the first of the `gaps` that lasts `duration`, rounding aside. If none does, it opens at infinity."""
        if start >= self.idle_from:
            return start, inf
        ends, levels, opens = self._ends, self._levels, start
        last = len(ends)
        # Mostly the last step is full and begins too soon for anything to fit before it.
        if levels[-1] > most and (last == 1 or ends[-2] - start < duration - NEARLY):
            return self.idle_from, inf
        step = bisect_right(ends, start)
        if is_long := last - step > _FEW_STEPS:
            last = step + 4
        while step < last:
            if levels[step] > most:
                if start - opens > duration - NEARLY and opens < start and lasts(opens, start, duration):
                    return opens, start
                start = opens = ends[step]
            else:
                start = ends[step]
            step += 1
        if not is_long:
            return opens, inf
        return next(gap for gap in _long_gaps(*self._full_steps(most, opens), opens, duration) if lasts(*gap, duration))

    def last_gap(self, most: float, start: float, end: float, duration: float) -> tuple[float, float] | None:
        """Return the last of the `gaps` that lasts `duration`, rounding aside, or None if none does."""
        if start >= self.idle_from:
            return (start, end) if start + duration <= end or (start <= end and lasts(start, end, duration)) else None
        ends, levels, nearly = self._ends, self._levels, duration - NEARLY
        if levels[-1] > most and end - self.idle_from < nearly and (len(ends) == 1 or ends[-2] - start < nearly):
            return None  # There is room neither before the last step nor after it.
        first, last = bisect_right(ends, start), bisect_left(ends, end)
        if last - first > _FEW_STEPS:
            return next((gap for gap in reversed(self.gaps(most, start, end, duration)) if lasts(*gap, duration)), None)
        step = last if last < len(ends) else last - 1
        while step >= first:
            if levels[step] > most:
                opens = ends[step]
                if end - opens > nearly and opens < end and lasts(opens, end, duration):
                    return opens, end
                if step == first:
                    return None
                end = ends[step - 1]
            step -= 1
        return (start, end) if end - start > nearly and start < end and lasts(start, end, duration) else None

    def _columns(self, start: float, stop: int | None = None) -> tuple[Column, Column, Column]:
        """Return the beginnings, ends and amounts of the steps from `start`, up to the one at the position `stop`."""
        first = bisect_right(self._ends, start)
        times = np.frombuffer(array("d", [start]) + self._ends[first:stop])
        return times[:-1], times[1:], np.frombuffer(self._levels[first:stop])

    def _full_steps(self, most: float, start: float, stop: int | None = None) -> tuple[Column, Column]:
        """Return the beginnings and ends of the steps in which more than `most` is taken."""
        begins, ends, levels = self._columns(start, stop)
        full = (levels > most).nonzero()[0]
        return begins[full], ends[full]


def not_free_before(limits: Sequence[tuple[Timeline, float]], start: float, duration: float) -> float:
    """Return a time before which the timelines are never all within their limits for `duration`."""
    if sum([len(timeline._ends) for timeline, _ in limits if start < timeline.idle_from]) < _FEW_STEPS // 8:
        return start
    begins, ends = map(np.concatenate, zip(*[each._full_steps(most, start) for each, most in limits], strict=True))
    # Sorted apart, the steps still cover the same times, and no longer lie inside each other.
    begins.sort(kind="stable")
    ends.sort(kind="stable")
    return next(_long_gaps(begins, ends, start, duration))[0]


def _long_gaps(begins: Column, ends: Column, start: float, duration: float) -> Iterator[tuple[float, float]]:
    """Yield the gaps from `start` between sorted intervals that may last `duration`, and then the one after all."""
    if not begins.size:
        yield start, inf
        return
    least = max(duration - 4 * tolerance(begins.item(-1)), 0.0)
    if begins.item(0) - start > least:
        yield start, begins.item(0)
    for gap in (begins[1:] - ends[:-1] > least).nonzero()[0]:
        yield ends.item(gap), begins.item(gap + 1)
    yield ends.item(-1), inf


def lasts(opens: float, closes: float, duration: float) -> bool:
    """Say whether an interval lasts `duration`, rounding aside."""
    return opens + duration <= closes or opens + duration <= closes + tolerance(closes) / 2
