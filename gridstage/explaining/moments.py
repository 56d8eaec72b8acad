"""What a story is made of."""

from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

_MOST_NAMED = 5


class Stage(IntEnum):
    """Orders the moments of one instant."""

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
    time: float
    stage: Stage
    sentence: str
    details: tuple[str, ...] = ()


def arrival(time: float, attempt: int, element: str) -> Moment:
    return Moment(time, Stage.ARRIVAL, f"{f'Attempt {attempt}' if attempt > 1 else 'It'} reached {element}.")


def exactly(time: float) -> str:
    """Seconds to the millisecond, as latencies need."""
    return f"{time:.2g} s" if 1e-9 < time < 0.001 else f"{abs(time):,.3f}".rstrip("0").removesuffix(".") + " s"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"


def some(names: Iterable[str]) -> str:
    listed = list(names)
    rest = len(listed) - _MOST_NAMED
    return ", ".join(listed[:_MOST_NAMED]) + f" and {rest:,} more" * (rest > 0)
