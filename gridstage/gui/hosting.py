"""A run on a thread of its own, so that the page stays responsive."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import TracebackType
from typing import Any, Literal, NamedTuple

import pykka

import topologies
from director import SimulationError
from director.events import Event
from gridstage.pages import run_page
from gridstage.results import Results
from topologies import Scenario

_TOKENS_IN_A_SLICE = 1000
_EVENTS_SHOWN = 50
_LONGEST_CONTENT = 400

State = Literal["running", "paused", "reporting", "done", "cancelled", "failed"]


class Shown(NamedTuple):
    """An event as text, which later events cannot change."""

    time: float
    sender: str
    receiver: str
    token: str
    content: str


@dataclass(frozen=True, eq=False)
class Status:
    state: State
    now: float = 0.0
    delivered: int = 0
    jobs_ended: int = 0
    queued: int = 0
    queue: tuple[Shown, ...] = ()
    """While paused, the first of those queued."""
    stepped: tuple[Shown, ...] = ()
    """While paused, the last of those stepped through, latest first."""
    message: str = ""
    results: Results | None = None
    report: str = ""

    @property
    def is_over(self) -> bool:
        return self.state in ("done", "cancelled", "failed")


class Run:
    """The page's side: it gives orders, and reads the latest `status`."""

    def __init__(self, scenario: Scenario, *, paused: bool) -> None:
        self.scenario = scenario
        self.status = Status("paused" if paused else "running")
        self._host = _Host.start(scenario, lambda status: setattr(self, "status", status))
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
        try:
            self._host.tell(order)
        except pykka.ActorDeadError:  # the run ended while the button was being pressed
            return


class _Step(NamedTuple):
    tokens: int


class _Resume:
    pass


class _Slice:
    """The host sends itself one after another, so that an order never waits for more than one."""


class _Host(pykka.ThreadingActor):
    use_daemon_thread = True  # a plug-in that never returns must not outlive Ctrl-C

    def __init__(self, scenario: Scenario, publish: Callable[[Status], None]) -> None:
        super().__init__()
        self._scenario = scenario
        self._publish = publish
        self._slice: _Slice | None = None
        self._stepped: deque[Event] = deque(maxlen=_EVENTS_SHOWN)
        self._is_over = False

    def on_start(self) -> None:
        self._director = topologies.build(self._scenario)

    def on_receive(self, message: Any) -> None:
        if self._is_over:
            return
        try:
            if isinstance(message, _Step):
                self._step(message.tokens)
            elif message is self._slice or (isinstance(message, _Resume) and self._slice is None):
                self._run_slice()
        except SimulationError as error:
            self._end("failed", message=str(error))

    def on_stop(self) -> None:
        if not self._is_over:
            self._show("cancelled")

    def on_failure(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._publish(Status("failed", message=str(error) if kind is SimulationError else repr(error)))

    def _run_slice(self) -> None:
        self._director.trace = None
        self._stepped.clear()
        if not self._director.step(_TOKENS_IN_A_SLICE):
            return self._finish()
        self._show("running")
        self._slice = _Slice()
        return self.actor_ref.tell(self._slice)

    def _step(self, tokens: int) -> None:
        self._slice = None
        self._director.trace = self._stepped.appendleft
        if not self._director.step(tokens) and tokens:
            return self._finish()
        queue = self._director.pending()
        return self._show(
            "paused", queued=len(queue), queue=_shown(queue[:_EVENTS_SHOWN]), stepped=_shown(self._stepped)
        )

    def _finish(self) -> None:
        self._show("reporting")
        results = Results.of(self._scenario, self._director)
        self._end("done", results=results, report=run_page(results))

    def _end(self, state: State, **outcome: Any) -> None:
        self._is_over = True
        self._show(state, **outcome)
        self.stop()

    def _show(self, state: State, **more: Any) -> None:
        director = self._director
        self._publish(Status(state, director.now, director.delivered, len(director.records.get("jobs", ())), **more))


def _shown(events: Iterable[Event]) -> tuple[Shown, ...]:
    def show(event: Event) -> Shown:
        name = type(event.token).__name__
        content = repr(event.token).removeprefix(f"{name}(").removesuffix(")")
        content = content if len(content) <= _LONGEST_CONTENT else f"{content[:_LONGEST_CONTENT]}…"
        return Shown(event.time, event.sender or "", event.receiver, name, content)

    return tuple(map(show, events))
