"""What the central queue and the factory tell each other."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from tokens import Address, ServiceToken

Shape: TypeAlias = tuple[Address, int]
"""A kind of worker: its compute element, and the position of its group there."""


class Wanted(NamedTuple):
    """Waiting jobs that need the same cores, and that fit the same kinds of worker."""

    shapes: tuple[Shape, ...]
    jobs: int
    cores: int
    memory: float
    """Their mean."""


@dataclass(frozen=True, slots=True)
class JobsWaiting(ServiceToken):
    """Wakes the factory, which does not ask while nothing waits."""


@dataclass(frozen=True, slots=True)
class DescribeDemand(ServiceToken):
    """Answered by `Demand`."""


@dataclass(frozen=True, slots=True)
class Demand(ServiceToken):
    wanted: tuple[Wanted, ...]
    running: tuple[Shape, ...]
    """An entry for each pilot that holds a worker."""
    heard_of: tuple[str, ...]
    """The pilots that have started or been turned away since the factory last asked."""
