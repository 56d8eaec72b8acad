"""Arithmetic on how much of a resource is reserved over time."""

from bisect import bisect_left, bisect_right
from math import inf

from tokens import Usage

IDLE = Usage()
# Sums of rates carry rounding, which must neither refuse an exact fit nor linger after a cancellation.
_ROUNDING = 1e-11


def fits(used: float, capacity: float) -> bool:
    return used <= capacity * (1 + _ROUNDING)


def peak(usage: Usage, start: float, end: float) -> float:
    """The most that is reserved at any time from `start` until `end`."""
    times, used = usage
    if not times or start >= times[-1]:
        return 0.0
    first = bisect_right(times, start) - 1
    steps = used[first if first > 0 else 0 : bisect_left(times, end)]
    return max(steps) if steps else 0.0


def area(usage: Usage, start: float) -> float:
    """Amount times time from `start`, leaving out what has no end."""
    steps = zip(usage.times, usage.times[1:], usage.used, strict=False)
    return sum(used * (end - max(begin, start)) for begin, end, used in steps if start < end < inf)


def plus(usage: Usage, start: float, end: float, amount: float, now: float) -> Usage:
    """With `amount` more, or less if it is negative. The past is dropped, so cost does not grow with a run."""
    past = max(bisect_right(usage.times, now) - 1, 0)
    times, used = list(usage.times[past:]), list(usage.used[past:])
    start = max(start, now)
    if start < end:
        first, last = _cut(times, used, start), _cut(times, used, end)
        noise = abs(amount) * _ROUNDING
        used[first:last] = [total if (total := each + amount) > noise else 0.0 for each in used[first:last]]
        for edge in (last, first):
            if used[edge] == (used[edge - 1] if edge else 0.0):
                del times[edge], used[edge]
    return Usage(tuple(times), tuple(used))


def _cut(times: list[float], used: list[float], time: float) -> int:
    index = bisect_left(times, time)
    if index == len(times) or times[index] != time:
        times.insert(index, time)
        used.insert(index, used[index - 1] if index else 0.0)
    return index


def gaps(usage: Usage, most: float, start: float, end: float = inf) -> list[tuple[float, float]]:
    """The longest intervals from `start` until `end` in which no more than `most` is reserved."""
    times, used = usage
    if (not times or (times[-1] <= start and used[-1] <= most)) and start <= end:
        return [(start, end)]
    found: list[tuple[float, float]] = []
    first = bisect_right(times, start)
    opened = start if not first or used[first - 1] <= most else None
    for index in range(first, len(times)):
        if times[index] >= end:
            break
        if used[index] <= most:
            opened = times[index] if opened is None else opened
        elif opened is not None:
            found.append((opened, times[index]))
            opened = None
    return found if opened is None or opened > end else [*found, (opened, end)]
