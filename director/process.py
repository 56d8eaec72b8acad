"""The Director's side of one actor, kept apart so that a subclass's own names cannot collide with it."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from types import CoroutineType
from typing import TYPE_CHECKING, Any

from director.clock import NORMAL
from director.conversations import Answer, Asker, Conversation, Depart, Question, Wait, Wake
from director.errors import SimulationError
from director.events import Ticket, Timer
from director.pykka_runtime import SimulatedFuture, StopMessage
from tokens import Address, Token

if TYPE_CHECKING:
    from director.actor import Actor
    from director.engine import Director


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
        self._crashes = 0
        self._timers: dict[Timer, None] = {}
        self._conversations: dict[Wait, Conversation] = {}
        self._handlers = _Handlers(actor)
        self._handlers[Wake] = lambda wake: self._resume(wake.wait, None)
        self._handlers[Depart] = lambda later: self.send(later.to, later.token, director.now, later.priority, None)
        self._handlers[StopMessage] = lambda _: self.halt()
        actor._process, actor.address, actor.sender = self, address, None
        actor._join_runtime(address, lambda message, future: director._tell(address, message, future))

    def start(self) -> None:
        on_start: Callable[[], Any] = self.actor.on_start  # may be async
        self._conclude(on_start(), None, None)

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
        while self._conversations:
            self._conversations.popitem()[1].coroutine.close()
        for timer in list(self._timers):
            timer.cancel()

    def send(self, to: Address, token: Token, time: float, priority: int, ticket: Ticket) -> None:
        if not isinstance(token, Token):
            raise _not_a_token(token)
        director = self.director
        if director._transport_varies and time > director.now:
            self.start_timer(Depart(to, token, priority), time, priority, None)
        else:
            director._transmit(self.address, to, token, time, priority, ticket)

    def start_timer(self, token: Token, time: float, priority: int, period: float | None) -> Timer:
        if not isinstance(token, Token):
            raise _not_a_token(token)
        queue = self.director._queue
        timer = Timer(queue, self._timers, period)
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
        result = self._handlers[type(token)](token)
        if result is not None or type(ticket) is SimulatedFuture:
            self._conclude(result, sender, ticket if isinstance(ticket, (Question, SimulatedFuture)) else None)

    def _conclude(self, result: Any, sender: Address | None, asker: Asker | None) -> None:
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
            self._conclude(end.value, conversation.sender, conversation.asker)
            return
        if type(wait) is not Wait:
            raise SimulationError("a handler can await only self.ask and self.sleep; asyncio runs on real time")
        self._conversations[wait] = conversation
        if crashes != self._crashes:  # the conversation crashed its own actor, and ends like the others
            self._end(wait)
            conversation.coroutine.close()


def _not_a_token(value: object) -> TypeError:
    return TypeError(f"actors exchange only instances of Token, not {value!r}")
