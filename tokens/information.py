"""What sites tell the information service."""

from dataclasses import dataclass

from tokens.base import Address, ServiceToken, Token


@dataclass(frozen=True, slots=True)
class ComputeStatus(ServiceToken):
    """A compute element's state when it was sent."""

    element: Address
    time: float
    received: tuple[tuple[Address, int], ...]
    """Each broker's last dispatch to have arrived, so that it can tell which are still on their way."""
    up_since: float
    workers_down: frozenset[int]
    cores: int
    """Of the workers that are up."""
    free_cores: int
    running: tuple[tuple[float, int], ...]
    """Expected end and cores of each job that holds cores, earliest first."""
    next_up: tuple[tuple[float, int], ...]
    """Expected time and cores of the jobs at the front of the queue."""
    backlog: float
    """Expected core-seconds of the waiting jobs behind those."""
    waiting_cores: int


@dataclass(frozen=True, slots=True)
class Notice(Token):
    """The base for a plug-in's news about a site. Brokers keep the latest of each type for their policies."""

    site: str


@dataclass(frozen=True, slots=True)
class ListResources(Token):
    """Asks an information service what it knows. Answered by `Resources`."""


@dataclass(frozen=True, slots=True)
class Resources(Token):
    news: tuple[Token, ...]
    """The last status, suspicion and notices for each element or site."""
