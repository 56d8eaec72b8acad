"""Comparing simulated times, and ordering what happens at one of them."""

from math import ulp

# Events are delivered by time, then priority (lowest first), then order of sending. Each full hundred of priority
# also lets pass what is due within one tolerance, so that rounding does not split an instant in two.
NORMAL = 0
LATE = 100
"""After the ordinary tokens of the instant: for deciding once on all that they changed."""
LAST = 300
"""Timeouts, so that an answer which arrives on the dot is in time."""


_COARSE = 2.0**21
"""From here on, 4 ulp are more than a nanosecond."""


def tolerance(time: float) -> float:
    """Times this close to `time` count as equal to it."""
    return 1e-9 if -_COARSE < time < _COARSE else 4 * ulp(time)


def not_after(time: float, limit: float) -> bool:
    """Whether `time` is at or before `limit`, rounding aside."""
    return time <= limit or time <= limit + tolerance(limit)
