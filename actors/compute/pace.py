"""The clock on which an element's jobs compute."""

from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from typing import Protocol

from director import Actor, Timer, tolerance
from director.actor import port_of
from tokens import Message, Token


class Alarm(Protocol):
    """An alarm is set on an element's pace, and can be cancelled like a timer."""

    def cancel(self) -> None: ...


class PaceDue(Message, frozen=True):
    """The earliest alarm on a time-shared element's pace is due."""


class FullPace:
    """This is the pace of a space-shared element. A job has its cores to itself, so this clock shows simulated time."""

    def __init__(self, element: Actor) -> None:
        self._element = element
        self._port = port_of(element)

    @property
    def now(self) -> float:
        return self._element.now

    def alarm(self, time: float, token: Token) -> Alarm:
        """Have the token come to the element when this clock shows `time`."""
        return self._port.set_timer(token, time)

    def change(self, *, wanted: int = 0, cores: int | None = None) -> None:
        """Note that computing jobs want `wanted` more cores, which may be negative, or that the element has `cores`."""

    def due(self) -> list[Token]:
        """Remove the alarms that are due when `PaceDue` comes, and return their tokens."""
        return []


@dataclass(slots=True)
class _SharedAlarm:
    """This alarm waits in the heap of a `SharedPace`. It has no token once it is cancelled."""

    token: Token | None

    def cancel(self) -> None:
        self.token = None


class SharedPace(FullPace):
    """This pace models exact processor sharing. When jobs want more cores than there are, it slows by that ratio."""

    def __init__(self, element: Actor, cores: int) -> None:
        super().__init__(element)
        self._cores = cores
        self._wanted = 0
        self._reading = self._read_at = element.now
        self._alarms: list[tuple[float, int, _SharedAlarm]] = []
        self._order = count()
        self._timer: Timer | None = None

    @property
    def now(self) -> float:
        return self._reading + (self._element.now - self._read_at) * self._rate

    def alarm(self, time: float, token: Token) -> Alarm:
        alarm = _SharedAlarm(token)
        heappush(self._alarms, (time, next(self._order), alarm))
        self._reset_timer()
        return alarm

    def change(self, *, wanted: int = 0, cores: int | None = None) -> None:
        self._reading, self._read_at = self.now, self._element.now
        self._wanted, self._cores = self._wanted + wanted, self._cores if cores is None else cores
        self._reset_timer()

    def due(self) -> list[Token]:
        """Remove the alarms that are due when `PaceDue` comes, and return their tokens."""
        limit, ringing = self.now + tolerance(self._element.now), []
        while self._alarms and self._alarms[0][0] <= limit:
            ringing.append(heappop(self._alarms)[2].token)
        self._reset_timer()
        return [token for token in ringing if token is not None]

    @property
    def _rate(self) -> float:
        return self._cores / self._wanted if self._wanted > self._cores else 1.0

    def _reset_timer(self) -> None:
        """Set the element's timer for when the earliest alarm is due at the present rate."""
        if self._timer is not None:
            self._timer.cancel()
        if self._alarms and self._rate:
            self._timer = self._element.set_timer(PaceDue(), delay=max(self._alarms[0][0] - self.now, 0.0) / self._rate)
