"""The base class of everything that acts in a simulation."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Iterator, Sequence, Sized
from functools import cache, cached_property
from heapq import heappush
from math import inf
from operator import attrgetter
from types import FunctionType
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from director.clock import LAST, NORMAL
from director.conversations import Answer, Question, Wait, Wake
from director.errors import AskTimeout, SimulationError
from director.events import Timer
from director.hiding import SharedName, hides_by_accident
from director.port import Port, PortThroughActor
from director.process import TOKEN_TYPES, Process, checked
from director.pykka_runtime import SimulatedActor
from director.streams import stream
from tokens import Address, Message, Token

Method = TypeVar("Method", bound=Callable[..., Any])


def handles(*token_types: type[Token]) -> Callable[[Method], Method]:
    """Make a method, plain or `async`, the handler of these tokens and their subclasses.

    A token that it returns goes back to the sender, as the answer if the sender used `ask`.
    """
    if not token_types or not all(isinstance(each, type) and issubclass(each, Token) for each in token_types):
        raise TypeError("write @handles(SomeToken), where SomeToken is a subclass of Token")

    def mark(method: Method) -> Method:
        vars(method).setdefault("handled_tokens", []).extend(token_types)
        return method

    return mark


class Actor(SimulatedActor):
    """An actor keeps its own state and meets other actors only through tokens. Create one with `Director.add`."""

    address: Address
    sender: Address | None
    """The sender of the token being handled, or None if it came from outside. It keeps its value across an await."""

    _process: Process
    _handler_names: ClassVar[dict[type, str]] = {}
    _toolkits: ClassVar[tuple[type, ...]] = ()
    """The classes, besides Actor, whose public members are tools for a subclass to call, and not hooks to replace."""

    def __init_subclass__(cls, *, toolkit: bool = False) -> None:
        """Collect the subclass's handlers, and keep its own methods from hiding inherited ones by accident."""
        super().__init_subclass__()
        for name, tool in _tools(Actor, *cls._toolkits).items():
            own = next(vars(base)[name] for base in cls.__mro__ if name in vars(base))
            is_shared_above = isinstance(own, FunctionType) and hasattr(cls, f"_own_{name}")
            if own is not tool and (is_shared_above or hides_by_accident(name, own)):
                setattr(cls, f"_own_{name}", own)  # under which it is found as a handler
                setattr(cls, name, SharedName(own, tool))
        cls._toolkits += (cls,) * toolkit
        cls._handler_names = {}
        for base in reversed(cls.__mro__):
            marked = [(each, name) for name, item in vars(base).items() for each in getattr(item, "handled_tokens", ())]
            if len(dict(marked)) < len(marked):
                raise TypeError(f"{base.__name__} has two handlers for one type of token")
            cls._handler_names.update(marked)

    # Read several times for each token, and an attrgetter is quicker than a method.
    now = cast(float, property(attrgetter("_process.clock.now"), doc="Simulated seconds since the run began."))

    @property
    def context(self) -> Any:
        """The read-only facts that the Director was given for all its actors."""
        return self._process.director.context

    @cached_property
    def random(self) -> np.random.Generator:
        """This actor's own random generator, which no other actor's draws disturb."""
        return Actor.stream(self, "")

    def stream(self, purpose: str, *, of: Address | None = None) -> np.random.Generator:
        """Return a new random generator, which the run's seed, `purpose` and this actor's address determine.

        With `of`, the stream is that of another actor, for which this one acts.
        """
        return stream(self._process.director.seed, f"actor/{of or self.address}/{purpose}")

    def sibling(self, name: str) -> Address:
        """Return the address of the actor called `name` in this actor's composite."""
        composite, dot, _ = self.address.rpartition(".")
        return composite + dot + name

    def send(
        self, to: Address, token: Token, *, delay: float | None = None, at: float | None = None, priority: int = NORMAL
    ) -> None:
        """Send a token now, after `delay` seconds or at the time `at`.

        The transport adds its own delay, and may lose the token. Raises ValueError for a time that is past, and
        TypeError if `token` is not a `Token`.
        """
        port = self._process.port
        queue = port.queue
        time = now = queue.now
        # This runs for every token of a plug-in, so the usual cases are dealt with here, without a further call.
        if at is not None or (delay is not None and not (type(time := now + delay) is float and now <= time < inf)):
            time = self._process.director._when(delay, at)
        if to == port.address:
            port.set_timer(checked(token), time, priority)
        elif to in port.fixed_delays and type(token) in TOKEN_TYPES and not priority:
            receiver, latency = port.fixed_delays[to]
            time += latency
            if time > now and time <= queue.horizon:
                queue.order = order = queue.order + 1
                heappush(queue.heap, (time, NORMAL, order, time, receiver, token, port.address, None))
            else:
                queue.push(time, NORMAL, receiver, token, port.address, None)
        else:
            port.send_at(to, checked(token), time, priority)

    def send_acknowledged(self, to: Address, token: Token, *, timeout: float | None) -> None:
        """Send a token, and get `Unacknowledged` after the timeout if the transport loses it.

        The acknowledgement of a token that does arrive would change nothing, so it is not simulated.
        """
        self._process.port.send_at(to, checked(token), self._process.clock.now, NORMAL, None, timeout)

    def send_as_of(self, time: float, to: Address, token: Token, priority: float) -> None:
        """Send a token as if it had left at a past `time`.

        The caller must make sure that its arrival is not past too.
        """
        self._process.port.send_at(to, checked(token), time, priority)

    def has_passed(self, time: float, priority: float) -> bool:
        """Say whether a token that was due at that time, with that priority, would have been delivered by now."""
        return self._process.director._has_passed(time, priority)

    def when_settled(self, method: Callable[[], object]) -> None:
        """Have a method called after the ordinary tokens of this instant, to decide once on all that they changed."""
        self._process.port.when_settled(method)

    def set_timer(
        self, token: Token, *, delay: float | None = None, at: float | None = None, priority: float = NORMAL
    ) -> Timer:
        """Send a token to this actor itself, and return a `Timer` that can cancel it."""
        return self._process.port.set_timer(checked(token), self._process.director._when(delay, at), priority)

    def every(self, period: float, token: Token) -> Timer:
        """Receive `token` every `period` seconds from now on. This alone never keeps a run going."""
        if not period > 0:
            raise ValueError(f"a period must be above 0, not {period}")
        timer = Actor.set_timer(self, token, delay=period)
        timer.period = period
        self._process.port.queue.periodic += 1
        return timer

    async def ask(self, to: Address, token: Token, *, timeout: float | None = None) -> Any:
        """Send a token, and return what the receiver's handler returns.

        Raises `AskTimeout` if no answer has come within `timeout` seconds. A later answer is dropped.
        """
        wait = Wait()
        if timeout is not None:
            wait.timer = Actor.set_timer(self, Wake(wait), delay=timeout, priority=LAST)
        self._process.port.send_at(
            to, checked(token), self._process.clock.now, NORMAL, Question(self.address, Answer(wait))
        )
        answer = await wait
        if answer is None:
            raise AskTimeout(f"{to} did not answer {type(token).__name__} within {timeout} s")
        return answer

    async def ask_all(self, questions: Sequence[tuple[Address, Token]], *, timeout: float | None = None) -> list[Any]:
        """Ask several actors at once, and return their answers in order. One that misses the timeout is None."""
        answers: list[Token | None] = [None] * len(questions)
        if questions:
            wait = Wait(answers=answers, missing=len(questions))
            if timeout is not None:
                wait.timer = Actor.set_timer(self, Wake(wait), delay=timeout, priority=LAST)
            for index, (to, token) in enumerate(questions):
                self._process.port.send_at(
                    to, checked(token), self._process.clock.now, NORMAL, Question(self.address, Answer(wait, index))
                )
            await wait
        return answers

    def defer(self) -> Question | None:
        """Return a handle with which any actor can later `answer` the `ask` being handled, or None for a plain send."""
        ticket = self._process.ticket
        return ticket if isinstance(ticket, Question) else None

    def answer(self, question: Question, token: Token) -> None:
        """Answer an `ask` for which `defer` gave this handle."""
        self._process.port.send_at(question.sender, checked(token), self._process.clock.now, NORMAL, question.answer)

    def subscribe(self, *token_types: type[Token], of: Address | None = None) -> None:
        """From now on, get a copy of each token of exactly these types that any actor publishes, or only `of` does.

        The copies travel like any token. Raises ValueError for a built-in type that is never published.
        """
        director = self._process.director
        if of is not None and of not in director.actors and self._process not in director._unstarted:
            raise LookupError(f"there is no actor named {of!r}")
        for token_type in token_types:
            if not getattr(token_type, "is_published", False):
                known = ", ".join(sorted(each.__name__ for each in _published(Message)))
                raise ValueError(f"nobody publishes {token_type!r}; subscribe to one of {known}, or to your own token")
            director._subscribers.setdefault(token_type, {}).setdefault(of, {})[self.address] = None

    def subscribers(self, token_type: type[Token]) -> Sized:
        """Return a live collection that is empty while nobody subscribes to the type.

        A publisher can test it, and so avoid making tokens that nobody would get.
        """
        return self._process.director._subscribers.setdefault(token_type, {})

    def publish(self, token: Token) -> None:
        """Send a token to every other actor that subscribes to its type."""
        by_publisher = self._process.director._subscribers.get(type(token), {})
        for subscriber in by_publisher.get(None, {}) | by_publisher.get(self.address, {}):
            if subscriber != self.address:
                self._process.port.send_at(subscriber, checked(token), self._process.clock.now, NORMAL, None)

    def spawn(self, conversation: Coroutine[Any, Any, object]) -> None:
        """Start another coroutine as a conversation of this actor. The caller goes on as soon as that first waits."""
        self._process.spawn(conversation)

    async def sleep(self, delay: float | None = None, *, at: float | None = None, priority: int = NORMAL) -> None:
        """Pause this conversation. The actor handles other tokens meanwhile."""
        wait = Wait()
        wait.timer = Actor.set_timer(self, Wake(wait), delay=delay, at=at, priority=priority)
        await wait

    def hold(self, work: str) -> None:
        """Keep the run open until `release(work)`. The name appears in the error if that never comes."""
        self._process.port.hold(work)

    def release(self, work: str) -> None:
        """End a piece of work that this actor or another has opened with `hold`."""
        self._process.port.release(work)

    def record(self, table: str, row: tuple[Any, ...]) -> None:
        """Append a NamedTuple to one of the Director's `records`."""
        self._process.director._recording(table, type(row)).cells.extend(row)

    def recorder(self, table: str, row_type: type) -> Callable[[tuple[Any, ...]], None]:
        """Return a function that records one row, given as a plain tuple. It is quicker than `record` for many rows."""
        return self._process.director._recording(table, row_type).cells.extend

    def crash(self, *, heeding: tuple[type[Token], ...] | None = None) -> None:
        """Cancel this actor's timers and conversations. With `heeding`, it gets only such tokens until `revive`."""
        self._process.cancel_all()
        self._process.heed(heeding)

    def revive(self) -> None:
        """Hear all tokens again, after a `crash`."""
        self._process.heed(None)

    def retransmit(self) -> None:
        """Send the lost reliable tokens again. The actor that supplies the transport calls this when a route opens."""
        self._process.director._retransmit()

    def on_receive(self, message: Any) -> Any:
        """Handle a token that no `@handles` method takes. Unless overridden, this raises `SimulationError`."""
        raise SimulationError(f"{type(self).__name__} has no handler for {type(message).__name__}")


def port_of(actor: Actor) -> Port:
    """Return an actor's `Port`, through which built-in actors send tokens and read the clock without checks."""
    tools = "send", "send_acknowledged", "set_timer", "when_settled", "hold", "release"
    is_overridden = any(getattr(type(actor), name) is not getattr(Actor, name) for name in tools)
    return PortThroughActor(actor) if is_overridden else actor._process.port


@cache
def _tools(*toolkits: type) -> dict[str, Any]:
    """Return, by name, the public methods and properties that these classes offer their subclasses."""
    members = {name: member for toolkit in toolkits for name, member in vars(toolkit).items()}
    return {
        name: member
        for name, member in members.items()
        if not name.startswith(("_", "on_")) and isinstance(member, FunctionType | property | cached_property)
    }


def _published(base: type[Token]) -> Iterator[type[Token]]:
    """Yield the subclasses of a token type to which actors can subscribe."""
    for each in base.__subclasses__():
        yield from [each] if each.is_published else _published(each)
