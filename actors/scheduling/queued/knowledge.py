"""All that a broker knows about the compute elements, in arrays with an entry for each."""

from math import inf

import numpy as np

from actors.failures.suspects import Suspects
from actors.platform.fitting import Column, Positions, cells_of
from actors.platform.grid import Platform
from actors.platform.memo import Memo
from actors.scheduling.availability import Availability
from actors.scheduling.queued.deliveries import Deliveries
from actors.scheduling.queued.forecast import Forecast, Ledger
from actors.scheduling.queued.ready_times import ReadyTimes
from tokens import Job, Notice

_KINDS = 64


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
        self._ready = Memo[tuple[int, int], ReadyTimes](lambda _: ReadyTimes(self.forecasts, grid.fitting), _KINDS)
        """The ready times of jobs with the same cores, and the same memory to within a factor of two."""

    def forget_dispatch(self, job: str) -> None:
        """Stop counting a dispatch that was lost, if no status has included it."""
        if (forecast := self._ledger.unreported_at.get(job)) is not None:
            forecast.forget(job)

    def waits(self, job: Job, positions: Positions, now: float) -> Column:
        """Say how long a new job is expected to wait for its cores and its memory at each of these elements."""
        for each in self._ready.values():
            each.stale |= self._ledger.changed
        self._ledger.changed.clear()
        memory = job.memory if self._limits_memory else 0
        times = self._ready[job.cores, memory.bit_length()].for_job(job.cores, memory, now)
        if times.item(times.argmax()) <= now:
            return np.zeros(len(positions))
        return np.maximum(times[positions] - now, 0.0)
