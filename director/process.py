"""The Director's side of one actor, kept apart so that a subclass's own names cannot collide with it."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from types import CoroutineType
from typing import TYPE_CHECKING, Any, TypeAlias

from director.clock import LAST, NORMAL
from director.conversations import Answer, Asker, Conversation, Depart, Question, Unacknowledged, Wait, Wake
from director.errors import SimulationError
from director.events import Ticket, Timer
from director.pykka_runtime import SimulatedFuture, StopMessage
from tokens import Address, Token

if TYPE_CHECKING:
    from director.actor import Actor
    from director.engine import Director


Ways: TypeAlias = "dict[Address, tuple[Process, float]]"
TOKEN_TYPES: set[type] = set()
"""The types that are known to be tokens, and so need no second check."""


class _Handlers(dict[type, Callable[[Any], Any]]):
    def __init__(self, actor: Actor) -> None:
        self._actor = actor

    def __missing__(self, token_type: type) -> Callable[[Any], Any]:
        names = self._actor._handler_names
        name = next((names[each] for each in token_type.__mro__ if each in names), "on_receive")
        self[token_type] = getattr(self._actor, name)
        return self[token_type]


class Process:
    """Finds an actor's handlers, drives its conversations and owns its timers."""

    def __init__(self, director: Director, actor: Actor, address: Address) -> None:
        self.director = director
        self.actor = actor
        self.address = address
        self.stopped = False
        self.heeds: tuple[type, ...] | None = None
        self.ticket: Ticket = None
        """Of the token being handled."""
        self.ways: Ways = {} if director._common_ways is None else director._common_ways
        """The receivers to which the delay never changes, each with that delay."""
        self._crashes = 0
        self.timers: dict[Timer, None] = {}
        self._conversations: dict[Wait, Conversation] = {}
        self.handlers = _Handlers(actor)
        self.handlers[Wake] = lambda wake: self._resume(wake.wait, None)
        self.handlers[Depart] = self._depart
        self.handlers[StopMessage] = lambda _: self.halt()
        actor._process, actor.address, actor.sender = self, address, None
        actor._join_runtime(address, lambda message, future: director._tell(address, message, future))

    def on_start(self) -> None:
        on_start: Callable[[], Any] = self.actor.on_start  # may be async
        self.conclude(on_start(), None, None)

    def halt(self, *, cleanly: bool = True) -> None:
        if not self.stopped:
            self.stopped = True
            self.actor.actor_stopped.set()
            if cleanly:
                self.actor.on_stop()
            self.cancel_all()

    def cancel_all(self) -> None:
        self._crashes += 1
        self.director._parked = [each for each in self.director._parked if each[0] != self.address]
        settling = self.director._queue.settling
        for call in [call for call in settling if call[3] is self]:
            settling.remove(call)
        while self._conversations:
            self._conversations.popitem()[1].coroutine.close()
        for timer in list(self.timers):
            timer.cancel()

    def send(
        self, to: Address, token: Token, time: float, priority: float, ticket: Ticket, timeout: float | None = None
    ) -> None:
        """With a timeout, the actor is told after that long if the transport has lost the token."""
        if type(token) not in TOKEN_TYPES:
            _require_token(token)
        director = self.director
        if (way := self.ways.get(to)) is not None:
            time += way[1]
            if time == director.now and not priority:
                director._queue.at_once.append((way[0], token, self.address, ticket))
            else:
                director._queue.push(time, priority, way[0], token, self.address, ticket)
        elif time > director.now and director._varies(self.address, to):
            self.start_timer(Depart(to, token, priority), time, priority, None)
        elif not director._transmit(self.address, to, token, time, priority, ticket) and timeout is not None:
            self.start_timer(Unacknowledged(to, token), time + timeout, LAST, None)

    def start_timer(self, token: Token, time: float, priority: float, period: float | None) -> Timer:
        if type(token) not in TOKEN_TYPES:
            _require_token(token)
        queue = self.director._queue
        timer = Timer(queue, self.timers, period)
        self.timers[timer] = None
        if period is not None:
            queue.periodic += 1
        elif time == self.director.now and priority == NORMAL:
            queue.at_once.append((self, token, self.address, timer))
            return timer
        queue.push(time, priority, self, token, self.address, timer)
        return timer

    def receive(self, token: Any, sender: Address | None, ticket: Ticket) -> None:
        if self.heeds is not None and not isinstance(token, self.heeds):
            return
        if type(ticket) is Answer:
            self._answered(ticket, token)
            return
        self.actor.sender = sender
        self.ticket = ticket
        result = self.handlers[type(token)](token)
        if result is not None or type(ticket) is SimulatedFuture:
            self.conclude(result, sender, ticket if isinstance(ticket, (Question, SimulatedFuture)) else None)

    def conclude(self, result: Any, sender: Address | None, asker: Asker | None) -> None:
        """Act on what a handler returned."""
        if type(result) is CoroutineType:
            self._converse(Conversation(result, sender, asker), None)
        elif isinstance(asker, SimulatedFuture):
            asker.set(result)
        elif result is not None and sender is not None and (asker is not None or isinstance(result, Token)):
            self.send(sender, result, self.director.now, NORMAL, asker and asker.answer)

    def spawn(self, coroutine: Coroutine[Wait, Token | None, Any]) -> None:
        sender, ticket = self.actor.sender, self.ticket
        self.actor.sender = self.ticket = None
        self._converse(Conversation(coroutine, None, None), None)
        self.actor.sender, self.ticket = sender, ticket

    def _depart(self, later: Depart) -> None:
        self.send(later.to, later.token, self.director.now, later.priority, None)

    def _answered(self, answer: Answer, token: Token) -> None:
        wait = answer.wait
        if wait.answers is not None and wait in self._conversations:
            wait.missing -= wait.answers[answer.index] is None
            wait.answers[answer.index] = token
        if not wait.missing:
            self._resume(wait, token)

    def _resume(self, wait: Wait, answer: Token | None) -> None:
        conversation = self._end(wait)
        if conversation is not None:
            self.actor.sender, self.ticket = conversation.sender, conversation.asker
            self._converse(conversation, answer)

    def _end(self, wait: Wait) -> Conversation | None:
        if wait.timer is not None:
            wait.timer.cancel()
        return self._conversations.pop(wait, None)

    def _converse(self, conversation: Conversation, answer: Token | None) -> None:
        crashes = self._crashes
        try:
            wait = conversation.coroutine.send(answer)
        except StopIteration as end:
            self.conclude(end.value, conversation.sender, conversation.asker)
            return
        if type(wait) is not Wait:
            raise SimulationError("a handler can await only self.ask and self.sleep; asyncio runs on real time")
        self._conversations[wait] = conversation
        if crashes != self._crashes:  # the conversation crashed its own actor, and ends like the others
            self._end(wait)
            conversation.coroutine.close()


def _require_token(value: object) -> None:
    if not isinstance(value, Token):
        raise TypeError(f"actors exchange only instances of Token, not {value!r}")
    TOKEN_TYPES.add(type(value))
