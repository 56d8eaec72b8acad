"""Comparing simulated times, and ordering what happens at one of them."""

from enum import IntEnum
from math import ulp
from typing import Protocol


class Clock(Protocol):
    """A clock shows the simulated time."""

    @property
    def now(self) -> float: ...


class Priority(IntEnum):
    """Tokens that are due at one time are delivered lowest priority first, and then in order of sending.

    Each full hundred also lets pass what is due within one tolerance, so that rounding does not split an instant.
    """

    NORMAL = 0
    FOLLOWING = 50
    """These come after the ordinary tokens of exactly that time."""
    LATE = 100
    """These come after the ordinary tokens of the instant, so an actor can decide once on all that those changed."""
    SUBMISSION = 200
    """New work meets the grid after everything else that happens at its instant, such as another job's finish."""
    LAST = 300
    """Timeouts come this late, so that an answer which arrives exactly at the timeout is in time."""
    ROUND = 350
    """A round that may be planned at any earlier time comes after the instant's timeouts, whichever was set first."""
    WATCHING = 400
    """Polls and heartbeats meet the grid as the instant has left it, so simulating them disturbs nothing else."""
    ANSWER = 500
    """What elements tell their watchers comes after all else that they had sent in the instant when it left."""
    SILENCE = 600
    """Watchers' timeouts come after those answers, so that one which arrives exactly at the timeout is in time."""
    RECOVERY = 700
    """Retries come after the instant's timeouts, so that they can avoid whatever those have shown to be down."""


# Plain numbers are quicker to compare than the members of an enum.
NORMAL, LATE, LAST = Priority.NORMAL.value, Priority.LATE.value, Priority.LAST.value
SUBMISSION = Priority.SUBMISSION.value

_COARSE = 2.0**21
"""From this time on, four steps between neighbouring floats are more than a nanosecond."""


def tolerance(time: float) -> float:
    """Return the difference below which another time counts as equal to `time`."""
    return 1e-9 if time < _COARSE and time > -_COARSE else 4 * ulp(time)


def turn_of(time: float, priority: float) -> float:
    """Return a token's turn, which is the time by which it is sorted: a tolerance later for each 100 of priority."""
    return time + priority // LATE * tolerance(time)


def not_after(time: float, limit: float) -> bool:
    """Say whether `time` is at or before `limit`, allowing for rounding."""
    return time <= limit or time <= limit + tolerance(limit)
