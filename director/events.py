"""The event queue, and timers that can be taken out of it."""

from __future__ import annotations

from collections import deque
from heapq import heapify, heappop, heappush
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from director.clock import LATE, tolerance
from tokens import Address

if TYPE_CHECKING:
    from director.conversations import Answer, Asker
    from director.process import Process

Ticket: TypeAlias = "Timer | Asker | Answer | None"
# Tuples compare from the left, which makes the order total: time, then priority, then order of sending.
# The first time is the one to sort by, and the last the one at which the token is due.
Entry: TypeAlias = "tuple[float, int, int, Process, Any, Address | None, Ticket, float]"


_SOON = 10.0
"""Seconds to the horizon. It has a bearing only on speed."""


class Event(NamedTuple):
    """A token that was, or will be, delivered. `sender` is None for one posted from outside."""

    time: float
    sender: Address | None
    receiver: Address
    token: Any


class Timer:
    """A token that an actor has sent itself, until it is delivered or cancelled."""

    __slots__ = ("_owned", "_queue", "active", "period")

    def __init__(self, queue: EventQueue, owned: dict[Timer, None], period: float | None) -> None:
        self.active = True
        self.period = period
        self._queue = queue
        self._owned = owned
        owned[self] = None
        if period is not None:
            queue.periodic += 1

    def cancel(self) -> None:
        """Withdraw the token. Harmless if it has been delivered or withdrawn already."""
        if self.active:
            self.expire()
            self._queue.note_cancelled()

    def expire(self) -> None:
        self.active = False
        del self._owned[self]
        if self.period is not None:
            self._queue.periodic -= 1


def _is_live(entry: Entry) -> bool:
    ticket = entry[6]
    return type(ticket) is not Timer or ticket.active


class EventQueue:
    """A heap in which cancelled timers stay until they surface or outnumber the rest.

    Most tokens are ordinary ones for the present instant. They come in their order already, and so skip the heap.
    Most others are due very soon. To keep their heap small, what lies past a horizon waits in a second one.
    """

    def __init__(self) -> None:
        self.periodic = 0
        self.heap: list[Entry] = []
        self.at_once: deque[Entry] = deque()
        self.order = count()
        self._horizon = -1.0
        self._beyond: list[Entry] = []
        self._cancelled = 0

    def push(
        self, time: float, priority: int, receiver: Process, token: Any, sender: Address | None, ticket: Ticket
    ) -> None:
        turn = time if priority < LATE else time + priority // LATE * tolerance(time)
        entry = turn, priority, next(self.order), receiver, token, sender, ticket, time
        heappush(self.heap if turn <= self._horizon else self._beyond, entry)

    def reach(self, time: float) -> None:
        """Move the horizon past that time. It must be past the present before any delivery."""
        self._horizon = horizon = max(self._horizon, time + _SOON)
        beyond, heap = self._beyond, self.heap
        while beyond and beyond[0][0] <= horizon:
            heappush(heap, heappop(beyond))

    def refill(self) -> bool:
        """The heap, when it is empty. False if nothing at all is left."""
        if self._beyond:
            self.reach(self._beyond[0][0])
        return bool(self.heap)

    def drop_if_cancelled(self) -> bool:
        """Of the first entry of the heap."""
        ticket = self.heap[0][6]
        if type(ticket) is not Timer or ticket.active:
            return False
        heappop(self.heap)
        self._cancelled -= 1
        return True

    def note_cancelled(self) -> None:
        self._cancelled += 1
        if self._cancelled > 64 + (len(self.heap) + len(self._beyond)) // 2:
            for heap in (self.heap, self._beyond):
                heap[:] = filter(_is_live, heap)
                heapify(heap)
            self._cancelled = 0

    def only_periodic(self) -> bool:
        """Whether nothing but periodic timers is left."""
        return len(self.heap) + len(self._beyond) + len(self.at_once) - self._cancelled == self.periodic

    def events(self) -> list[Event]:
        entries = sorted(filter(_is_live, [*self.heap, *self._beyond, *self.at_once]))
        return [Event(time, sender, to.address, token) for _, _, _, to, token, sender, _, time in entries]
