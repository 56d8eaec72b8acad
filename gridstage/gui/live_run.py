"""Performs a run on a thread of its own, so that the page stays responsive."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from textwrap import shorten
from time import monotonic
from typing import Any, Literal, NamedTuple

import pykka
from msgspec import Struct, structs

import topologies
from director import Director, SimulationError
from director.events import Event
from gridstage.gui.loads import Loads, loads_of
from gridstage.pages import run_page
from gridstage.running import Results
from topologies import Scenario

_TOKENS_IN_A_SLICE = 1000
_SECONDS_BETWEEN_LOADS = 0.2
_EVENTS_SHOWN = 50
_ITEMS_SHOWN = 5
_LONGEST_CONTENT = 200

State = Literal["running", "paused", "reporting", "done", "cancelled", "failed"]


class EventText(NamedTuple):
    """This is an event as text, which later events cannot change."""

    time: float
    sender: str
    receiver: str
    token: str
    content: str


@dataclass(frozen=True, eq=False)
class RunStatus:
    """A status is a snapshot of a run, which the page can read while the run goes on."""

    state: State
    now: float = 0.0
    delivered: int = 0
    jobs_ended: int = 0
    queued: int = 0
    queue: tuple[EventText, ...] = ()
    """While the run is paused, these are the first events in its queue."""
    stepped: tuple[EventText, ...] = ()
    """While the run is paused, these are the last events that were stepped through, latest first."""
    loads: Loads | None = None
    message: str = ""
    results: Results | None = None
    report: str = ""

    @property
    def is_over(self) -> bool:
        return self.state in ("done", "cancelled", "failed")


class LiveRun:
    """The page controls a run through this. Its orders return at once, and the run's thread replaces `status`."""

    def __init__(self, scenario: Scenario, *, paused: bool) -> None:
        self.scenario = scenario
        self.status = RunStatus("paused" if paused else "running")
        self.is_saved = False
        self._host = _Host.start(self)
        self._order(_Step(0) if paused else _Resume())

    def resume(self) -> None:
        self._order(_Resume())

    def pause(self) -> None:
        self._order(_Step(0))

    def step(self, tokens: int = 1) -> None:
        self._order(_Step(tokens))

    def cancel(self) -> None:
        self._host.stop(block=False)

    def _order(self, order: object) -> None:
        with suppress(pykka.ActorDeadError):  # the run ended while the button was being pressed
            self._host.tell(order)


class _Step(NamedTuple):
    """This orders the host to deliver that many tokens and then pause. With 0 it only pauses."""

    tokens: int


class _Resume:
    """This orders the host to run on to the end."""


class _Slice:
    """The host sends itself one of these for each batch of tokens, so that an order waits for one batch at most."""


class _Host(pykka.ThreadingActor):
    """This pykka actor owns the Director, and carries out the page's orders on its own thread."""

    use_daemon_thread = True  # a plug-in that never returns must not outlive Ctrl-C

    def __init__(self, run: LiveRun) -> None:
        super().__init__()
        self._run = run
        self._slice: _Slice | None = None
        self._next_look = 0.0
        self._stepped: deque[Event] = deque(maxlen=_EVENTS_SHOWN)

    @cached_property
    def _director(self) -> Director:
        return topologies.build(self._run.scenario)

    def on_receive(self, message: Any) -> None:
        """Carry out an order. A slice that was sent before a pause is ignored, and any exception fails the run."""
        if self._run.status.is_over:
            return
        try:
            if isinstance(message, _Step):
                self._step(message.tokens)
            elif message is self._slice or (isinstance(message, _Resume) and self._slice is None):
                self._run_slice()
        except Exception as error:
            self._end("failed", message=str(error) if isinstance(error, SimulationError) else repr(error))

    def on_stop(self) -> None:
        if not self._run.status.is_over:
            self._run.status = replace(self._run.status, state="cancelled")

    def _run_slice(self) -> None:
        self._director.trace = None
        self._stepped.clear()
        if self._director.step(_TOKENS_IN_A_SLICE):
            self._show("running")
            self._slice = _Slice()
            self.actor_ref.tell(self._slice)
        else:
            self._finish()

    def _step(self, tokens: int) -> None:
        self._slice = None
        self._director.trace = self._stepped.appendleft
        if self._director.step(tokens) or not tokens:
            queue = self._director.pending()
            self._show("paused", queued=len(queue), queue=_shown(queue[:_EVENTS_SHOWN]), stepped=_shown(self._stepped))
        else:
            self._finish()

    def _finish(self) -> None:
        self._show("reporting")
        results = Results.of(self._run.scenario, self._director)
        self._end("done", results=results, report=run_page(results))

    def _end(self, state: State, **outcome: Any) -> None:
        self._run.status = replace(self._run.status, state=state, **outcome)
        self.stop()

    def _show(self, state: State, **more: Any) -> None:
        """Publish a new status. Loads cost time to work out, so a running grid's are renewed only now and then."""
        director, loads = self._director, self._run.status.loads
        if state == "paused" or monotonic() > self._next_look:
            loads, self._next_look = loads_of(director, self._run.scenario.grid), monotonic() + _SECONDS_BETWEEN_LOADS
        ended = len(director.records.get("jobs", ()))
        self._run.status = RunStatus(state, director.now, director.delivered, ended, loads=loads, **more)


def _shown(events: Iterable[Event]) -> tuple[EventText, ...]:
    return tuple(
        EventText(time, sender or "", receiver, type(token).__name__, shorten(_content(token), _LONGEST_CONTENT))
        for time, sender, receiver, token in events
    )


def _content(value: Any) -> str:
    """Write a token's fields as text, leaving out those that have their defaults."""
    defaults = _defaults_of(value)
    if defaults is None:
        return repr(value)
    given = (name for name, default in defaults.items() if getattr(value, name) is not default)
    return ", ".join(f"{name}={_brief(getattr(value, name))}" for name in given)


def _defaults_of(value: Any) -> dict[str, Any] | None:
    """Return the default of each field of a struct or a dataclass, or None for any other value.

    Built-in tokens are structs, and those of plug-ins are dataclasses.
    """
    if isinstance(value, Struct):
        return {each.name: each.default for each in structs.fields(value)}
    return {each.name: each.default for each in fields(value)} if is_dataclass(value) else None


def _brief(value: Any) -> str:
    """Write a field's value briefly. A job or a file goes by its name, and a long list is cut."""
    if isinstance(name := getattr(value, "name", None), str):
        return name
    if isinstance(value, tuple | list):
        return f"[{', '.join([*map(_brief, value[:_ITEMS_SHOWN]), *['…'] * (len(value) > _ITEMS_SHOWN)])}]"
    return f"({_content(value)})" if _defaults_of(value) else f"{value:.9g}" if isinstance(value, float) else str(value)
