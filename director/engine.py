"""The Director: it owns the clock and delivers one token at a time."""

from __future__ import annotations

import reprlib
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from heapq import heappop
from math import inf
from types import MappingProxyType
from typing import Any, NoReturn, TypeAlias

from director.actor import Actor
from director.clock import NORMAL, not_after, turn_of
from director.columns import Scratch
from director.composite import Composite, flatten
from director.errors import SimulationError
from director.events import Event, EventQueue, Ticket, Timer
from director.port import FixedDelays
from director.process import Process
from director.pykka_runtime import SimulatedFuture
from director.recording import Recording
from tokens import Address, Token

Transport: TypeAlias = Callable[[Address, Address], float | None]
"""The delay of a token from one actor to another, or None if it is lost."""

_BATCH = 1000
"""The Director delivers this many tokens between two checks of the run's health and memory."""
_TOKENS_BETWEEN_WRITES = 50_000


class Director:
    """The Director runs actors on simulated time.

    A run ends when the last piece of work that actors `hold` is released and all posted tokens are delivered. If no
    actor ever holds work, it ends when only periodic timers are left.

    `patience` is how long work may stay open while nothing but periodic timers is due, and `instant_limit` how many
    tokens one instant may take. Past either, the run is taken to be stuck.

    Each token meets the transport as it is when the token leaves. `transport_varies` can say, for all or for each
    sender and receiver, that the answer never changes; the transport is then asked only once.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        transport: Transport | None = None,
        transport_varies: bool | Callable[[Address, Address], bool] = True,
        context: Any = None,
        patience: float = 30 * 86400.0,
        instant_limit: int = 1_000_000,
    ) -> None:
        self.seed = seed
        self.context = context
        self.delivered = 0
        """How many tokens have been delivered."""
        self.records: dict[str, Recording] = {}
        """The rows that actors have recorded, by table."""
        self.trace: Callable[[Event], object] | None = None
        """If set, called before each delivery."""
        self.trace_sending: Callable[[Event], object] | None = None
        """If set before the run, called as each token is sent, whether or not it will arrive."""
        self._transport = transport or (lambda *_: 0.0)
        self._varies = cache(
            transport_varies if callable(transport_varies) else lambda *_: transport_varies and transport is not None
        )
        self._common_delays: FixedDelays | None = {} if transport is None else None
        """Without a transport every delay is 0, so all actors share one table of them."""
        self._scratch = Scratch()
        self._put_away_at = _TOKENS_BETWEEN_WRITES
        self._parked: list[tuple[Address, Address, Token, float, Ticket]] = []
        """The reliable tokens that the transport has lost, which wait to be sent again."""
        self._patience = patience
        self._instant_limit = instant_limit
        self._queue = EventQueue()
        self._actors: dict[Address, Actor] = {}
        self._processes: dict[Address, Process] = {}
        self._unstarted: list[Process] = []
        self._active: Process | None = None
        self._subscribers: dict[type, dict[Address | None, dict[Address, None]]] = {}
        """The subscribers by type of token, and then by publisher. The key None stands for any publisher."""
        self._held: dict[str, None] = {}
        """The names of the pieces of work that keep the run open."""
        self._ever_held = False
        self._last_posted = 0.0
        self._idle = 0.0
        """The seconds for which only periodic timers have run, since work was last held or released."""
        self._last_turn = (-inf, 0.0)
        """The latest turn and priority of any delivered token whose priority was not NORMAL."""
        self._drained = -inf
        """Every token that was due by this time has been delivered."""
        self._standstill = 0
        """How many tokens have been delivered in whole batches since the clock last moved."""
        self._failure: SimulationError | None = None

    @property
    def now(self) -> float:
        """The simulated time, in seconds since the run began."""
        return self._queue.now

    @now.setter
    def now(self, time: float) -> None:
        self._queue.now = time

    @property
    def actors(self) -> Mapping[Address, Actor]:
        """A read-only mapping of every actor by its address, for inspection from outside the simulation."""
        return MappingProxyType(self._actors)

    def pending(self) -> list[Event]:
        """Return the tokens that are still to be delivered, in order of delivery."""
        return self._queue.events()

    def add(self, name: str, part: type[Actor] | Composite, /, **settings: Any) -> Address:
        """Create an actor, or all those of a composite. `on_start` runs before the next delivery."""
        for address, actor_type, arguments in flatten(name, part, settings):
            if address in self._processes:
                raise ValueError(f"there is already an actor named {address}")
            actor = actor_type.__new__(actor_type)
            process = Process(self, actor, address)  # first, so that a constructor can use the address and the context
            actor_type.__init__(actor, **arguments)
            self._actors[address], self._processes[address] = actor, process
            self._unstarted.append(process)
        return name

    def post(
        self, to: Address, token: Token, *, delay: float | None = None, at: float | None = None, priority: int = NORMAL
    ) -> None:
        """Put in a token from outside. It passes no transport, and the run lasts at least until it is due."""
        self._transmit(None, to, token, self._when(delay, at), priority, None)

    def run(self, until: float | None = None) -> None:
        """Run to the end or, if `until` is given, through every token due by then, leaving the clock there."""
        if until is None or until == inf:
            self._play(inf, sys.maxsize)
        else:
            until = self._when(None, until)
            self._play(until, sys.maxsize)
            self._queue.now = self._drained = until

    def step(self, tokens: int = 1) -> bool:
        """Deliver the next token, or that many. Return False if the run was over and there was none."""
        before = self.delivered
        self._play(inf, before + tokens)
        return self.delivered > before

    def stop(self) -> None:
        """Stop every actor, calling its `on_stop`. Until then a run that has ended can be posted to and run again."""
        self._start_actors()
        for process in self._processes.values():
            try:
                process.halt()
            except Exception as error:
                self._fail_in(process, "on_stop", error)

    def _play(self, until: float, last_count: int) -> None:
        """Deliver tokens until that time, or until `delivered` reaches `last_count`.

        Between batches it looks for an endless loop, stores records more compactly, and keeps the heap small.
        """
        if self._failure is not None:
            raise self._failure
        self._start_actors()
        while self.delivered < last_count:
            began, before = self.now, self.delivered
            goes_on = self._deliver(until, min(last_count - before, _BATCH), self.trace)
            self._standstill = self._standstill + self.delivered - before if self.now == began else 0
            if not goes_on:
                self._drained = self.now
                return
            if self._standstill > self._instant_limit:
                self._look_for_loop(until)
            if self.delivered > self._put_away_at:
                self._put_records_away()
            self._queue.thin_out()

    def _deliver(self, until: float, most: int, trace: Callable[[Event], object] | None) -> bool:
        """Take what comes next, move the clock to it, and call its receiver's handler: the main loop.

        Return True after `most` tokens, and False if the run has ended or come to `until` before that.
        """
        queue, count = self._queue, 0
        heap, at_once, settling, now = queue.heap, queue.at_once, queue.settling, queue.now
        try:
            while count < most:
                if at_once and not (heap and heap[0][0] <= now and heap[0][1] <= NORMAL):
                    process, token, sender, ticket = at_once.popleft()
                elif not (heap or queue.refill() or settling):
                    if self._held and until == inf:
                        self._fail(f"nothing is left to happen, yet still open: {_some(self._held)}")
                    return False
                elif settling and not (heap and heap[0] < settling[0]):
                    _, _, _, process, method = settling.popleft()
                    self._call(process, method)
                    continue
                else:
                    turn, priority, _, time, process, token, sender, ticket = heap[0]
                    if ticket is None or type(ticket) is not Timer or ticket.active:
                        if time > now:
                            if time > until or (not self._held and until == inf and self._is_over(time)):
                                return False
                            if queue.periodic and self._held and queue.only_periodic():
                                self._count_idle(time - now)
                            queue.now = now = time
                        if priority and (turn, priority) > self._last_turn:
                            self._last_turn = turn, priority
                    heappop(heap)
                if ticket is not None and type(ticket) is Timer:
                    if not ticket.active:
                        queue.cancelled -= 1
                        continue
                    if ticket.period is None:
                        ticket.active = False
                        del ticket._owned[ticket]
                    else:
                        queue.push(now + ticket.period, NORMAL, process, token, sender, ticket)
                    ticket = None
                if trace is not None and not process.stopped:
                    trace(Event(now, sender, process.address, token))
                self._active = process
                try:
                    if ticket is None and process.hears_all:
                        count += 1
                        process.actor.sender = sender
                        try:
                            handler = process.handlers[type(token)]
                        except KeyError:
                            handler = process.find_handler(type(token))
                        result = handler(token)
                        if result is not None:
                            process.conclude(result, sender, None)
                    elif not process.stopped:
                        count += 1
                        process.receive(token, sender, ticket)
                except Exception as error:
                    self._fail_in(process, _brief(token), error)
            return True
        finally:
            self.delivered, self._active = self.delivered + count, None

    def _call(self, process: Process, method: Callable[[], object]) -> None:
        """Call a method of an actor that is not a handler, and fail the run if it raises."""
        self._active = process
        try:
            method()
        except Exception as error:
            self._fail_in(process, method.__name__, error)
        finally:
            self._active = None

    def _put_records_away(self) -> None:
        self._put_away_at = self.delivered + _TOKENS_BETWEEN_WRITES
        for recording in self.records.values():
            recording.put_away()

    def _start_actors(self) -> None:
        starting, self._unstarted = self._unstarted, []
        for process in starting:
            self._call(process, process.on_start)

    def _is_over(self, next_time: float) -> bool:
        """Say whether a run in which no work is held ends before the next token's time."""
        return next_time > self._last_posted and (self._ever_held or self._queue.only_periodic())

    def _count_idle(self, seconds: float) -> None:
        """Count time in which only periodic timers run, and fail the run once that has outlasted its patience."""
        if self._idle > self._patience:
            self._fail(f"only periodic timers have run for {self._patience:g} s, yet still open: {_some(self._held)}")
        self._idle += seconds

    def _look_for_loop(self, until: float) -> None:
        """Deliver one more batch, and name its receivers if the clock still does not move."""
        looping: dict[str, None] = {}
        began = self.now

        def note(event: Event) -> None:
            looping[f"{event.receiver} ({type(event.token).__name__})"] = None
            if self.trace is not None:
                self.trace(event)

        if self._deliver(until, _BATCH, note) and self.now == began:
            self._fail(f"time stands still after {self._instant_limit:,} tokens, in a loop of {_some(looping)}")
        self._standstill = 0

    def _fail_in(self, process: Process, doing: str, error: Exception) -> NoReturn:
        """Stop an actor whose code has raised, call its `on_failure`, and fail the run."""
        try:
            process.halt(cleanly=False)
            process.actor.on_failure(type(error), error, error.__traceback__)
        finally:
            self._fail(f"{process.address} failed on {doing}: {type(error).__name__}: {error}", error)

    def _fail(self, message: str, cause: Exception | None = None) -> NoReturn:
        self._failure = SimulationError(f"at {self.now!r} s, {message}")
        raise self._failure from cause

    # The methods below serve Actor and Port.

    def _when(self, delay: float | None, at: float | None) -> float:
        """Turn a delay or a time into a due time. Raises ValueError if that is past, infinite, or given twice."""
        now = self._queue.now
        if at is None:
            if delay is None:
                return now
            at = now + delay
        elif delay is not None:
            raise ValueError("give delay= or at=, not both")
        if now <= at < inf:
            return float(at)
        if at < inf and not_after(now, at):
            return now
        raise ValueError(f"a token cannot be due at {at} s when the clock shows {now} s")

    def _has_passed(self, time: float, priority: float) -> bool:
        turn = turn_of(time, priority)
        return turn < self.now or (turn, priority) <= self._last_turn or time <= self._drained

    def _transmit(
        self, sender: Address | None, to: Address, token: Any, time: float, priority: float, ticket: Ticket
    ) -> bool:
        """Put a token on its way at `time`. Return False if the transport has lost it."""
        receiver = self._processes.get(to)
        if receiver is None:
            raise LookupError(f"there is no actor named {to!r}")
        if self.trace_sending is not None:
            self.trace_sending(Event(time, sender, to, token))
        if sender is None:
            self._last_posted = max(self._last_posted, time)
        else:
            delay = self._transport(sender, to)
            if delay is None:
                if getattr(token, "reliable", False):
                    self._parked.append((sender, to, token, priority, ticket))
                return False
            if not 0.0 <= delay < inf:
                raise ValueError(f"the transport gave a delay of {delay} s from {sender} to {to}")
            if self.trace_sending is None and to != sender and not self._varies(sender, to):
                self._processes[sender].port.fixed_delays[to] = receiver, delay
            time += delay
        self._queue.push(time, priority, receiver, token, sender, ticket)
        return True

    def _retransmit(self) -> None:
        parked, self._parked = self._parked, []
        for sender, to, token, priority, ticket in parked:
            self._transmit(sender, to, token, self.now, priority, ticket)

    def _tell(self, to: Address, message: Any, future: SimulatedFuture | None) -> None:
        """Queue a message that was sent through Pykka's `ActorRef`."""
        self._transmit(self._active.address if self._active else None, to, message, self.now, NORMAL, future)

    def _recording(self, table: str, row_type: type) -> Recording:
        """Return a table's recording, creating it at first use. Raises TypeError for a bad name or row type."""
        rows = self.records.get(table)
        if rows is None:
            if not getattr(row_type, "_fields", ()) or not (
                table.isidentifier() and table.isascii() and table.islower()
            ):
                raise TypeError("record takes a table name of lower-case letters and underscores, and a NamedTuple")
            rows = self.records[table] = Recording(row_type, self._scratch)
        elif row_type is not rows.row_type:
            raise TypeError(f"the table {table} holds rows of {rows.row_type.__name__}, not {row_type.__name__}")
        return rows


def _some(names: Iterable[str]) -> str:
    """List the first ten names for a message, and count the rest."""
    listed = list(names)
    return ", ".join(listed[:10]) + (f" and {len(listed) - 10:,} more" if len(listed) > 10 else "")


def _brief(token: Any) -> str:
    shortener = reprlib.Repr()
    shortener.maxother = 200
    return shortener.repr(token)
