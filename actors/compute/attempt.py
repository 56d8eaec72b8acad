"""One job's time on its cores."""

from math import inf

from msgspec import Struct

from actors.compute.pace import Alarm
from actors.compute.pool import Placement
from director import Timer, tolerance
from tokens import RunJob, Supply


class Attempt(Struct, eq=False):
    """An attempt is one job's time on its cores. It works out when the job computes, from when its inputs come.

    Each input brings its share of the work. A stretch is a run of such shares that is computed without a pause, and
    counting whole bytes in it keeps the time of an undelayed job exact. Stretches and every `clock` argument are times
    on the element's pace, which is slower than simulated time if the element is time-shared and overloaded.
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
    """The weight of the work in the current stretch, out of `total`."""
    present: int = 0
    """The weight of the work whose inputs have come, out of `total`."""
    total: int = 1
    """The weight of all its work: its inputs' bytes, or their number if all are empty, or 1 if it is done in one go."""
    input_bytes: int = 0
    """The size of all its inputs, if they come in several lots."""
    start: float | None = None
    data_wait: float = 0.0
    supplies: tuple[Supply, ...] = ()
    has_all: bool = False
    """Whether all its inputs have come."""
    awaits_repair: bool = False
    """Whether an input is out of reach, so that it must give its cores back when it runs out of work."""
    share_read: float = 0.0
    """If the job streams and awaits a repair, this is the share of its current part that it has read."""
    checkpoints: int = 0
    checkpointed: float = 0.0
    """The seconds of work that its checkpoints have made safe."""
    alarm: Alarm | None = None
    """The alarm for its next milestone. It is None while the job has nothing to compute."""
    killed_at: float = inf
    timers: tuple[Timer, ...] = ()
    """The timers for the end of its starting overhead, and for its wall time."""

    def receive(self, supplies: tuple[Supply, ...], now: float, clock: float) -> None:
        """Take in inputs, whose share of the work is computed as soon as the earlier work is done."""
        inputs, is_first = self.order.job.inputs, not self.supplies
        self.supplies += supplies
        self.has_all = len(self.supplies) == len(inputs)
        weight = 1
        if not (is_first and self.has_all):
            if is_first:
                self.input_bytes = sum([file.size for file in inputs])
                self.total = self.input_bytes or len(inputs)
            weight = sum([supply.file.size for supply in supplies]) if self.input_bytes else len(supplies)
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
        """Count one more checkpoint, and the share of the job that it makes safe."""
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
        """Return the seconds of computing for which the job has had the data."""
        return self.duration * self.present / self.total

    def computed(self, clock: float) -> float:
        """Return the seconds that the job has computed so far."""
        return self._before_stretch + min(clock, self.stretch_ends) - self.stretch_began

    def milestone(self) -> tuple[float, bool]:
        """Return when the job next completes a checkpoint or runs out of work, and whether that is a checkpoint."""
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
        """The seconds of computing that came before the current stretch."""
        return self.duration * ((self.present - self.stretch) / self.total)
