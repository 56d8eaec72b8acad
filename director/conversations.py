"""The state of an `async` handler between its awaits."""

from __future__ import annotations

from collections.abc import Coroutine, Generator
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec import Struct

from tokens import Address, Message, Token

if TYPE_CHECKING:
    from director.events import Timer
    from director.pykka_runtime import SimulatedFuture

Asker: TypeAlias = "Question | SimulatedFuture"
"""The party that awaits a handler's return value: another actor, or a caller of Pykka's `ask`."""


class Conversation(Struct, eq=False):
    """A conversation is an `async` handler that has begun, with the sender and the asker of its token."""

    coroutine: Coroutine[Wait, Token | None, Any]
    sender: Address | None
    asker: Asker | None


class Wait(Struct, eq=False):
    """A conversation waits on this at each `await`. The answer ends the wait, or else the timer does, with None."""

    timer: Timer | None = None
    answers: list[Token | None] | None = None
    """If several questions were asked at once, this has the answers so far."""
    missing: int = 0

    def __await__(self) -> Generator[Wait, Token | None, Token | None]:
        return (yield self)

    def __repr__(self) -> str:
        return "..."


class Answer(Struct):
    """This travels with a reply, and names the `Wait` that the reply is for."""

    wait: Wait
    index: int = 0


class Question(Struct):
    """This travels with a token that was sent by `ask`. It is also the handle with which an actor answers later."""

    sender: Address
    answer: Answer

    def __repr__(self) -> str:
        return f"<question of {self.sender}>"


class Wake(Message, frozen=True):
    """A sleep is over, or an `ask` has timed out."""

    wait: Wait


class Depart(Message, frozen=True):
    """A token that was sent for later is due to leave."""

    to: Address
    token: Token
    priority: float


class Unacknowledged(Message, frozen=True):
    """A token that was sent with `send_acknowledged` has not reached its receiver."""

    to: Address
    token: Token
