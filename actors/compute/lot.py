"""A set of cores in the plan of a queue, and when such sets first have room."""

from dataclasses import dataclass, field
from math import inf

import numpy as np
from numpy.typing import NDArray

from actors.platform.timeline import Timeline
from tokens import Job

_MEMORY_STEPS = 32
"""Into how many steps an outlook divides memory. That has a bearing only on speed."""


@dataclass(eq=False)
class Lot:
    """A set of cores among which it does not matter which a job gets: one worker's, or all those of one speed."""

    speed: float
    worker: int | None
    cores: int = 0
    memory: int | None = None
    cores_taken: Timeline = field(default_factory=Timeline)
    memory_taken: Timeline = field(default_factory=Timeline)

    def room(self, job: Job, start: float, end: float) -> tuple[int, float]:
        """Return how many cores it has for the job from `start` until `end`, and the first start that may have more."""
        most, until = _peak(self.cores_taken, start, end)
        room, each = self.cores - round(most), job.memory // job.cores
        if each and self.memory is not None:
            most, freed = _peak(self.memory_taken, start, end)
            if (fitting := (self.memory - round(most)) // each) <= room:
                room, until = fitting, freed if fitting < room else max(freed, until)
        return (0 if job.worker_group is not None and room < job.cores else max(room, 0)), until


class Outlook:
    """This knows for each worker a time before which it has no room, so that a search need not look at most of them."""

    def __init__(self, lots: list[Lot]) -> None:
        self._columns = {lot: column for column, lot in enumerate(lots)}
        self._step = max([lot.memory or 0 for lot in lots], default=0) // _MEMORY_STEPS + 1
        self._times = np.zeros((_MEMORY_STEPS, len(lots)))
        """For each whole number of steps of memory, when each worker first has that much and a core free."""

    def update(self, lot: Lot, now: float) -> None:
        """Take note of a change in a lot's plan."""
        self._times[:, self._columns[lot]] = self._first_times(lot, now)

    def not_before(self, memory: int, now: float) -> NDArray[np.float64]:
        """Return for each worker a time, from `now` on, before which it has no core with that much memory."""
        times: NDArray[np.float64] = np.maximum(self._times[min(memory // self._step, _MEMORY_STEPS - 1)], now)
        return times

    def _first_times(self, lot: Lot, now: float) -> list[float]:
        times: list[float] = []
        start, _ = lot.cores_taken.first_gap(lot.cores - 1, now, 0.0)
        for begins, _, level in lot.memory_taken.steps(start):
            steps = ((lot.memory or 0) - round(level)) // self._step + 1
            if steps > len(times):
                times += [begins] * (steps - len(times))
        return times + [max(start, lot.memory_taken.idle_from)] * (_MEMORY_STEPS - len(times))


def _peak(timeline: Timeline, start: float, end: float) -> tuple[float, float]:
    """Return the most that is taken from `start` until `end`, and when that much is last freed."""
    most, until = 0.0, inf
    for begins, ends, level in timeline.steps(start):
        if begins >= end:
            break
        if level and level >= most:
            most, until = level, ends
    return most, until
