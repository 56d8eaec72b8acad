"""All that a broker knows about the compute elements, in arrays with an entry for each."""

from collections.abc import Mapping
from math import inf

import numpy as np

from actors.failures.suspects import Suspects
from actors.platform.fitting import Column, Positions, cells_of
from actors.platform.grid import Platform
from actors.platform.memo import Memo
from actors.scheduling.availability import Availability
from actors.scheduling.queued.deliveries import Deliveries
from actors.scheduling.queued.forecast import Forecast, Ledger
from tokens import Job, Notice

_KINDS_OF_JOB = 16


class _ReadyTimes:
    """This has when each element could start one kind of job, and until when each of those answers holds."""

    def __init__(self, forecasts: list[Forecast], cores: int, shares: Mapping[int, int] | None) -> None:
        """Begin with no answers. `shares` has the share of each element's memory that such a job takes, if any."""
        self._forecasts, self._cores, self._shares = forecasts, cores, shares
        self.times, self._good_until = np.zeros(len(forecasts)), np.full(len(forecasts), inf)
        self._time_cells, self._expiry_cells = cells_of(self.times), cells_of(self._good_until)
        self._soonest_expiry = inf
        self.stale = set(range(len(forecasts)))
        """The positions of the elements of which the broker has learnt something since."""

    def renew(self, now: float) -> None:
        """Work out again the answers that are stale, or that no longer hold."""
        soonest_expiry, shares = self._soonest_expiry, self._shares
        if soonest_expiry < now:
            self.stale.update((self._good_until < now).nonzero()[0].tolist())
        for position in self.stale:
            share = 0 if shares is None else shares[position]
            self._time_cells[position], expiry = self._forecasts[position].ready_at(self._cores, share, now)
            self._expiry_cells[position] = expiry
            if expiry < soonest_expiry:
                soonest_expiry = expiry
        self.stale.clear()
        self._soonest_expiry = soonest_expiry if soonest_expiry >= now else self._good_until.min()


class Knowledge:
    """These are a broker's beliefs about the compute elements: their last statuses, and what it has sent them since."""

    def __init__(self, grid: Platform, suspects: Suspects, *, asks: bool = False) -> None:
        """Begin with idle elements. A broker that `asks` is sent no statuses, so silence tells it nothing."""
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
        self._ledger = Ledger(cells_of(self.load), cells_of(self.queued_since))
        period = inf if asks else grid.rules.information_period
        self.forecasts = [
            Forecast(position, element.cores, period, grid.rules.give_up, self._ledger)
            for position, element in enumerate(self.elements)
        ]
        self._limits_memory = any(group.memory for element in self.elements for group in element.groups)
        self._ready = Memo(self._unknown_times, _KINDS_OF_JOB)

    def forget_dispatch(self, job: str) -> None:
        """Stop counting a dispatch that was lost, if no status has included it."""
        if (forecast := self._ledger.unreported_at.get(job)) is not None:
            forecast.forget(job)

    def waits(self, job: Job, positions: Positions, now: float) -> Column:
        """Say how long a new job is expected to wait for its cores and its memory at each of these elements."""
        for each in self._ready.values():
            each.stale |= self._ledger.changed
        self._ledger.changed.clear()
        ready = self._ready[job.cores, job.memory if self._limits_memory else 0]
        ready.renew(now)
        if ready.times.item(ready.times.argmax()) <= now:
            return np.zeros(len(positions))
        return np.maximum(ready.times[positions] - now, 0.0)

    def _unknown_times(self, kind: tuple[int, int]) -> _ReadyTimes:
        """Return the ready times for a new kind of job, all of which have yet to be worked out."""
        cores, memory = kind
        of_twin = Memo[int, int](lambda twin: self.elements[twin].memory_share(cores, memory))
        shares = Memo[int, int](lambda position: of_twin[self.grid.fitting.twin[position]])
        return _ReadyTimes(self.forecasts, cores, shares if memory else None)
