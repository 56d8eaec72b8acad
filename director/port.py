"""The way in which an actor's tokens and timers enter the event queue."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING, TypeAlias

from director.clock import LAST, LATE, NORMAL, Clock, tolerance
from director.conversations import Depart, Unacknowledged
from director.events import Ticket, Timer
from tokens import Address, Token

if TYPE_CHECKING:
    from director.actor import Actor
    from director.process import Process

FixedDelays: TypeAlias = "dict[Address, tuple[Process, float]]"
"""For each receiver to which the delay never changes, this has its process and that delay."""


class Port:
    """A port sends tokens and sets timers for one actor, with few checks of its arguments.

    `Actor.send` and its like check theirs and then come here. The built-in actors skip those checks on the path that
    every job takes. They must pass tokens, and send none at a time that is past.
    """

    def __init__(self, process: Process, fixed_delays: FixedDelays) -> None:
        self.address = process.address
        self.fixed_delays = fixed_delays
        self.queue = process.director._queue
        self.clock: Clock = self.queue
        self.timers: dict[Timer, None] = {}
        self._process = process
        self._director = process.director
        self._at_once = self.queue.at_once

    def send(self, to: Address, token: Token) -> None:
        """Send an ordinary token to another actor now."""
        if to not in self.fixed_delays:
            self._director._transmit(self.address, to, token, self.queue.now, NORMAL, None)
            return
        receiver, latency = self.fixed_delays[to]
        if latency:
            self.queue.push(self.queue.now + latency, NORMAL, receiver, token, self.address, None)
        else:
            self._at_once.append((receiver, token, self.address, None))

    def send_at(
        self,
        to: Address,
        token: Token,
        time: float,
        priority: float = NORMAL,
        ticket: Ticket = None,
        timeout: float | None = None,
    ) -> None:
        """Let a token leave at `time`. With a timeout, the actor is told after that long if the token was lost."""
        if to in self.fixed_delays:
            receiver, latency = self.fixed_delays[to]
            self.queue.push(time + latency, priority, receiver, token, self.address, ticket)
        elif time > self.queue.now and self._director._varies(self.address, to):
            self.set_timer(Depart(to, token, priority), time, priority)
        elif not self._director._transmit(self.address, to, token, time, priority, ticket) and timeout is not None:
            self.set_timer(Unacknowledged(to, token), time + timeout, LAST)

    def set_timer(self, token: Token, time: float, priority: float = NORMAL) -> Timer:
        """Have a token come to the actor itself at `time`."""
        if not (time >= self.queue.now and time < inf):
            time = self._director._when(None, time)
        timer = Timer(self.queue, self.timers)
        self.timers[timer] = None
        self.queue.push(time, priority, self._process, token, self.address, timer)
        return timer

    def when_settled(self, method: Callable[[], object]) -> None:
        """Have a method called after the ordinary tokens of this instant."""
        queue = self.queue
        queue.order += 1
        queue.settling.append((queue.now + tolerance(queue.now), LATE, queue.order, self._process, method))

    def is_settled(self) -> bool:
        """Say whether a method that was given to `when_settled` now would be the very next thing to be called."""
        queue = self.queue
        if queue.at_once or queue.settling:
            return False
        return (queue.heap[0][0] if queue.heap else queue.horizon) > queue.now + tolerance(queue.now)

    def hold(self, work: str) -> None:
        """Keep the run open for a piece of work."""
        director = self._director
        if work in director._held:
            raise ValueError(f"{work} is open already")
        director._held[work], director._ever_held, director._idle = None, True, 0.0

    def release(self, work: str) -> None:
        """End a piece of work that any actor has opened."""
        if self._director._held.pop(work, True):
            raise ValueError(f"{work} is not open")
        self._director._idle = 0.0


class PortThroughActor(Port):
    """This is the port for a plug-in that overrides `send` or its like, and so must see what its base class does."""

    def __init__(self, actor: Actor) -> None:
        super().__init__(actor._process, {})
        self._actor = actor

    def send(self, to: Address, token: Token) -> None:
        self._actor.send(to, token)

    def send_at(
        self,
        to: Address,
        token: Token,
        time: float,
        priority: float = NORMAL,
        ticket: Ticket = None,
        timeout: float | None = None,
    ) -> None:
        if timeout is None:
            self._actor.send(to, token, at=time, priority=int(priority))
        else:
            self._actor.send_acknowledged(to, token, timeout=timeout)

    def set_timer(self, token: Token, time: float, priority: float = NORMAL) -> Timer:
        return self._actor.set_timer(token, at=time, priority=priority)

    def when_settled(self, method: Callable[[], object]) -> None:
        self._actor.when_settled(method)

    def is_settled(self) -> bool:
        return False

    def hold(self, work: str) -> None:
        self._actor.hold(work)

    def release(self, work: str) -> None:
        self._actor.release(work)
