"""A broker's playing ahead of one element's queue."""

from bisect import insort
from collections.abc import Iterable, Sequence
from math import inf
from operator import itemgetter

from actors.compute.claims import CORES_OF, MEMORY_OF
from tokens import Claim

_FIRST_READ = 48
"""A playback reads at least this many running jobs at a time. That has a bearing only on speed."""
_CLAIM_OF = itemgetter(0)


class Playback:
    """This plays a queue ahead. Jobs take cores and memory in order of arrival, each as soon as enough is free.

    Only the first running jobs to end can make room for the few that are played, so the others are not even read.
    """

    def __init__(self, cores: int, memory: int, running: Sequence[tuple[Claim, str]]) -> None:
        """Begin with these free cores and this free memory. `running` is in order of the jobs' ends."""
        self.time = 0.0
        """When the last job so far takes its cores; no later job takes any before."""
        self.cores = cores
        self.memory = memory
        self._releases: list[Claim] = []
        """The times at which cores and memory will be freed, earliest first, but for the unread running jobs."""
        self._running, self._read, self._has_unread = running, 0, bool(running)
        self._spare_cores, self._spare_memory = cores, memory
        """What was free or is freed by the running jobs that have been read, less all that has been taken since."""
        self._delay: tuple[float, float] | None = None

    def take(self, jobs: Iterable[Claim], since: float, earliest_end: float = 0.0) -> None:
        """Start jobs that wait from that time on, each as soon as it fits, and note when they give their cores back."""
        time, free_cores, free_memory, releases = self.time, self.cores, self.memory, self._releases
        for duration, cores, memory in jobs:
            if self._has_unread:
                self._read_enough_for(cores, memory)
                self._spare_cores -= cores
                self._spare_memory -= memory
            while (free_cores < cores or free_memory < memory) and releases:
                time, more_cores, more_memory = releases.pop(0)
                free_cores, free_memory = free_cores + more_cores, free_memory + more_memory
            if cores > free_cores:
                cores = free_cores
            free_cores, free_memory = free_cores - cores, free_memory - memory
            end = (time if time > since else since) + duration
            insort(releases, (end if end > earliest_end else earliest_end, cores, memory))
        self.time, self.cores, self.memory = time, free_cores, free_memory

    def postpone(self, since: float, seconds: float) -> None:
        """Put off everything by some seconds of backlog, counted from `since` at the earliest. Do so only once."""
        assert self._delay is None
        self.time, self._delay = max(self.time, since) + seconds, (since, seconds)
        self._releases = self._postponed(self._releases)

    def ready_at(self, cores: int, memory: int) -> float:
        """Return when one more job of this size could start."""
        if self._has_unread:
            self._read_enough_for(cores, memory)
        time, cores, memory = self.time, cores - self.cores, memory - self.memory
        for release in self._releases:
            if cores <= 0 and memory <= 0:
                break
            time, cores, memory = release[0], cores - release[1], memory - release[2]
        return time

    def all_releases(self) -> list[Claim]:
        """Return the times at which cores and memory will be freed, earliest first."""
        self._read_enough_for(inf, inf)
        return self._releases

    def _read_enough_for(self, cores: float, memory: float) -> None:
        """Read running jobs until they alone make room for this job and all before it, so that no later one matters."""
        while (self._spare_cores < cores or self._spare_memory < memory) and self._has_unread:
            claims = list(map(_CLAIM_OF, self._running[self._read : 2 * self._read + _FIRST_READ]))
            self._read += len(claims)
            self._has_unread = self._read < len(self._running)
            self._spare_cores += sum(map(CORES_OF, claims))
            self._spare_memory += sum(map(MEMORY_OF, claims))
            self._releases += self._postponed(claims)
            self._releases.sort()

    def _postponed(self, releases: list[Claim]) -> list[Claim]:
        if self._delay is None:
            return releases
        since, seconds = self._delay
        return [((time if time > since else since) + seconds, cores, memory) for time, cores, memory in releases]
