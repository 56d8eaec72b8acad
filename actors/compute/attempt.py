"""One job's time on its cores."""

from math import inf

from msgspec import Struct

from actors.compute.pace import Alarm
from actors.compute.pool import Placement
from director import Timer, tolerance
from tokens import RunJob, Supply


class Attempt(Struct, eq=False):
    """Works out when the job computes from when its inputs become present. `clock` is a reading of its element's pace.

    Each input brings its share of the work. A stretch is a run of such shares that is computed without a pause, and
    counting whole bytes in it keeps the time of an undelayed job exact.
    """

    order: RunJob
    placement: Placement
    arrived: float
    placed: float
    duration: float
    estimate: float
    expected_end: float
    idle_since: float
    stretch_began: float
    stretch_ends: float
    saved: float
    """The share of the job that is safe."""
    stretch: int = 0
    present: int = 0
    total: int = 1
    """The weight of all its work: its inputs' bytes, or their number if all are empty, or 1 if it is done in one go."""
    start: float | None = None
    data_wait: float = 0.0
    supplies: tuple[Supply, ...] = ()
    has_all: bool = False
    awaits_repair: bool = False
    """Whether an input is out of reach, so that it must give its cores back when it runs out of work."""
    share_read: float = 0.0
    """For a job that streams and awaits a repair, how much of its current part it has read."""
    checkpoints: int = 0
    checkpointed: float = 0.0
    """Seconds of work that its checkpoints have made safe."""
    alarm: Alarm | None = None
    """For its next milestone; None while it has nothing to compute."""
    killed_at: float = inf
    timers: tuple[Timer, ...] = ()
    """For the end of its overhead, and for its wall time."""

    def receive(self, supplies: tuple[Supply, ...], now: float, clock: float) -> None:
        """Compute the share of these inputs as soon as what came earlier is through."""
        inputs, is_first = self.order.job.inputs, not self.supplies
        self.supplies += supplies
        self.has_all = len(self.supplies) == len(inputs)
        weight = 1
        if not (is_first and self.has_all):
            size = sum([file.size for file in inputs])
            self.total = size or len(inputs)
            weight = sum([supply.file.size for supply in supplies]) if size else len(supplies)
        if clock > self.stretch_ends:
            self.stretch_began, self.stretch = clock, 0
        if self.start is None and weight:
            self.start = now
        self.stretch += weight
        self.present += weight
        share, absent = self.stretch / self.total, (self.total - self.present) / self.total
        self.stretch_ends = self.stretch_began + self.duration * share
        self.expected_end = now - (clock - self.stretch_began) + self.estimate * (share + absent)
        if not self.has_all:
            self.expected_end = max(self.expected_end, self.order.inputs_due + self.estimate * absent)

    def take_checkpoint(self, site: str) -> None:
        job = self.order.job
        assert job.checkpoints is not None
        self.checkpoints += 1
        self.checkpointed = self.checkpoints * job.checkpoints[0]
        self.saved = job.saved + self.checkpointed / job.whole_time(site, self.placement.speed)

    def suspend(self, site: str) -> None:
        """Keep the work that is done, for when the job gets cores at this element again."""
        job, seconds = self.order.job, self.computed_on_data()
        interval, cost = job.checkpoints or (inf, 0.0)
        work = min(seconds - self.checkpoints * cost, self.checkpointed + interval)
        if work > self.checkpointed:
            self.checkpointed = work
            self.saved = min(job.saved + work / job.whole_time(site, self.placement.speed), 1.0)

    def computed_on_data(self) -> float:
        """Seconds of computing for which it has had the data."""
        return self.duration * self.present / self.total

    def computed(self, clock: float) -> float:
        """Seconds of computing so far."""
        return self._before_stretch + min(clock, self.stretch_ends) - self.stretch_began

    def milestone(self) -> tuple[float, bool]:
        """When it next completes a checkpoint (True), or else runs out of work."""
        order, end = self.order, self.stretch_ends
        if order.job.checkpoints is not None:
            ahead = (self.checkpoints + 1) * sum(order.job.checkpoints)
            due = self.stretch_began + ahead - self._before_stretch
            if ahead < self.duration * (1 - 1e-12) and due <= end:
                return due, True
        # Rounding must not carry it past its reservation. One tolerance is for a start that waited for its instant.
        limit = inf if order.slot is None else order.slot.end
        return (limit if limit < end <= limit + 2 * tolerance(end) else end), False

    @property
    def _before_stretch(self) -> float:
        return self.duration * ((self.present - self.stretch) / self.total)
