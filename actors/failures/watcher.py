"""The base of the actors that watch elements with the scenario's detector."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from math import inf, nextafter
from operator import attrgetter
from typing import Any, NamedTuple

from actors.failures.detectors import Detector
from actors.failures.quiet import (
    ANSWER,
    POLL,
    ROUND,
    RegisterWatcher,
    Rest,
    Touched,
    next_multiple,
    rounds_gone,
    unless_late,
)
from actors.platform.actor import GridActor
from actors.platform.grid import FAILURES
from actors.platform.memo import Memo
from actors.records import DetectionRow
from director import Priority, Timer, handles, not_after
from tokens import Address, Alive, Message, Poll, Suspicion, Unwatch

_GAPS_KEPT = 1000


class _PollPath(NamedTuple):
    """These are the latencies from a watcher to an element and back, while nothing is down."""

    there: float
    back: float
    rank: float
    """A fraction that is added to priorities, so that the order within an instant does not depend on the past."""
    is_short: bool
    """Whether every answer is in time, and is back before the next round."""


@dataclass(slots=True, eq=False, repr=False)
class _Watched:
    """This is a watcher's state for one element."""

    element: Address
    path: _PollPath
    number: int
    began: float
    next_round: float
    """The element is polled in no round before this time."""
    asked: float = -inf
    """When it was last asked for heartbeats."""
    heard: float = -1.0
    suspected_since: float | None = None
    last_beat: tuple[float, float] | None = None
    """When the last heartbeat was sent, and when it arrived."""
    gaps: deque[float] = field(default_factory=lambda: deque(maxlen=_GAPS_KEPT))
    deadline: Timer | None = None

    def __repr__(self) -> str:
        return self.element


class PollsDue(Message, frozen=True):
    """The round of polls for this time is due to leave."""

    time: float


class Silence(Message, frozen=True):
    """These elements should have been heard from since `since`."""

    elements: list[_Watched]
    since: float


class QuietAnswer(Message, frozen=True):
    """This stands for an answer or a heartbeat that left in quiet time, and so says only that the element was up."""

    element: Address
    time: float


