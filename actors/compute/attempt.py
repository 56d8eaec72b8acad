"""One job's stay on its cores."""

from math import inf

from actors.compute.pace import Alarm
from actors.compute.pool import Placement
from director import tolerance
from tokens import DataFile, InputReady, RunJob


class Attempt:
    """Works out when the job computes from when its inputs become present. `clock` is a reading of its element's pace.

    Each input brings its share of the work: its share of the bytes, or an equal one if all are empty.
    """

    def __init__(
        self, order: RunJob, placement: Placement, site: str, arrived: float, now: float, clock: float
    ) -> None:
        job = order.job
        self.order = order
        self.placement = placement
        self.arrived = arrived
        self.placed = now
        self.whole = job.whole_time(site, placement.speed)
        self.duration = job.true_time(site, placement.speed)
        self.estimate = self.duration if job.estimate is None else job.expected_time(site, placement.speed)
        self.expected_end = max(now, order.inputs_due) + self.estimate
        self.start: float | None = None
        self.inputs: list[InputReady] = []
        self.checkpoints = 0
        self.alarm: Alarm | None = None
        """For its next milestone; None while it has nothing to compute."""
        self.limit = inf
        """The end of its reservation, which rounding must not carry it past."""
        self._bytes = sum([file.size for file in job.inputs]) if job.inputs else 0
        self._total = self._bytes or len(job.inputs) or 1
        self._present = 0
        # Counting whole bytes in each unbroken stretch keeps an undelayed job's time exact.
        self._stretch_began = clock
        self._stretch = 0

    @property
    def has_all(self) -> bool:
        return self._present == self._total and len(self.inputs) == len(self.order.job.inputs)

    @property
    def checkpointed(self) -> float:
        """Seconds of work that its checkpoints have made safe."""
        return self.checkpoints * (self.order.job.checkpoints or (0.0,))[0] if self.checkpoints else 0.0

    @property
    def saved(self) -> float:
        """The share of the job that is safe."""
        before = self.order.job.saved
        return before + self.checkpointed / self.whole if self.checkpoints else before

    def work_on(self, file: DataFile | None, now: float, clock: float) -> None:
        """Compute this input's share, or with None the whole job, as soon as what came earlier is through."""
        weight = self._total if file is None else file.size if self._bytes else 1
        if clock > self._stretch_ends:
            self._stretch_began, self._stretch = clock, 0
        if self.start is None and weight:
            self.start = now
        self._stretch += weight
        self._present += weight
        absent = (self._total - self._present) / self._total
        began = now - (clock - self._stretch_began)
        self.expected_end = began + self.estimate * (self._stretch / self._total + absent)
        if not self.has_all:
            self.expected_end = max(self.expected_end, self.order.inputs_due + self.estimate * absent)

    def computed(self, clock: float) -> float:
        """Seconds of computing so far."""
        return self._before_stretch + min(clock, self._stretch_ends) - self._stretch_began

    def milestone(self) -> tuple[float, bool]:
        """When it next completes a checkpoint (True), or else runs out of work."""
        if self.order.job.checkpoints is not None:
            interval, cost = self.order.job.checkpoints
            ahead = (self.checkpoints + 1) * (interval + cost)
            due = self._stretch_began + ahead - self._before_stretch
            if ahead < self.duration * (1 - 1e-12) and due <= self._stretch_ends:
                return due, True
        end = self._stretch_ends
        # One tolerance for a start that waited for the rest of its instant, and one for rounding.
        return (self.limit if 0 < end - self.limit <= 2 * tolerance(end) else end), False

    @property
    def _before_stretch(self) -> float:
        return self.duration * ((self._present - self._stretch) / self._total)

    @property
    def _stretch_ends(self) -> float:
        return self._stretch_began + self.duration * (self._stretch / self._total)
