"""Watching elements, with the scenario's detector."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from math import floor
from typing import Any

from actors.failures.detectors import Detector
from actors.platform.actor import GridActor
from actors.records import DetectionRow
from director import LAST, LATE, Timer, handles
from tokens import Address, Alive, Message, Poll, Suspicion, Unwatch


def next_multiple(period: float, now: float) -> float:
    count = floor(now / period) + 1
    return count * period if count * period > now else (count + 1) * period


class PollsDue(Message, frozen=True):
    pass


@dataclass(slots=True, eq=False, repr=False)
class _Watched:
    element: Address
    began: float
    heard: float = -1.0
    suspected_since: float | None = None
    last_beat: tuple[float, float] | None = None
    """When it was sent and when it arrived."""
    gaps: deque[float] = field(default_factory=lambda: deque(maxlen=1000))
    deadline: Timer | None = None

    def __repr__(self) -> str:
        return self.element


class Silence(Message, frozen=True):
    """These elements should have been heard from since `since`."""

    elements: tuple[_Watched, ...]
    since: float


class Watcher(GridActor):
    """Learns of failures only by silence. Suspects are still polled, and any later token clears them."""

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._watched: dict[Address, _Watched] = {}
        self._polling = False

    def on_silence(self, news: Suspicion, is_new: bool) -> None:
        """Called at each poll or heartbeat that is missed."""

    def on_cleared(self, news: Suspicion) -> None:
        pass

    def on_answer(self, alive: Alive) -> None:
        pass

    @cached_property
    def detector(self) -> Detector:
        assert self.grid.rules.detection is not None
        detector: Detector = self.grid.rules.detection.create(self.stream("detector"))
        return detector

    @cached_property
    def watch_period(self) -> float:
        return self.detector.period

    def watch(self, element: Address) -> None:
        """Begin to watch an element, if the scenario has a detector."""
        if element not in self._watched and self.grid.rules.detection is not None:
            self._watched[element] = _Watched(element, self.now)
            if not self.detector.polls:
                self._poll(element)
                self._await_heartbeat(element, self.now)
            self.keep_polling(self.now)

    def unwatch(self, element: Address) -> None:
        """A suspect stays watched, so that those who were told of it can be told that it is back."""
        watched = self._watched.get(element)
        if watched is not None and watched.suspected_since is None:
            del self._watched[element]
            if watched.deadline is not None:
                watched.deadline.cancel()
                self.send(element, Unwatch())

    def hear(self, element: Address, sent: float) -> None:
        watched = self._watched.get(element)
        if watched is not None and sent > watched.heard:
            watched.heard = sent
            if watched.suspected_since is not None and sent >= watched.suspected_since:
                watched.suspected_since = None
                self.record("detections", DetectionRow(self.now, self.address, element, "cleared", sent))
                if not self.detector.polls:
                    self._poll(element)
                    self._await_heartbeat(element, sent)
                self.on_cleared(Suspicion(element, False, sent))

    @handles(PollsDue)
    def on_polls_due(self, _: PollsDue) -> None:
        self._polling = False
        polled = tuple(
            each for each in self._watched.values() if self.detector.polls or each.suspected_since is not None
        )
        for watched in polled:
            self._poll(watched.element)
        if polled:
            self.set_timer(Silence(polled, self.now), delay=self.detector.settings.timeout, priority=LAST)
        if self._watched:
            self.keep_polling(self.now)

    @handles(Alive)
    def on_alive(self, alive: Alive) -> None:
        if self._is_lost() or alive.element not in self._watched:
            return
        watched = self._watched[alive.element]
        if not self.detector.polls and alive.asked is None:
            if watched.last_beat is not None and watched.last_beat[0] >= alive.started:  # an outage is no usual gap
                watched.gaps.append(self.now - watched.last_beat[1])
            watched.last_beat = alive.time, self.now
            self._await_heartbeat(alive.element, alive.time)
        self.hear(alive.element, alive.time)
        self.on_answer(alive)

    @handles(Silence)
    def on_timeout(self, silence: Silence) -> None:
        for watched in silence.elements:
            element = watched.element
            if self._watched.get(element) is not watched:
                continue
            if watched.heard < silence.since:
                is_new, watched.suspected_since = watched.suspected_since is None, silence.since
                if is_new:
                    since = silence.since if self.detector.polls else max(watched.heard, watched.began)
                    self.record("detections", DetectionRow(self.now, self.address, element, "suspected", since))
                self.on_silence(Suspicion(element, True, silence.since), is_new)
            elif watched.deadline is not None and not watched.deadline.active:  # alive, but it may have forgotten us
                self._poll(element)
                self._await_heartbeat(element, self.now)

    def keep_polling(self, after: float) -> None:
        """See that the next polls go at the first multiple of the period after that time."""
        if not self._polling:
            self._polling = True
            self.set_timer(PollsDue(), at=next_multiple(self.watch_period, after), priority=LATE)

    def _poll(self, element: Address) -> None:
        if not self._is_lost():
            self.send(element, Poll(self.now, None if self.detector.polls else self.watch_period))

    def _await_heartbeat(self, element: Address, last_sent: float) -> None:
        watched = self._watched[element]
        if watched.deadline is not None:
            watched.deadline.cancel()
        expected = next_multiple(self.watch_period, last_sent)
        # Any other sign of life stands for the heartbeat before it.
        last = expected - self.watch_period + (self.now - last_sent)
        due = self.detector.deadline(watched.gaps, last, self.watch_period)
        # Until an element has been heard from, the request for its heartbeats may still be on its way.
        way = self.grid.round_trip(self.address, element) if watched.heard < 0 else 0.0
        due = max(due, expected + way, self.now)
        watched.deadline = self.set_timer(Silence((watched,), expected), at=due, priority=LAST)

    def _is_lost(self) -> bool:
        return bool(self.detector.settings.loss and self.random.random() < self.detector.settings.loss)
