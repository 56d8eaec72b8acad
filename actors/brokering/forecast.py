"""When a broker expects one element's cores to be free."""

from bisect import insort
from collections import deque
from typing import NamedTuple

from tokens import ComputeStatus


class _Dispatch(NamedTuple):
    time: float
    duration: float
    cores: int


class Forecast:
    """The element's last status, and the broker's own dispatches that it did not include yet.

    Jobs are played in order of arrival on the first cores to be free. Memory and backfilling are left out.
    """

    def __init__(self, cores: int) -> None:
        self.demand = 0
        """Cores held or waited for."""
        self._cores = cores
        self._status: ComputeStatus | None = None
        self._dispatched = 0
        self._unreported: deque[_Dispatch] = deque()
        self._free_at: list[tuple[float, int]] | None = None

    def update(self, status: ComputeStatus) -> None:
        while self._unreported and len(self._unreported) > self._dispatched - status.received:
            self._unreported.popleft()
        self._status = status
        self._free_at = None
        self.demand = self._cores - status.free_cores + status.waiting_cores
        self.demand += sum(dispatch.cores for dispatch in self._unreported)

    def add(self, time: float, duration: float, cores: int) -> None:
        dispatch = _Dispatch(time, duration, cores)
        self._dispatched += 1
        self._unreported.append(dispatch)
        self.demand += cores
        if self._free_at is not None:
            _book(self._free_at, dispatch)

    def ready_at(self, cores: int) -> float:
        """When a new job of that width could take its cores; 0 if at once."""
        if self.demand + cores <= self._cores and not (self._status and self._status.waiting_cores):
            return 0.0
        if self._free_at is None:
            self._free_at = self._play()
        for time, freed in self._free_at:
            cores -= freed
            if cores <= 0:
                return time
        return self._free_at[-1][0]

    def _play(self) -> list[tuple[float, int]]:
        status = self._status
        free_at = [(0.0, self._cores)]
        if status is not None:
            free_at = [(0.0, status.free_cores), *status.running]
            for duration, cores in status.next_up:
                _book(free_at, _Dispatch(status.time, duration, cores))
            if status.backlog:
                free_at = [(max(time, status.time) + status.backlog / self._cores, cores) for time, cores in free_at]
        for dispatch in self._unreported:
            _book(free_at, dispatch)
        return free_at


def _book(free_at: list[tuple[float, int]], job: _Dispatch) -> None:
    wanted, time = job.cores, 0.0
    while wanted > 0:
        time, freed = free_at.pop(0)
        wanted -= freed
    if wanted:
        free_at.insert(0, (time, -wanted))
    insort(free_at, (max(time, job.time) + job.duration, job.cores))
