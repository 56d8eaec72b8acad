"""When a broker expects one element's cores and memory to be free."""

from math import inf
from typing import Any

from msgspec import Struct

from actors.compute.claims import SortedClaims
from actors.platform.hardware import ALL_MEMORY
from actors.scheduling.queued.playback import Playback
from tokens import Address, ComputeStatus

# Behind an overdue job the forecast slips as time passes. It is redone when it may be out by this share.
_DRIFT = 0.02


class Dispatched(Struct, frozen=True, gc=False):
    """This is what a forecast needs to know of a job. `duration` is its expected time on its cores."""

    time: float
    duration: float
    cores: int
    memory: int
    earliest_end: float
    """When it would end if it waited for nothing but its inputs."""
    number: int


class Ledger(Struct):
    """A broker's forecasts write into one ledger, so that it can read the figures of all elements at once."""

    loads: Any
    queued_since: Any
    """These two are the cells of `Knowledge.load` and `Knowledge.queued_since`."""
    changed: set[int] = set()
    """The positions of the elements whose forecasts have changed since this was last cleared."""
    unreported_at: dict[str, "Forecast"] = {}
    """The jobs that no status includes yet, each with the forecast that counts it."""


class Forecast:
    """A forecast says when one element will have room for a job.

    It goes by the element's last status, and by the broker's own dispatches that the status did not include yet.
    Backfilling is left out.
    """

    def __init__(self, position: int, cores: int, period: float, give_up: float, ledger: Ledger) -> None:
        """Begin with an idle element. A change there reaches the broker within `period`, apart from the latency."""
        self.position = position
        self.cores = cores
        """The number of cores on the workers that are up and in service."""
        self.demand = 0
        """The number of cores that are held or waited for."""
        self._all_cores = cores
        self._memory, self._memory_wanted = ALL_MEMORY, 0
        self._status: ComputeStatus | None = None
        self._running = SortedClaims()
        """The running jobs of the last status that a playback has needed."""
        self._period = period
        self._give_up = give_up
        self._ledger = ledger
        self._latency = 0.0
        self._good_until = inf
        self._unreported: dict[str, Dispatched] = {}
        self._playback: Playback | None = None
        self._played_since = 0.0
        """The time from which the playback lets the queue move."""

    def update(self, status: ComputeStatus, broker: Address, now: float) -> None:
        """Start afresh from a status, and keep only those of the broker's dispatches that it does not include."""
        before, ledger, self._latency = self._status, self._ledger, now - status.time
        if not status.waiting_cores or before is None or not before.waiting_cores:
            ledger.queued_since[self.position] = status.time if status.waiting_cores else inf
        if status.cores != self.cores:
            self.cores, self._memory = status.cores, ALL_MEMORY * status.cores // self._all_cores
        demand, memory = status.cores - status.free_cores + status.waiting_cores, status.wanted_memory
        self._status, self._playback = status, None
        if self._unreported:
            received = dict(status.received).get(broker, 0)
            for job, own in self._unreported.copy().items():
                if own.number <= received or own.time < status.up_since:
                    del self._unreported[job], ledger.unreported_at[job]
                else:
                    demand, memory = demand + own.cores, memory + own.memory
        self._set_demand(demand, memory)

    def add(self, job: str, dispatched: Dispatched) -> None:
        """Count a job that the broker has just dispatched to the element."""
        self._unreported[job], self._ledger.unreported_at[job] = dispatched, self
        self._set_demand(self.demand + dispatched.cores, self._memory_wanted + dispatched.memory)
        if self._playback is not None:
            claim = dispatched.duration, dispatched.cores, dispatched.memory
            self._playback.take([claim], dispatched.time, dispatched.earliest_end)

    def forget(self, job: str) -> None:
        """Stop counting a job whose dispatch was lost, since no status will ever include it."""
        lost = self._unreported.pop(job)
        del self._ledger.unreported_at[job]
        self._set_demand(self.demand - lost.cores, self._memory_wanted - lost.memory)
        self._playback = None

    def ready_at(self, cores: int, memory: int, now: float) -> tuple[float, float]:
        """Return when a new job could take its cores, or 0 if at once, and until when that answer holds."""
        has_room = self.demand + cores <= self.cores and self._memory_wanted + memory <= self._memory
        if has_room and not (self._status and self._status.waiting_cores):
            return 0.0, inf
        if cores > self.cores:  # nobody can say when more workers will be put in service
            return now + self._give_up, inf
        return self._played(now).ready_at(cores, memory), self._good_until

    def busy_cores(self, now: float) -> tuple[tuple[float, int], ...]:
        """Return the cores that known jobs will keep from a new one, as pairs of an end time and a number."""
        playback = self._played(now)
        times = [(playback.time, playback.cores), *((time, cores) for time, cores, _ in playback.all_releases())]
        return tuple((time, cores) for time, cores in times if time > now and cores)

    def _set_demand(self, cores: int, memory: int) -> None:
        self.demand, self._memory_wanted = cores, memory
        self._ledger.loads[self.position] = cores / self.cores if self.cores else cores + 1
        self._ledger.changed.add(self.position)

    def _played(self, now: float) -> Playback:
        """Return the playback of all known jobs, and make it anew if it is out of date."""
        if self._playback is not None and now <= self._good_until:
            return self._playback
        status, since = self._status, 0.0
        if status is not None:
            # Once a push could have come, silence is news too: nothing has finished, so the queue has not moved.
            quiet_until = now - self._latency
            since = quiet_until if quiet_until > status.time + self._period else status.time
        if self._playback is None or since != self._played_since:
            self._playback, self._played_since = self._play(since), since
        self._good_until = inf
        if status is not None and status.waiting_cores and self._running.by_end:
            (first_end, _, _), _ = self._running.by_end[0]
            overdue = max(first_end, status.time + self._period) + self._latency
            self._good_until = max(overdue, now + _DRIFT * (self._playback.ready_at(1, 0) - now))
        return self._playback

    def _play(self, since: float) -> Playback:
        """Play all known jobs ahead, of which those that wait start no earlier than `since`."""
        status, playback = self._status, Playback(self.cores, self._memory, [])
        if status is not None:
            self._running.follow(status.running)
            playback = Playback(status.free_cores, self._memory - self._running.memory, self._running.by_end)
            playback.take(status.next_up, since)
            if status.backlog:
                playback.postpone(since, status.backlog)
        for each in self._unreported.values():
            playback.take([(each.duration, each.cores, each.memory)], max(each.time, since), each.earliest_end)
        return playback
