"""How much work a time-shared element expects to have left."""

from heapq import heappop, heappush
from itertools import count


class ExpectedWork:
    """This sums the work that jobs have left by their estimates, in time that does not grow with their number.

    Times are readings of the element's pace. A job that is past its estimate counts for nothing.
    """

    def __init__(self) -> None:
        self._terms: dict[str, tuple[int, float, int]] = {}
        """Each job has a serial number, an amount and cores, and so `amount - cores * clock` core-seconds left."""
        self._ends: list[tuple[float, int, str]] = []
        self._numbers = count()
        self._amount, self._cores = 0.0, 0

    def set(self, job: str, cores: int, left: float, clock: float, *, is_computing: bool) -> None:
        """Note that a job has `left` seconds of work at the time `clock`, and whether that is now going down."""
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
        """Return the core-seconds that all jobs are expected to have left."""
        while self._ends and self._ends[0][0] <= clock:
            _, number, job = heappop(self._ends)
            if job in self._terms and self._terms[job][0] == number:
                self.remove(job)
        return max(self._amount - self._cores * clock, 0.0)
