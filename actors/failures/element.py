"""What compute and storage elements have in common: they can die, and say that they have not."""

from typing import Any

from actors.failures.watcher import next_multiple
from actors.platform.actor import GridActor
from actors.plugin.settings import Peer
from director import LATE, Timer, handles
from tokens import Address, Alive, Condition, Message, Poll, Unwatch


class Beat(Message, frozen=True):
    watcher: Address
    period: float


class Element(GridActor):
    """While it is dead it sends nothing and hears nothing."""

    class Settings(GridActor.Settings):
        nic: Peer = "nic"
        information: Peer = "information"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.dead = False
        self._started = 0.0
        self._registered: Beat | None = None
        self._beats: dict[Address, Timer] = {}

    def die(self) -> None:
        """Lose what was held in memory."""

    def follow(self, condition: Condition, restarted: bool) -> None:
        """Called at every change of its physical state, after `die` if that is one."""

    def jobs_of(self, tracker: Address) -> tuple[str, ...]:
        return ()

    @handles(Condition)
    def on_condition(self, condition: Condition) -> None:
        was_dead, self.dead = self.dead, condition.dead
        if self.dead and not was_dead:
            self.die()
            self._beats.clear()
            self.crash(heeding=(Condition,))
        elif was_dead and not self.dead:
            self.revive()
            self._started = self.now
            if self._registered is not None:
                self._beat_later(self._registered)
        self.follow(condition, restarted=was_dead and not self.dead)

    @handles(Poll)
    def on_poll(self, poll: Poll) -> Alive:
        assert self.sender is not None
        if poll.repeat is not None and self.sender not in self._beats:
            self._beat_later(beat := Beat(self.sender, poll.repeat))
            if self.sender == self.settings.information:  # the one watcher that it still knows of after a restart
                self._registered = beat
        return Alive(self.address, self.now, poll.time, self.jobs_of(self.sender), self._started)

    @handles(Beat)
    def on_beat(self, beat: Beat) -> None:
        self.send(beat.watcher, Alive(self.address, self.now, None, self.jobs_of(beat.watcher), self._started))
        self._beat_later(beat)

    @handles(Unwatch)
    def on_unwatch(self, _: Unwatch) -> None:
        if self.sender in self._beats:
            self._beats.pop(self.sender).cancel()

    def _beat_later(self, beat: Beat) -> None:
        self._beats[beat.watcher] = self.set_timer(beat, at=next_multiple(beat.period, self.now), priority=LATE)
