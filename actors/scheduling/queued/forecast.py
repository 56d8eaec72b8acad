"""When a broker expects one element's cores to be free."""

from bisect import insort
from collections import deque
from math import inf
from typing import NamedTuple

from tokens import ComputeStatus

# Behind an overdue job the forecast slips as time passes. It is played again when it may be out by this share.
_DRIFT = 0.02


class _Dispatch(NamedTuple):
    time: float
    duration: float
    cores: int
    number: int = 0
    job: str = ""


class Forecast:
    """The element's last status, and the broker's own dispatches that it did not include yet.

    Jobs are played in order of arrival on the first cores to be free. Memory and backfilling are left out.
    """

    def __init__(self, cores: int, period: float) -> None:
        self.demand = 0
        """Cores held or waited for."""
        self.cores = cores
        self._status: ComputeStatus | None = None
        self._period = period
        self._latency = 0.0
        self._good_until = inf
        self._unreported: deque[_Dispatch] = deque()
        self._free_at: list[tuple[float, int]] | None = None

    def update(self, status: ComputeStatus, received: int, now: float) -> list[str]:
        """`received` is the last of the broker's dispatches that the status includes. Returns the jobs it settles."""
        self.cores, settled = status.cores, []
        while self._unreported and (
            self._unreported[0].number <= received or self._unreported[0].time < status.up_since
        ):
            settled.append(self._unreported.popleft().job)
        self._status, self._latency = status, now - status.time
        self._free_at = None
        self.demand = self.cores - status.free_cores + status.waiting_cores
        for dispatch in self._unreported:
            self.demand += dispatch.cores
        return settled

    def add(self, time: float, duration: float, cores: int, number: int, job: str) -> None:
        dispatch = _Dispatch(time, duration, cores, number, job)
        self._unreported.append(dispatch)
        self.demand += cores
        if self._free_at is not None:
            _book(self._free_at, dispatch)

    def forget(self, job: str) -> None:
        """Its dispatch was lost, so no status will ever include it."""
        for dispatch in [each for each in self._unreported if each.job == job]:
            self._unreported.remove(dispatch)
            self.demand -= dispatch.cores
            self._free_at = None

    def ready_at(self, cores: int, now: float) -> tuple[float, float]:
        """When a new job of that width could take its cores (0 if at once), and until when that answer holds."""
        if self.demand + cores <= self.cores and not (self._status and self._status.waiting_cores):
            return 0.0, inf
        if self._free_at is None or now > self._good_until:
            self._free_at = self._play(now)
        for time, freed in self._free_at:
            cores -= freed
            if cores <= 0:
                return time, self._good_until
        return self._free_at[-1][0], self._good_until

    def _play(self, now: float) -> list[tuple[float, int]]:
        status, since = self._status, 0.0
        free_at = [(0.0, self.cores)]
        if status is not None:
            # Once a push could have come, silence is news too: nothing has finished, so the queue has not moved.
            quiet_until = now - self._latency
            since = quiet_until if quiet_until > status.time + self._period else status.time
            free_at = [(0.0, status.free_cores), *status.running]
            for duration, cores in status.next_up:
                _book(free_at, _Dispatch(since, duration, cores))
            if status.backlog:
                free_at = [(max(time, since) + status.backlog / self.cores, cores) for time, cores in free_at]
        for dispatch in self._unreported:
            _book(free_at, dispatch._replace(time=since) if dispatch.time < since else dispatch)
        self._good_until = inf
        if status is not None and status.running and status.waiting_cores:
            overdue = max(status.running[0][0], status.time + self._period) + self._latency
            self._good_until = max(overdue, now + _DRIFT * (free_at[0][0] - now))
        return free_at


def _book(free_at: list[tuple[float, int]], job: _Dispatch) -> None:
    wanted, time = job.cores, 0.0
    while wanted > 0 and free_at:
        time, freed = free_at.pop(0)
        wanted -= freed
    if wanted < 0:
        free_at.insert(0, (time, -wanted))
    insort(free_at, (max(time, job.time) + job.duration, job.cores - max(wanted, 0)))