class Watcher(GridActor):
    """A watcher learns of failures only by silence. Suspects are still polled, and any later token clears them.

    While no failure has touched an element its watch rests: the polls or heartbeats, whose outcome is certain, are not
    simulated. When the watch wakes, it takes up the state that simulating them would have left.
    """

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._watched: dict[Address, _Watched] = {}
        self._awake: dict[Address, _Watched] = {}
        """The watches that are not resting."""
        self._numbers = count()
        self._paths = Memo(self._find_path)
        self._touched_until: dict[Address, float] | None = None
        """Until when failures have touched each element. It is None until the injector has answered."""
        self._polling = False
        self._round = Silence([], -inf)

    def on_silence(self, news: Suspicion, is_new: bool) -> None:
        """React to a poll or a heartbeat that is missed. `is_new` says that the element was not yet suspected."""

    def on_cleared(self, news: Suspicion) -> None:
        """React to a sign of life from an element that was suspected."""

    def on_answer(self, alive: Alive) -> None:
        """React to an answer or a heartbeat, which lists the watcher's jobs at the element."""

    def on_life(self, element: Address, time: float) -> None:
        """React to a sign of life. This is called before `on_answer`, and for the last one of a quiet time."""

    def may_rest(self, element: Address, touched_until: float) -> bool:
        """Say whether `on_answer` has nothing more to learn from the failures that touched the element until then."""
        return True

    @cached_property
    def detector(self) -> Detector:
        assert self.grid.rules.detection is not None
        detector: Detector = self.grid.rules.detection.create(self.stream("detector"))
        return detector

    @cached_property
    def watch_period(self) -> float:
        """The seconds between this watcher's polls or heartbeats."""
        return self.detector.period

    def watch(self, element: Address, *, at_once: bool = False) -> None:
        """Begin to watch an element, if the scenario has a detector. `at_once` includes a round that is due now."""
        if element in self._watched or self.grid.rules.detection is None:
            return
        now, number = self.now, next(self._numbers)
        if not number:
            self.send(FAILURES, RegisterWatcher())
        first = next_multiple(self.watch_period, nextafter(now, 0.0) if at_once else now)
        watched = self._watched[element] = _Watched(element, self._paths[element], number, now, first)
        if not self.detector.polls:
            self._awake[element] = watched
            self._ask_for_heartbeats(watched, now)
        elif not self._is_certain(watched, now):
            self._awake[element] = watched
            self._keep_polling()

    def unwatch(self, element: Address) -> None:
        """Stop watching an element.

        A suspect stays watched, so that those who were told of it can hear of its return.
        """
        watched = self._watched.get(element)
        if watched is not None and watched.suspected_since is None:
            if element not in self._awake:  # what is under way may yet meet a new watch
                self._catch_up(watched, most_beats=1)
            del self._watched[element]
            self._awake.pop(element, None)
            if watched.deadline is not None:
                watched.deadline.cancel()
                self.send(element, Unwatch())

    def hear(self, element: Address, sent: float) -> None:
        """Note a sign of life that an element sent at that time, and clear any suspicion from before then."""
        watched = self._watched.get(element)
        if watched is not None and sent > watched.heard:
            watched.heard = sent
            if watched.suspected_since is not None and sent >= watched.suspected_since:
                watched.suspected_since = None
                self.record("detections", DetectionRow(self.now, self.address, element, "cleared", sent))
                if not self.detector.polls:
                    self._ask_for_heartbeats(watched, sent)
                self.on_cleared(Suspicion(element, False, sent))

    @handles(PollsDue)
    def on_polls_due(self, due: PollsDue) -> None:
        self._polling = False
        polled = [each for each in self._awake.values() if self.detector.polls or each.suspected_since is not None]
        for watched in polled:
            if watched.next_round <= due.time:
                self._join_round(watched, due.time)
        if polled:
            self._keep_polling()

    @handles(Alive)
    def on_alive(self, alive: Alive) -> None:
        """Take in an answer or a heartbeat, and let the watch rest if those that follow are certain."""
        element = alive.element
        if self._is_lost() or element not in self._watched:
            return
        watched, is_beat = self._watched[element], alive.asked is None
        self._note(watched, alive.time, alive.started if is_beat else None)
        self.on_answer(alive)
        asked = alive.time if alive.asked is None else alive.asked
        if self._awake.get(element) is watched and is_beat != self.detector.polls and self._is_certain(watched, asked):
            del self._awake[element]
            if watched.deadline is not None:
                watched.deadline.cancel()
                self.send(FAILURES, Rest(element, self.address, True))

    @handles(QuietAnswer)
    def on_quiet_answer(self, news: QuietAnswer) -> None:
        if watched := self._watched.get(news.element):
            self._note(watched, news.time, None if self.detector.polls else 0.0)

    @handles(Touched)
    def on_touched(self, news: Touched) -> None:
        """Wake the resting watches of the elements that a failure has touched."""
        self._touched_until = self._touched_until or {}
        self._touched_until.update(news.until)
        for element, _ in news.until:
            if element in self._watched and element not in self._awake:
                watched = self._awake[element] = self._watched[element]
                self._catch_up(watched, most_beats=_GAPS_KEPT + 1)
                self._keep_polling()

    @handles(Silence)
    def on_timeout(self, silence: Silence) -> None:
        """Suspect those of the elements that have not been heard from in time."""
        for watched in sorted(silence.elements, key=attrgetter("number")):
            element = watched.element
            if self._watched.get(element) is not watched:
                continue
            if watched.heard < silence.since:
                is_new, watched.suspected_since = watched.suspected_since is None, silence.since
                if is_new:
                    since = silence.since if self.detector.polls else max(watched.heard, watched.began)
                    self.record("detections", DetectionRow(self.now, self.address, element, "suspected", since))
                    self._keep_polling()
                self.on_silence(Suspicion(element, True, silence.since), is_new)
            elif element in self._awake and watched.deadline is not None and not watched.deadline.active:
                self._ask_for_heartbeats(watched, self.now)  # it is alive, but it may have forgotten us

    def _keep_polling(self) -> None:
        """Set the timer for the next round of polls, unless it is set."""
        if not self._polling:
            self._polling, time = True, (rounds_gone(self, self.watch_period) + 1) * self.watch_period
            self.set_timer(PollsDue(time), at=max(time, self.now), priority=ROUND)

    def _join_round(self, watched: _Watched, time: float) -> None:
        """Poll an element as of that time, and look for its answer at the timeout."""
        if self._round.since != time:
            self._round, due = Silence([], time), max(time + self.detector.settings.timeout, self.now)
            self.set_timer(self._round, at=due, priority=Priority.SILENCE + self._rank)
        self._round.elements.append(watched)
        watched.next_round = nextafter(time, inf)
        if not self.detector.polls:
            self._send_request(watched)
        elif not self._is_lost():
            self.send_as_of(time, watched.element, Poll(time, None, ANSWER + watched.path.rank), POLL)

    def _send_request(self, watched: _Watched) -> None:
        """Ask an element to send heartbeats."""
        watched.asked = self.now
        if not self._is_lost():  # it goes as an ordinary token, so as not to pass an Unwatch or be passed by one
            self.send(watched.element, Poll(self.now, self.watch_period, ANSWER + watched.path.rank))

    def _ask_for_heartbeats(self, watched: _Watched, last_sent: float) -> None:
        self._send_request(watched)
        self._await_heartbeat(watched, last_sent, self.now)

    def _note(self, watched: _Watched, sent: float, up_since: float | None) -> None:
        """Take in a sign of life. It is a heartbeat if `up_since`, the element's last start, is given."""
        if up_since is not None:
            arrived = unless_late(sent + watched.path.back, self.now)
            self._count_beat(watched, sent, arrived, up_since)
            self._await_heartbeat(watched, sent, arrived)
        self.hear(watched.element, sent)
        self.on_life(watched.element, sent)

    def _count_beat(self, watched: _Watched, sent: float, arrived: float, up_since: float) -> None:
        if watched.last_beat is not None and watched.last_beat[0] >= up_since:  # an outage is no usual gap
            watched.gaps.append(arrived - watched.last_beat[1])
        watched.last_beat = sent, arrived

    def _await_heartbeat(self, watched: _Watched, last_sent: float, arrived: float) -> None:
        """Set the deadline for an element's next heartbeat, in place of any earlier one."""
        if watched.deadline is not None:
            watched.deadline.cancel()
        expected = next_multiple(self.watch_period, last_sent)
        # Any other sign of life stands for the heartbeat before it.
        last = expected - self.watch_period + (arrived - last_sent)
        due = self.detector.deadline(watched.gaps, last, self.watch_period)
        # Until an element has been heard from, the request for its heartbeats may still be on its way.
        trip = watched.path.there + watched.path.back if watched.heard < 0 else 0.0
        due, priority = max(due, expected + trip, self.now), Priority.SILENCE + watched.path.rank
        watched.deadline = self.set_timer(Silence([watched], expected), at=due, priority=priority)

    def _is_certain(self, watched: _Watched, since: float) -> bool:
        """Say whether every poll or heartbeat from then on will be in time and tell nothing, until the next failure."""
        if self._touched_until is None or self.detector.settings.loss or not watched.path.is_short:
            return False
        until = self._touched_until.get(watched.element, -inf)
        return (
            since > max(until, watched.asked + watched.path.there)
            and watched.suspected_since is None
            and (self.detector.polls or self.detector.is_steady(watched.gaps, self.watch_period))
            and self.may_rest(watched.element, until)
        )

    def _catch_up(self, watched: _Watched, most_beats: int) -> None:
        """Give a resting watch the state that it would have by now, and simulate what would be under way."""
        period, (there, back, rank, _) = self.watch_period, watched.path
        last = rounds_gone(self, period)
        if watched.last_beat is None:
            if last * period < watched.next_round:
                return
            if not self.has_passed(last * period + there, POLL):
                self._join_round(watched, last * period)
                return
            sent = last * period + there
        else:
            self.send(FAILURES, Rest(watched.element, self.address, False))
            sent, played = last * period, round(watched.last_beat[0] / period)
            arrived = last if self.has_passed(sent + back, ANSWER + rank) else last - 1
            for number in range(max(played, arrived - most_beats) + 1, arrived + 1):
                self._count_beat(watched, number * period, number * period + back, 0.0)
            self.hear(watched.element, watched.last_beat[0])
            self._await_heartbeat(watched, *watched.last_beat)
        if self.has_passed(sent + back, ANSWER + rank):
            self.hear(watched.element, sent)
            self.on_life(watched.element, sent)
        else:
            self.set_timer(QuietAnswer(watched.element, sent), at=max(sent + back, self.now), priority=ANSWER + rank)

    def _is_lost(self) -> bool:
        """Draw whether a poll, an answer or a heartbeat is lost by chance."""
        return bool(self.detector.settings.loss and self.random.random() < self.detector.settings.loss)

    @cached_property
    def _rank(self) -> float:
        """A fraction that orders this watcher among the others within an instant."""
        count = len(self.grid.roles)
        return self.grid.role_numbers.get(self.address, count) / (count + 1)

    def _find_path(self, element: Address) -> _PollPath:
        grid = self.grid
        there, back = grid.latency(self.address, element), grid.latency(element, self.address)
        share = (grid.topology.numbers[element] + 1) / (len(grid.topology.inside) + 1) / (len(grid.roles) + 1)
        is_short = not_after(there + back, self.detector.settings.timeout) and there + back < 0.99 * self.watch_period
        return _PollPath(there, back, self._rank + share, is_short)
