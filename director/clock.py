"""Comparing simulated times, and ordering what happens at one of them."""

from enum import IntEnum
from math import ulp
from typing import Protocol


class Clock(Protocol):
    """Shows the simulated time."""

    @property
    def now(self) -> float: ...


class Priority(IntEnum):
    """The order of tokens that are due at one time: lowest first, and then in order of sending.

    Each full hundred also lets pass what is due within one tolerance, so that rounding does not split an instant.
    """

    NORMAL = 0
    FOLLOWING = 50
    """After the ordinary tokens of exactly that time."""
    LATE = 100
    """After the ordinary tokens of the instant, for deciding once on all that they changed."""
    SUBMISSION = 200
    """New work meets the grid after everything else that happens at its instant, such as another job's finish."""
    LAST = 300
    """For timeouts, so that an answer which arrives on the dot is in time."""
    WATCHING = 400
    """Polls and heartbeats meet the grid as the instant has left it, so playing them disturbs nothing else."""
    ANSWER = 500
    """What elements tell their watchers comes after all else that they had sent in the instant when it left."""
    SILENCE = 600
    """After those answers, so that one which arrives on the dot is in time."""
    RECOVERY = 700
    """After all that the instant's timeouts have shown."""


# Plain numbers are quicker to compare than the members of an enum.
NORMAL, LATE, LAST = Priority.NORMAL.value, Priority.LATE.value, Priority.LAST.value
SUBMISSION = Priority.SUBMISSION.value

_COARSE = 2.0**21
"""From here on, 4 ulp are more than a nanosecond."""


def tolerance(time: float) -> float:
    """Times this close to `time` count as equal to it."""
    return 1e-9 if time < _COARSE and time > -_COARSE else 4 * ulp(time)


def turn_of(time: float, priority: float) -> float:
    """The time by which a token is sorted among the others."""
    return time + priority // LATE * tolerance(time)


def not_after(time: float, limit: float) -> bool:
    """Whether `time` is at or before `limit`, rounding aside."""
    return time <= limit or time <= limit + tolerance(limit)
