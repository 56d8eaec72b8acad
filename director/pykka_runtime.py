"""Pykka on simulated time. This is the only module that relies on Pykka's internals."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import pykka
from pykka._envelope import Envelope
from pykka.messages import _ActorStop as StopMessage

from director.errors import SimulationError

__all__ = ["SimulatedActor", "SimulatedFuture", "StopMessage"]

_NO_BLOCKING = (
    "a blocking ask would wait for ever, because all actors share one thread; "
    "use `await self.ask(address, token)` in an async handler"
)


class SimulatedFuture(pykka.Future[Any]):
    """This holds the result of `actor_ref.ask(..., block=False)`, once the Director has delivered the message."""

    def __init__(self) -> None:
        super().__init__()
        self._values: list[Any] = []

    def set(self, value: Any = None) -> None:
        self._values.append(value)

    def get(self, *, timeout: float | None = None) -> Any:
        if self._get_hook is not None:
            return super().get(timeout=timeout)
        if not self._values:
            raise SimulationError(_NO_BLOCKING)
        return self._values[0]


class _Inbox:
    """This inbox holds nothing, but passes whatever is put in to the Director's queue."""

    forward: Callable[[Any, SimulatedFuture | None], None]

    def put(self, envelope: Envelope[Any], /) -> None:
        future = envelope.reply_to
        self.forward(envelope.message, future if isinstance(future, SimulatedFuture) else None)

    def get(self) -> NoReturn:
        raise SimulationError("only the Director takes messages from an inbox")

    def empty(self) -> bool:
        return True


class _Ref(pykka.ActorRef[Any]):
    """This reference to an actor refuses any call that would block, before anything is sent."""

    def ask(self, message: Any, *, block: bool = True, timeout: float | None = None) -> Any:
        if block:
            raise SimulationError(_NO_BLOCKING)
        if not self.is_alive():
            raise pykka.ActorDeadError(f"{self} has stopped")
        return super().ask(message, block=False)

    def stop(self, *, block: bool = True, timeout: float | None = None) -> Any:
        """Queue the stop behind the messages already sent, without waiting for it."""
        alive = self.is_alive()
        if alive:
            self.tell(StopMessage())
        future = SimulatedFuture()
        future.set(alive)
        return alive if block else future

    def proxy(self) -> NoReturn:
        raise SimulationError("a proxy would read another actor's state; send it a token")


class SimulatedActor(pykka.Actor):
    """This Pykka actor has no thread and no entry in Pykka's global registry, since the Director runs it."""

    def __init__(self) -> None:
        """Do nothing, since the Director has called `_join_runtime` before any subclass's constructor."""

    def _join_runtime(self, name: str, forward: Callable[[Any, SimulatedFuture | None], None]) -> None:
        pykka.Actor.__init__(self)
        assert isinstance(self.actor_inbox, _Inbox)
        self.actor_inbox.forward = forward
        self.actor_urn = f"urn:actor:{name}"  # Pykka's own is random
        self._actor_ref = _Ref(self)

    @staticmethod
    def _create_actor_inbox() -> _Inbox:
        return _Inbox()

    @staticmethod
    def _create_future() -> SimulatedFuture:
        return SimulatedFuture()

    def _start_actor_loop(self) -> None:
        """Do nothing, since the Director's loop serves every actor."""

    @classmethod
    def start(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise SimulationError(f"start a simulated actor with director.add(name, {cls.__name__})")
