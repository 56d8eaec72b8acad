"""A compute element's queue."""

from collections import OrderedDict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tokens import Job, RunJob

# A status details this many waiting jobs and sums the rest, so its cost does not grow with the queue.
_DETAILED = 32


class Waiting(NamedTuple):
    order: RunJob
    arrived: float
    estimate: float


class WaitingLine:
    """Jobs in order of arrival, with running totals."""

    def __init__(self) -> None:
        self.cores = 0
        self._work = 0.0
        self._entries: OrderedDict[str, Waiting] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._entries)

    def get(self, job: str) -> Waiting | None:
        return self._entries.get(job)

    def jobs(self) -> Iterator[Job]:
        return (entry.order.job for entry in self._entries.values())

    def add(self, entry: Waiting) -> None:
        job = entry.order.job
        self._entries[job.name] = entry
        self.cores += job.cores
        self._work += job.cores * entry.estimate

    def remove(self, job: Job) -> Waiting:
        entry = self._entries.pop(job.name)
        self.cores -= job.cores
        self._work = self._work - job.cores * entry.estimate if self._entries else 0.0
        return entry

    def outline(self) -> tuple[tuple[tuple[float, int], ...], float]:
        """The estimate and cores of the jobs at the front, and the core-seconds of those behind."""
        if not self._entries:
            return (), 0.0
        front = tuple((entry.estimate, entry.order.job.cores) for entry in islice(self._entries.values(), _DETAILED))
        if len(front) == len(self._entries):
            return front, 0.0
        return front, max(0.0, self._work - sum(time * cores for time, cores in front))
