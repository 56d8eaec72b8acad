"""What compute and storage elements have in common: they can fail, and they answer watchers while they are up."""

from typing import Any

from pydantic import Field

from actors.failures.quiet import ROUND, Rest, rounds_gone, unless_late
from actors.platform.actor import GridActor
from actors.plugin.settings import Peer
from director import Timer, handles
from tokens import Address, Alive, Condition, Message, Poll, Unwatch


class Beat(Message, frozen=True):
    """An element's next heartbeat to a watcher is due."""

    watcher: Address
    request: Poll
    time: float


class Element(GridActor):
    """An element can fail, and answers polls and sends heartbeats. While it is dead it sends and hears nothing."""

    class Settings(GridActor.Settings):
        nic: Peer = Field("nic", description="This network interface handles its transfers.")
        information: Peer = Field("information", description="It reports to this information service.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.dead = False
        self._started = 0.0
        self._registered: Poll | None = None
        self._beats: dict[Address, Timer] = {}
        self._requests: dict[Address, Poll] = {}
        """The poll by which each watcher asked for heartbeats."""

    def die(self) -> None:
        """Lose what was held in memory. This is called when the element goes down."""

    def follow(self, condition: Condition, restarted: bool) -> None:
        """React to a change of the element's physical state. If it has gone down, `die` has been called first."""

    def jobs_of(self, tracker: Address) -> tuple[str, ...]:
        """Return the names of the jobs that the element holds for that tracker."""
        return ()

    @handles(Condition)
    def on_condition(self, condition: Condition) -> None:
        """Crash the element or revive it, as its physical state demands."""
        was_dead, self.dead = self.dead, condition.dead
        if self.dead and not was_dead:
            self.die()
            self._beats.clear()
            self._requests.clear()
            self.crash(heeding=(Condition,))
        elif was_dead and not self.dead:
            self.revive()
            self._started = self.now
            if self._registered is not None:
                self._begin_beats(self.settings.information, self._registered)
        self.follow(condition, restarted=was_dead and not self.dead)

    @handles(Poll)
    def on_poll(self, poll: Poll) -> None:
        assert self.sender is not None
        if poll.repeat is not None and self.sender not in self._requests:
            self._begin_beats(self.sender, poll)
            if self.sender == self.settings.information:  # the one watcher that it still knows of after a restart
                self._registered = poll
        arrived = unless_late(poll.time + self.grid.latency(self.sender, self.address), self.now)
        self._say_alive(self.sender, arrived if poll.repeat is None else self.now, poll.time, poll.priority)

    @handles(Beat)
    def on_beat(self, beat: Beat) -> None:
        self._say_alive(beat.watcher, beat.time, None, beat.request.priority)
        self._begin_beats(beat.watcher, beat.request)

    @handles(Unwatch)
    def on_unwatch(self, _: Unwatch) -> None:
        if self.sender in self._requests:
            del self._requests[self.sender]
            self._beats.pop(self.sender).cancel()

    @handles(Rest)
    def on_rest(self, rest: Rest) -> None:
        """Stop simulating the heartbeats to a watcher, or take them up again."""
        if request := self._requests.get(rest.watcher):
            self._beats[rest.watcher].cancel()
            if not rest.is_resting:
                self._begin_beats(rest.watcher, request)

    def _say_alive(self, watcher: Address, time: float, asked: float | None, priority: float) -> None:
        self.send_as_of(time, watcher, Alive(self.address, time, asked, self.jobs_of(watcher), self._started), priority)

    def _begin_beats(self, watcher: Address, request: Poll) -> None:
        """Send the next heartbeat at the first multiple of the period whose turn is still to come."""
        assert request.repeat is not None
        time = (rounds_gone(self, request.repeat) + 1) * request.repeat
        self._requests[watcher] = request
        self._beats[watcher] = self.set_timer(Beat(watcher, request, time), at=max(time, self.now), priority=ROUND)
