"""Which of the elements that could run a job a scheduler believes to be up."""

from math import inf

import numpy as np

from actors.failures.suspects import Suspects
from actors.platform.fitting import NO_CANDIDATES, Candidates, Kind
from actors.platform.grid import Platform
from actors.platform.memo import Memo
from director import tolerance
from tokens import ComputeStatus, Job


class Availability:
    """This keeps what a scheduler has heard of failed workers and silent elements, and so narrows its choices."""

    def __init__(self, grid: Platform, suspects: Suspects) -> None:
        self.suspects = suspects
        self.workers_down: dict[int, frozenset[int]] = {}
        """The workers that are down, by the position of each element that has any."""
        self._fitting = grid.fitting
        limits = [element.max_walltime or inf for element in grid.fitting.elements]
        self._has_limits = any(limit < inf for limit in limits)
        self._limits = np.array([limit + tolerance(limit) for limit in limits])
        self._start_overheads = np.array([element.start_overhead for element in grid.fitting.elements])
        self._status_times = [0.0] * len(grid.compute)
        self._candidates = Memo(self._find_candidates, 2048)

    def learn(self, status: ComputeStatus) -> int | None:
        """Take in a status. Return the element's position, or None if a later status has come already."""
        position = self._fitting.position[status.element]
        if status.time < self._status_times[position]:
            return None
        self._status_times[position] = status.time
        self.suspects.hear(status.element, status.time)
        if status.workers_down or position in self.workers_down:
            if status.workers_down != self.workers_down.pop(position, None):
                self._candidates.clear()
            if status.workers_down:
                self.workers_down[position] = status.workers_down
        return position

    def candidates(self, job: Job) -> Candidates:
        """Return the elements that could run the job and seem to be up, in the first of its user's VOs that has any."""
        able = self._candidates[self._fitting.kind_of(job), tuple(self.suspects) if self.suspects else ()]
        return self._with_time_for(job, able) if self._has_limits and job.walltime is None else able

    def _with_time_for(self, job: Job, able: Candidates) -> Candidates:
        """Leave out the elements whose `max_walltime` is expected to kill the job, unless all of them would."""
        positions, speeds = able
        needed = self._start_overheads[positions] + self._fitting.expected_times(job, positions, speeds)
        has_time = needed <= self._limits[positions]
        return Candidates.of(positions, speeds * has_time) if 0 < np.count_nonzero(has_time) < len(has_time) else able

    def _find_candidates(self, key: tuple[Kind, tuple[str, ...]]) -> Candidates:
        """Find the elements for a kind of job, without the suspects and with the speeds that failed workers leave."""
        (kind, suspects), fitting = key, self._fitting
        left = {
            position: fitting.elements[position].speed_for(kind[0], kind[1], down)
            for position, down in self.workers_down.items()
        }
        left |= {fitting.position[each]: 0.0 for each in suspects if each in fitting.position}
        for positions, usual in fitting.by_vo[kind]:
            everywhere = np.zeros(len(fitting.elements))
            everywhere[positions] = usual
            everywhere.put(list(left), list(left.values()))
            speeds = everywhere[positions]
            if speeds.any():
                return Candidates.of(positions, speeds)
        return NO_CANDIDATES
