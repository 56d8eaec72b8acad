"""The event queue, and timers that can be taken out of it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import chain
from math import frexp, inf
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from msgspec import Struct

from director.clock import LATE, turn_of
from tokens import Address

if TYPE_CHECKING:
    from director.conversations import Answer, Asker
    from director.process import Process

Ticket: TypeAlias = "Timer | Asker | Answer | None"
"""A ticket travels with a token that is a timer, a question or an answer. An ordinary token has None."""
Delivery: TypeAlias = "tuple[Process, Any, Address | None, Ticket]"
"""A delivery consists of a receiver, a token, its sender and its ticket."""
# Tuples compare from the left, which makes the order total: turn, then priority, then order of sending.
# The turn is the time to sort by, and the other time is the one at which the token is due.
Entry: TypeAlias = "tuple[float, float, int, float, Process, Any, Address | None, Ticket]"

# These three sizes affect only speed.
_CROWDED = 2048
"""A heap with more entries than this gets a calendar."""
_FULL_PAGE = 256
"""If the heap has more entries than this in spite of a calendar, the pages are made shorter."""
_NEAREST = 32
"""A page is meant to hold about this many entries."""


class Event(NamedTuple):
    """An event is a token that was, or will be, delivered. `sender` is None for one that was posted from outside."""

    time: float
    sender: Address | None
    receiver: Address
    token: Any


class Timer(Struct, eq=False):
    """A timer stands for a token that an actor has sent itself. It is `active` until delivered or cancelled."""

    _queue: EventQueue
    _owned: dict[Timer, None]
    period: float | None = None
    active: bool = True

    def cancel(self) -> None:
        """Withdraw the token. This is harmless if it has been delivered or withdrawn already."""
        if self.active:
            self.active = False
            del self._owned[self]
            self._queue.note_cancelled(self)

    def __repr__(self) -> str:
        return "<timer>"


def _live(entries: list[Entry]) -> list[Entry]:
    """Return the entries that are not cancelled timers."""
    return [entry for entry in entries if type(entry[7]) is not Timer or entry[7].active]


def _end_of_page(time: float, period: float) -> float:
    """Return the first multiple of the period that is not before that time."""
    return -(-time // period) * period


class EventQueue:
    """The event queue holds the clock, and the tokens that are still to be delivered.

    Most tokens are ordinary ones for the present instant. They are already in order, so they skip the heap and go to
    `at_once`. Most others are due very soon. To keep `heap` small in a large run, those past the `horizon` wait
    unsorted in a calendar, which has a page for each period. A cancelled timer stays until it comes to the top of the
    heap, or such timers outnumber the rest.
    """

    def __init__(self) -> None:
        self.now = 0.0
        self.periodic = 0
        """How many periodic timers are active."""
        self.cancelled = 0
        """How many cancelled timers are still queued."""
        self.order = 0
        """This counts up with each entry, so that ties go to the one that was sent first."""
        self.heap: list[Entry] = []
        self.at_once: deque[Delivery] = deque()
        self.settling: deque[tuple[float, int, int, Process, Callable[[], object]]] = deque()
        """The methods to call when the present instant has settled, with the keys by which entries are sorted."""
        self.horizon = inf
        self._period = inf
        """The seconds that a page covers. It is a power of two, so that no rounding puts an entry on the wrong one."""
        self._pages: dict[float, list[Entry]] = {}
        """The calendar has its pages by the time at which they end."""
        self._page_ends: list[float] = []
        self._in_calendar = 0

    def push(
        self, time: float, priority: float, receiver: Process, token: Any, sender: Address | None, ticket: Ticket
    ) -> None:
        """Queue a token for delivery at `time`."""
        if time == self.now and not priority:
            self.at_once.append((receiver, token, sender, ticket))
            return
        turn = time if priority < LATE else turn_of(time, priority)
        self.order = order = self.order + 1
        if turn <= self.horizon:
            heappush(self.heap, (turn, priority, order, time, receiver, token, sender, ticket))
        else:
            self._enter((turn, priority, order, time, receiver, token, sender, ticket))

    def thin_out(self) -> None:
        """If the heap has grown large, give the calendar shorter pages, and bring the horizon closer."""
        if len(self.heap) <= (_CROWDED if self._period == inf else _FULL_PAGE):
            return
        # A burst of tokens that are due at once must not make all later pages too short, so it goes by the median.
        sample = sorted([entry[0] for entry in self.heap[:: len(self.heap) // _NEAREST]])
        span = (sample[len(sample) // 2] - sample[0]) * 2 * _NEAREST / len(self.heap)
        if span > 0 and (period := 2.0 ** (frexp(span)[1] - 1)) < self._period:
            self._period, self.horizon = period, _end_of_page(self.now, period)
            self._rearrange(self._entries())

    def refill(self) -> bool:
        """Fill the heap, which is empty, by moving the horizon on. Return False if nothing was beyond it."""
        heap = self.heap
        while self._page_ends and len(heap) < _NEAREST:
            self.horizon = heappop(self._page_ends)
            heap += self._pages.pop(self.horizon)
        if not heap:
            self.horizon = self._period = inf
        self._in_calendar -= len(heap)
        heapify(heap)
        return bool(heap)

    def note_cancelled(self, timer: Timer) -> None:
        """Count a cancelled timer, and clear the queue of such timers once they are the majority."""
        self.cancelled += 1
        self.periodic -= timer.period is not None
        if not self.cancelled % 64 and self.cancelled > (queued := len(self.heap) + self._in_calendar) // 2:
            live = _live(self._entries())
            self.cancelled -= queued - len(live)
            self._rearrange(live)

    def only_periodic(self) -> bool:
        """Say whether nothing but periodic timers is left."""
        return len(self.heap) + self._in_calendar + len(self.at_once) - self.cancelled == self.periodic

    def events(self) -> list[Event]:
        """List the tokens that are still to be delivered, in order."""
        at_once: list[Entry] = [(self.now, 0, self.order + 1, self.now, *delivery) for delivery in self.at_once]
        entries = sorted(_live([*self._entries(), *at_once]), key=lambda entry: entry[:3])
        return [Event(time, sender, receiver.address, token) for _, _, _, time, receiver, token, sender, _ in entries]

    def _entries(self) -> list[Entry]:
        return [*self.heap, *chain.from_iterable(self._pages.values())]

    def _enter(self, entry: Entry) -> None:
        """Put an entry that lies beyond the horizon on its page of the calendar."""
        end = _end_of_page(entry[0], self._period)
        self._in_calendar += 1
        if end in self._pages:
            self._pages[end].append(entry)
        else:
            self._pages[end] = [entry]
            heappush(self._page_ends, end)

    def _rearrange(self, entries: list[Entry]) -> None:
        """Divide these entries afresh between the heap and the calendar, and keep no others."""
        self._pages, self._page_ends, self._in_calendar = {}, [], 0
        self.heap.clear()
        for entry in entries:
            if entry[0] <= self.horizon:
                heappush(self.heap, entry)
            else:
                self._enter(entry)
