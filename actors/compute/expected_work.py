"""How much work a time-shared element expects to have left."""

from heapq import heappop, heappush
from itertools import count


class ExpectedWork:
    """The sum over its jobs, by their estimates, kept up to date in time that does not grow with their number.

    Times are readings of the element's pace. A job that is past its estimate counts for nothing.
    """

    def __init__(self) -> None:
        self._terms: dict[str, tuple[int, float, int]] = {}
        """For each job: a serial number, and its core-seconds left as `amount - cores * clock`."""
        self._ends: list[tuple[float, int, str]] = []
        self._numbers = count()
        self._amount, self._cores = 0.0, 0

    def set(self, job: str, cores: int, left: float, clock: float, *, is_computing: bool) -> None:
        self.remove(job)
        if left > 0:
            number, amount = next(self._numbers), cores * (left + clock * is_computing)
            self._terms[job] = number, amount, cores * is_computing
            self._amount, self._cores = self._amount + amount, self._cores + cores * is_computing
            if is_computing:
                heappush(self._ends, (clock + left, number, job))

    def remove(self, job: str) -> None:
        _, amount, cores = self._terms.pop(job, (0, 0.0, 0))
        # With no job left the sum starts afresh, so that rounding does not build up.
        self._amount, self._cores = self._amount - amount if self._terms else 0.0, self._cores - cores

    def total(self, clock: float) -> float:
        while self._ends and self._ends[0][0] <= clock:
            _, number, job = heappop(self._ends)
            if job in self._terms and self._terms[job][0] == number:
                self.remove(job)
        return max(self._amount - self._cores * clock, 0.0)
