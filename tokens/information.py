"""What sites tell the information service."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from tokens.base import Address, Message, ServiceMessage, Token

Claim: TypeAlias = tuple[float, int, int]
"""A time, a number of cores, and a share of an element's memory as `ComputeSpec.memory_share` counts it."""


class ComputeStatus(ServiceMessage, frozen=True):
    """A compute element's state at `time`, which it pushes when that has changed, at most once in each period.

    A plug-in mostly wants `cores`, `free_cores`, `waiting_cores` and `workers`.
    """

    is_published: ClassVar[bool] = True

    element: Address
    time: float
    received: tuple[tuple[Address, int], ...]
    """Each broker's last dispatch to have arrived, so that it can tell which are still on their way."""
    up_since: float
    workers_down: frozenset[int]
    cores: int
    """Of the workers that are up and in service."""
    free_cores: int
    running: tuple[Claim, ...]
    """The jobs that hold cores, each with its expected end."""
    next_up: tuple[Claim, ...]
    """The jobs at the front of the queue, each with the time for which it is expected to hold its cores."""
    backlog: float
    """The seconds for which the waiting jobs behind those would fill the element."""
    waiting_cores: int
    wanted_memory: int
    """The share of the element's memory that is held or waited for."""
    workers: int
    """How many workers are in service, whether up or down. `Resize` changes it."""


@dataclass(frozen=True, slots=True)
class Notice(Token):
    """The base for a plug-in's news about a site. Brokers keep the latest of each type for their policies."""

    site: str


class ListResources(Message, frozen=True):
    """Asks an information service what it knows. Answered by `Resources`."""


class Resources(Message, frozen=True):
    news: tuple[Token, ...]
    """The last status, suspicion and notices for each element or site."""


class DescribeLoad(ServiceMessage, frozen=True):
    """Asks a broker what it knows, for a user whose tasks are pinned to these sites. Answered by `LoadDescribed`."""

    user: str | None
    sites: tuple[str, ...]


class LoadDescribed(ServiceMessage, frozen=True):
    news: tuple[Token, ...]
    """The last statuses and suspicions that it has heard."""
    busy: tuple[tuple[int, tuple[tuple[float, int], ...]], ...]
    """For the position of each element that has jobs, until when how many of its cores are expected to be taken."""
