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
"""Whoever awaits a handler's return value."""


class Conversation(Struct, eq=False):
    coroutine: Coroutine[Wait, Token | None, Any]
    sender: Address | None
    asker: Asker | None


class Wait(Struct, eq=False):
    """One `await`. Whichever comes first ends it: the answer, or its timer, which resumes it with None."""

    timer: Timer | None = None
    answers: list[Token | None] | None = None
    """For several questions at once: those answered so far."""
    missing: int = 0

    def __await__(self) -> Generator[Wait, Token | None, Token | None]:
        return (yield self)

    def __repr__(self) -> str:
        return "..."


class Answer(Struct):
    """Marks a token as the reply that a `Wait` is for."""

    wait: Wait
    index: int = 0


class Question(Struct):
    """Marks a token as asked. It is also the handle with which an actor answers later."""

    sender: Address
    answer: Answer

    def __repr__(self) -> str:
        return f"<question of {self.sender}>"


class Wake(Message, frozen=True):
    """Ends a sleep, or an ask that timed out."""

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
