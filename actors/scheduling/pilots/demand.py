"""Defines the tokens that the central queue and the factory exchange."""

from dataclasses import dataclass
from typing import NamedTuple

from tokens import Address, ServiceToken


class WorkerType(NamedTuple):
    """A type of worker is given by its compute element, and by the position of its group there."""

    element: Address
    group: int


class JobGroup(NamedTuple):
    """The jobs of one group all wait, need the same number of cores, and fit the same types of worker."""

    worker_types: tuple[WorkerType, ...]
    jobs: int
    cores: int
    memory: float
    """This is the mean memory of the jobs."""


@dataclass(frozen=True, slots=True)
class JobsWaiting(ServiceToken):
    """This wakes the factory, since the waiting jobs may need other pilots than when it last asked."""


@dataclass(frozen=True, slots=True)
class DescribeDemand(ServiceToken):
    """The factory sends this to the central queue in each round, and is answered with a `PilotDemand`."""

    may_rest: bool
    """Whether the factory may stop asking although jobs wait, so that it must be told of any change."""


@dataclass(frozen=True, slots=True)
class PilotDemand(ServiceToken):
    """The central queue answers with the jobs that wait and the pilots that it knows of."""

    wanted: tuple[JobGroup, ...]
    running: tuple[WorkerType, ...]
    """This has the worker type of each pilot that holds a worker."""
    heard_of: tuple[str, ...]
    """These pilots have started or been turned away since the factory last asked."""
