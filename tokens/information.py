"""What sites tell the information service."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from msgspec import Struct

from tokens.base import Address, Message, ServiceMessage, Token

Claim: TypeAlias = tuple[float, int, int]
"""A claim is a time, a number of cores, and a share of memory as `ComputeSpec.memory_share` counts it."""


class ClaimsSnapshot(Struct, frozen=True, gc=False):
    """This has an element's claims as they stood after the first changes of a journal.

    It is a value. The journal may grow on, but nothing later can be seen through the snapshot or is pickled with it.
    """

    _before: dict[str, Claim]
    _changes: list[tuple[str, Claim | None]] = []
    _count: int = 0

    def by_name(self) -> dict[str, Claim]:
        """Return the claims by the names of their dispatches or pilots, in a new dict."""
        claims = {**self._before, **dict(self._changes[: self._count])}
        return {name: claim for name, claim in claims.items() if claim is not None}

    def changes_since(self, other: "ClaimsSnapshot") -> list[tuple[str, Claim | None]] | None:
        """Return the changes that lead from another snapshot to this one, or None if the journal does not have them."""
        is_earlier = other._changes is self._changes and other._count <= self._count
        return self._changes[other._count : self._count] if is_earlier else None

    def __iter__(self) -> Iterator[Claim]:
        return iter(self.by_name().values())

    def __len__(self) -> int:
        return len(self.by_name())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClaimsSnapshot) and self.by_name() == other.by_name()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(frozenset(self))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return ClaimsSnapshot, (self.by_name(),)

    def __repr__(self) -> str:
        return repr(tuple(self))


class ComputeStatus(ServiceMessage, frozen=True):
    """A compute element sends this state, as of `time`, when it has changed, and at most once in each period.

    A plug-in mostly wants `cores`, `free_cores`, `waiting_cores` and `workers`.
    """

    is_published: ClassVar[bool] = True

    element: Address
    time: float
    received: tuple[tuple[Address, int], ...]
    """For each broker, the number of its last dispatch to arrive. Later ones are still on their way."""
    up_since: float
    workers_down: frozenset[int]
    cores: int
    """The number of cores on the workers that are up and in service."""
    free_cores: int
    running: ClaimsSnapshot
    """The jobs that hold cores, each with its expected end."""
    next_up: tuple[Claim, ...]
    """The jobs at the front of the queue, each with the time for which it is expected to hold its cores."""
    backlog: float
    """The seconds for which the waiting jobs behind `next_up` would fill the element."""
    waiting_cores: int
    wanted_memory: int
    """The share of the element's memory that is held or waited for."""
    workers: int
    """How many workers are in service, whether up or down. `Resize` changes it."""


@dataclass(frozen=True, slots=True)
class Notice(Token):
    """Subclass this for a plug-in's news about a site. Brokers keep the latest of each type for their policies."""

    site: str


class ListResources(Message, frozen=True):
    """This asks an information service what it knows. The answer is `Resources`."""


class Resources(Message, frozen=True):
    """An information service answers `ListResources` with this."""

    news: tuple[Token, ...]
    """The last status, suspicion and notices for each element or site."""


class DescribeLoad(ServiceMessage, frozen=True):
    """This asks a broker what it knows, for a user whose tasks are pinned to `sites`. It answers `LoadDescribed`."""

    user: str | None
    sites: tuple[str, ...]


class LoadDescribed(ServiceMessage, frozen=True):
    """A broker answers `DescribeLoad` with this."""

    news: tuple[Token, ...]
    """The last statuses and suspicions that the broker has heard."""
    busy: tuple[tuple[int, tuple[tuple[float, int], ...]], ...]
    """For the position of each element with jobs, this says how many cores are expected to be busy until when."""
