"""What sites tell the information service."""

from dataclasses import dataclass

from tokens.base import Address, Token


@dataclass(frozen=True, slots=True)
class ComputeStatus(Token):
    """A compute element's state when it was sent."""

    element: Address
    time: float
    received: int
    """Jobs that have ever reached the element, so a broker can tell which of its own are still on their way."""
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
