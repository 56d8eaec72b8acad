"""One job's stay on its cores."""

from actors.compute.pool import Placement
from tokens import Address, DataFile, RunJob


class Attempt:
    """Works out when the job computes from when its inputs become present.

    Each input brings its share of the work: its share of the bytes, or an equal one if all are empty.
    """

    __slots__ = (
        "_stretch_began",
        "_stretch_weight",
        "_total_weight",
        "_weight_present",
        "arrived",
        "duration",
        "estimate",
        "expected_end",
        "locks",
        "missing",
        "order",
        "placed",
        "placement",
        "start",
    )

    def __init__(self, order: RunJob, placement: Placement, site: str, arrived: float, now: float) -> None:
        job = order.job
        self.order = order
        self.placement = placement
        self.arrived = arrived
        self.placed = now
        self.duration = job.true_time(site, placement.speed)
        self.estimate = job.expected_time(site, placement.speed)
        self.expected_end = max(now, order.inputs_due) + self.estimate
        self.start: float | None = None
        self.missing = len(job.inputs)
        self.locks: dict[Address, None] = {}
        self._total_weight = sum(file.size for file in job.inputs)
        self._weight_present = 0
        self._stretch_began = now
        self._stretch_weight = 0

    def work_on(self, file: DataFile, now: float) -> float:
        """Compute this input's share as soon as the earlier ones are through. Returns when that will be done."""
        total = self._total_weight or len(self.order.job.inputs)
        weight = file.size if self._total_weight else 1
        # Counting whole bytes in each unbroken stretch keeps an undelayed job's time exact.
        if now > self._stretch_began + self.duration * (self._stretch_weight / total):
            self._stretch_began, self._stretch_weight = now, 0
        if self.start is None and weight:
            self.start = now
        self._stretch_weight += weight
        self._weight_present += weight
        absent = total - self._weight_present
        self.expected_end = self._stretch_began + self.estimate * ((self._stretch_weight + absent) / total)
        if self.missing:
            self.expected_end = max(self.expected_end, self.order.inputs_due + self.estimate * (absent / total))
        return self._stretch_began + self.duration * (self._stretch_weight / total)

    def work_on_all(self, now: float) -> float:
        """Compute the whole job from now. Returns when that will be done."""
        self.start = now
        self.expected_end = now + self.estimate
        return now + self.duration
