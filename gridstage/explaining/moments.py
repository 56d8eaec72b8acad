"""Defines the moments of which a story is made, and how they word times, counts and lists."""

from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

_MOST_NAMED = 5


class Stage(IntEnum):
    """The stage puts the moments of one instant in order."""

    SUBMISSION = auto()
    OUTAGE = auto()
    DAMAGE = auto()
    DETECTION = auto()
    LOSS = auto()
    PARENTS = auto()
    DECISION = auto()
    ARRIVAL = auto()
    DATA = auto()
    QUEUE = auto()
    CORES = auto()
    INPUT = auto()
    START = auto()
    FINISH = auto()
    OUTPUT = auto()
    END = auto()


class Moment(NamedTuple):
    """A moment is one sentence of a story's timeline, with any lines of detail that stand under it."""

    time: float
    stage: Stage
    sentence: str
    details: tuple[str, ...] = ()


def arrival(time: float, attempt: int, element: str) -> Moment:
    """Return the moment at which an attempt reached a compute element."""
    return Moment(time, Stage.ARRIVAL, f"{f'Attempt {attempt}' if attempt > 1 else 'It'} reached {element}.")


def in_seconds(time: float) -> str:
    """Write a time in seconds, to the millisecond as latencies need, or to two digits if it is shorter."""
    return f"{time:.2g} s" if 1e-9 < time < 0.001 else f"{abs(time):,.3f}".rstrip("0").removesuffix(".") + " s"


def first_few(names: Iterable[str]) -> str:
    """List the first few names, and say how many more there are."""
    listed = list(names)
    rest = len(listed) - _MOST_NAMED
    return ", ".join(listed[:_MOST_NAMED]) + f" and {rest:,} more" * (rest > 0)
