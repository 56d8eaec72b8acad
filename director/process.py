"""The Director's side of one actor, kept apart so that a subclass's own names cannot collide with it."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from types import CoroutineType
from typing import TYPE_CHECKING, Any

from director.clock import NORMAL
from director.conversations import Answer, Asker, Conversation, Depart, Question, Wait, Wake
from director.errors import SimulationError
from director.events import Ticket
from director.port import Port
from director.pykka_runtime import SimulatedFuture, StopMessage
from tokens import Address, Token

if TYPE_CHECKING:
    from director.actor import Actor
    from director.engine import Director

TOKEN_TYPES: set[type] = set()
"""The types that are known to be tokens, and so need no second check."""


class Process:
    """A process belongs to one actor. It finds the actor's handlers, and drives its conversations."""

    def __init__(self, director: Director, actor: Actor, address: Address) -> None:
        self.director = director
        self.actor = actor
        self.address = address
        self.stopped = False
        self.hears_all = True
        """False once the actor has stopped, and while it has crashed and heeds only some tokens."""
        self.ticket: Ticket = None
        """The ticket of the token that is being handled, if it has one."""
        self.port = Port(self, {} if director._common_delays is None else director._common_delays)
        self.clock = self.port.clock
        self.handlers: dict[type, Callable[[Any], Any]] = {
            Wake: lambda wake: self._resume(wake.wait, None),
            Depart: self._depart,
            StopMessage: lambda _: self.halt(),
        }
        self._heeds: tuple[type, ...] | None = None
        self._crashes = 0
        self._conversations: dict[Wait, Conversation] = {}
        actor._process, actor.address, actor.sender = self, address, None
        actor._join_runtime(address, lambda message, future: director._tell(address, message, future))

    def on_start(self) -> None:
        on_start: Callable[[], Any] = self.actor.on_start  # may be async
        self.conclude(on_start(), None, None)

    def halt(self, *, cleanly: bool = True) -> None:
        """Stop the actor for good, and call its `on_stop` if it stops cleanly."""
        if not self.stopped:
            self.stopped, self.hears_all = True, False
            self.actor.actor_stopped.set()
            if cleanly:
                self.actor.on_stop()
            self.cancel_all()

    def heed(self, token_types: tuple[type, ...] | None) -> None:
        """From now on drop all tokens but those of these types. None lets all through again."""
        self._heeds, self.hears_all = token_types, token_types is None and not self.stopped

    def cancel_all(self) -> None:
        """Drop the actor's timers, its conversations, and the lost tokens that would have been sent again."""
        self._crashes += 1
        self.director._parked = [each for each in self.director._parked if each[0] != self.address]
        settling = self.director._queue.settling
        for call in [call for call in settling if call[3] is self]:
            settling.remove(call)
        while self._conversations:
            self._conversations.popitem()[1].coroutine.close()
        for timer in list(self.port.timers):
            timer.cancel()

    def find_handler(self, token_type: type) -> Callable[[Any], Any]:
        """Find the handler for a type of token that the actor has not had before, and remember it."""
        names = self.actor._handler_names
        name = next((names[each] for each in token_type.__mro__ if each in names), "on_receive")
        self.handlers[token_type] = getattr(self.actor, name)
        return self.handlers[token_type]

    def receive(self, token: Any, sender: Address | None, ticket: Ticket) -> None:
        """Handle a question, an answer, or a token for an actor that may not hear it."""
        if self._heeds is not None and not isinstance(token, self._heeds):
            return
        if type(ticket) is Answer:
            self._answered(ticket, token)
            return
        self.actor.sender = sender
        self.ticket = ticket
        result = (self.handlers.get(type(token)) or self.find_handler(type(token)))(token)
        if result is not None or type(ticket) is SimulatedFuture:
            self.conclude(result, sender, ticket if isinstance(ticket, (Question, SimulatedFuture)) else None)
        self.ticket = None

    def conclude(self, result: Any, sender: Address | None, asker: Asker | None) -> None:
        """Act on what a handler returned: run it if it is a coroutine, and otherwise send it back as the reply."""
        if type(result) is CoroutineType:
            self._converse(Conversation(result, sender, asker), None)
        elif asker is None:
            if isinstance(result, Token) and sender is not None:
                self.port.send(sender, result)
        elif isinstance(asker, SimulatedFuture):
            asker.set(result)
        elif result is not None and sender is not None:
            self.port.send_at(sender, checked(result), self.clock.now, NORMAL, asker.answer)

    def spawn(self, coroutine: Coroutine[Wait, Token | None, Any]) -> None:
        """Start a conversation that has no sender, and then restore the state of the handler that started it."""
        sender, ticket = self.actor.sender, self.ticket
        self.actor.sender = self.ticket = None
        self._converse(Conversation(coroutine, None, None), None)
        self.actor.sender, self.ticket = sender, ticket

    def _depart(self, later: Depart) -> None:
        self.port.send_at(later.to, later.token, self.clock.now, later.priority)

    def _answered(self, answer: Answer, token: Token) -> None:
        """Take in an answer, and resume its conversation if no other answer is missing."""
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
            self.ticket = None

    def _end(self, wait: Wait) -> Conversation | None:
        if wait.timer is not None:
            wait.timer.cancel()
        return self._conversations.pop(wait, None)

    def _converse(self, conversation: Conversation, answer: Token | None) -> None:
        """Run a conversation until it next waits or returns."""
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


def checked(token: Token) -> Token:
    """Return the token. Raises TypeError if it is not a `Token`."""
    if type(token) not in TOKEN_TYPES:
        if not isinstance(token, Token):
            raise TypeError(f"actors exchange only instances of Token, not {token!r}")
        TOKEN_TYPES.add(type(token))
    return token
