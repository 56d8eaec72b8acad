"""All that a broker knows about the compute elements, in arrays with an entry for each."""

import numpy as np

from actors.failures.suspects import Suspects
from actors.platform.fitting import Column
from actors.platform.grid import Platform
from actors.platform.memo import Memo
from actors.scheduling.availability import Availability
from actors.scheduling.queued.deliveries import Deliveries
from actors.scheduling.queued.forecast import Dispatched, Forecast
from tokens import Address, ComputeStatus, Job, Notice

_KINDS_OF_JOB = 16


class Knowledge:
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
        self.prefetches = np.array(grid.staging_routes.prefetches, dtype=bool)
        self.forecasts = [
            Forecast(element.cores, grid.rules.information_period, grid.rules.give_up) for element in self.elements
        ]
        self._limits_memory = any(group.memory for element in self.elements for group in element.groups)
        self._unreported_at: dict[str, int] = {}
        self._ready = Memo(self._blank_columns, _KINDS_OF_JOB)

    def learn(self, status: ComputeStatus, broker: Address, now: float) -> None:
        if (position := self.availability.learn(status)) is not None:
            for job in self.forecasts[position].update(status, dict(status.received).get(broker, 0), now):
                del self._unreported_at[job]
            if not status.waiting_cores or self.queued_since[position] > status.time:
                self.queued_since[position] = status.time if status.waiting_cores else np.inf
            self._changed(position)

    def count_dispatch(self, job: str, position: int, dispatched: Dispatched) -> None:
        self.forecasts[position].add(job, dispatched)
        self._unreported_at[job] = position
        self._changed(position)

    def forget_dispatch(self, job: str) -> None:
        if (position := self._unreported_at.pop(job, None)) is not None:
            self.forecasts[position].forget(job)
            self._changed(position)

    def ready_at(self, job: Job, now: float) -> Column:
        """When each element is expected to have the cores and the memory for a new job."""
        cores, memory = job.cores, job.memory if self._limits_memory else 0
        ready, good_until = self._ready[cores, memory]
        for position in (good_until < now).nonzero()[0].tolist():
            share = self.elements[position].memory_share(cores, memory) if memory else 0
            ready[position], good_until[position] = self.forecasts[position].ready_at(cores, share, now)
        return ready

    def _blank_columns(self, _: tuple[int, int]) -> tuple[Column, Column]:
        return np.zeros(len(self.elements)), np.full(len(self.elements), -1.0)

    def _changed(self, position: int) -> None:
        for _, good_until in self._ready.values() if self._ready else ():
            good_until[position] = -1.0
        forecast = self.forecasts[position]
        self.load[position] = forecast.demand / forecast.cores if forecast.cores else forecast.demand + 1
