"""Which of the elements that could run a job a scheduler believes to be up."""

from actors.failures.suspects import Suspects
from actors.platform.fitting import NO_CANDIDATES, Candidates, Kind, kind_of
from actors.platform.grid import Platform
from actors.platform.memo import Memo
from director import not_after
from tokens import ComputeStatus, Job


class Availability:
    """This keeps what a scheduler has heard of failed workers and silent elements, and so narrows its choices."""

    def __init__(self, grid: Platform, suspects: Suspects) -> None:
        self.suspects = suspects
        self.workers_down: dict[int, frozenset[int]] = {}
        """The workers that are down, by the position of each element that has any."""
        self._fitting = grid.fitting
        self._has_limits = any(element.max_walltime for element in grid.compute.values())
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
        able = self._candidates[kind_of(job), tuple(self.suspects) if self.suspects else ()]
        return self._with_time_for(job, able) if self._has_limits and job.walltime is None else able

    def _with_time_for(self, job: Job, able: Candidates) -> Candidates:
        """Leave out the elements whose `max_walltime` is expected to kill the job, unless all of them would."""
        speeds = able.speeds.copy()
        for index, (position, speed) in enumerate(zip(able.positions.tolist(), speeds.tolist(), strict=True)):
            element = self._fitting.elements[position]
            if (limit := element.max_walltime) is not None:
                speeds[index] *= not_after(element.start_overhead + job.expected_time(element.site, speed), limit)
        return Candidates.of(able.positions, speeds) if speeds.any() else able

    def _find_candidates(self, key: tuple[Kind, tuple[str, ...]]) -> Candidates:
        """Find the elements for a kind of job, without the suspects and with the speeds that failed workers leave."""
        kind, suspects = key
        for positions, speeds in self._fitting.by_vo[kind]:
            speeds = speeds.copy()
            for index, position in enumerate(positions.tolist()) if suspects or self.workers_down else ():
                element = self._fitting.elements[position]
                if element.address in self.suspects:
                    speeds[index] = 0.0
                elif position in self.workers_down:
                    speeds[index] = element.speed_for(kind[0], kind[1], self.workers_down[position])
            if speeds.any():
                return Candidates.of(positions, speeds)
        return NO_CANDIDATES
