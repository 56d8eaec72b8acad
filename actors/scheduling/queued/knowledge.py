"""All that a broker knows about the compute elements, in arrays with an entry for each."""

from collections.abc import Mapping
from math import inf

import numpy as np
from msgspec import Struct

from actors.failures.suspects import Suspects
from actors.platform.fitting import Column, cells_of
from actors.platform.grid import Platform
from actors.platform.memo import Memo
from actors.scheduling.availability import Availability
from actors.scheduling.queued.deliveries import Deliveries
from actors.scheduling.queued.forecast import Dispatched, Forecast
from tokens import Address, ComputeStatus, Job, Notice

_KINDS_OF_JOB = 16


class _ReadyTimes(Struct):
    """This has when each element could start one kind of job, and until when each of those answers holds."""

    times: Column
    good_until: Column
    shares: Mapping[int, int]
    """The share of an element's memory that such a job takes."""
    stale: set[int]
    """The positions of the elements of which the broker has learnt something since."""
    soonest_expiry: float = inf


class Knowledge:
    """These are a broker's beliefs about the compute elements: their last statuses, and what it has sent them since."""

    def __init__(self, grid: Platform, suspects: Suspects) -> None:
        self.grid = grid
        self.elements = grid.fitting.elements
        self.availability = Availability(grid, suspects)
        self.deliveries = Deliveries(grid, suspects)
        self.notices: dict[tuple[type[Notice], str], Notice] = {}
        self.load = np.zeros(len(self.elements))
        self.queued_since = np.full(len(self.elements), np.inf)
        """Since when each element has reported a queue without a break; infinite if it has none."""
        overheads = np.array([element.overhead for element in self.elements])
        self.overheads = overheads if overheads.any() else None
        self.fetches_on_cores = 1.0 - np.array(grid.staging_routes.prefetches, dtype=float)
        """This is 1 for each element whose jobs fetch their inputs only once they hold cores, and otherwise 0."""
        self._unreported_at: dict[str, Forecast] = {}
        self.forecasts = [
            Forecast(position, element.cores, grid.rules, self._unreported_at)
            for position, element in enumerate(self.elements)
        ]
        self._load, self._queued_since = cells_of(self.load), cells_of(self.queued_since)
        self._twin = grid.fitting.twin
        self._limits_memory = any(group.memory for element in self.elements for group in element.groups)
        self._ready = Memo(self._unknown_times, _KINDS_OF_JOB)

    def learn(self, status: ComputeStatus, broker: Address, now: float) -> None:
        """Take in an element's status, unless a later one has come already."""
        position = self.availability.learn(status)
        if position is None:
            return
        self.forecasts[position].update(status, broker, now)
        if not status.waiting_cores:
            self._queued_since[position] = inf
        elif self._queued_since[position] > status.time:
            self._queued_since[position] = status.time
        self._changed(position)

    def count_dispatch(self, job: str, position: int, dispatched: Dispatched) -> None:
        """Count a job that has just been sent to the element at that position."""
        self.forecasts[position].add(job, dispatched)
        self._changed(position)

    def forget_dispatch(self, job: str) -> None:
        """Stop counting a dispatch that was lost, if no status has included it."""
        if (forecast := self._unreported_at.get(job)) is not None:
            forecast.forget(job)
            self._changed(forecast.position)

    def ready_at(self, job: Job, now: float) -> Column:
        """Say when each element is expected to have the cores and the memory for a new job."""
        cores, memory = job.cores, job.memory if self._limits_memory else 0
        known = self._ready[cores, memory]
        if known.soonest_expiry < now:
            known.stale.update((known.good_until < now).nonzero()[0].tolist())
        soonest_expiry, times, expiries = known.soonest_expiry, cells_of(known.times), cells_of(known.good_until)
        for position in known.stale:
            share = known.shares[self._twin[position]] if memory else 0
            times[position], expiry = self.forecasts[position].ready_at(cores, share, now)
            expiries[position] = expiry
            soonest_expiry = expiry if expiry < soonest_expiry else soonest_expiry
        known.stale.clear()
        known.soonest_expiry = soonest_expiry if soonest_expiry >= now else known.good_until.min()
        return known.times

    def _unknown_times(self, kind: tuple[int, int]) -> _ReadyTimes:
        """Return the ready times for a new kind of job, all of which have yet to be worked out."""
        count, shares = len(self.elements), Memo[int, int](lambda twin: self.elements[twin].memory_share(*kind))
        return _ReadyTimes(np.zeros(count), np.full(count, inf), shares, set(range(count)))

    def _changed(self, position: int) -> None:
        """Mark an element's ready times as out of date, and work out its load again."""
        for known in self._ready.values():
            known.stale.add(position)
        forecast = self.forecasts[position]
        self._load[position] = forecast.demand / forecast.cores if forecast.cores else forecast.demand + 1
