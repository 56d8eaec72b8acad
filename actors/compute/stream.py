"""The time on its cores of a job that reads its inputs while it computes."""

from collections import deque
from typing import NamedTuple

from actors.compute.attempt import Attempt
from tokens import ReadPart, Supply


class _StreamPart(NamedTuple):
    """A part is a piece of the input at `position` in the job's inputs, with the computing that goes with it."""

    position: int
    size: int
    seconds: float
    ends_in_checkpoint: bool


class StreamAttempt(Attempt, eq=False):
    """This attempt reads its inputs one after another, and computes each one's share while that is being read.

    An input is cut into parts where checkpoints fall, so that no work is saved before its data has been read.
    """

    parts: deque[_StreamPart] | None = None
    """The parts that are left, beginning with the one under way. It is None until the job may begin."""
    is_reading: bool = False
    through: float = 0.0
    """The seconds of computing in the parts that are over."""

    def next_request(self) -> ReadPart | None:
        """Go on to the next part, or to the first, and return the request for it. Return None if none is left."""
        last = None
        if self.parts is None:
            self.parts = self._cut()
        else:
            last = self.parts.popleft()
            self.through += last.seconds
            self.stretch_began = self.stretch_ends
        self.is_reading = bool(self.parts)
        if not self.parts:
            return None
        position, size, seconds, _ = self.parts[0]
        return ReadPart(self.order.dispatch_id, position, size, seconds, last is not None and last.position == position)

    @property
    def ends_in_checkpoint(self) -> bool:
        """Whether a checkpoint follows the current part."""
        return bool(self.parts and self.parts[0].ends_in_checkpoint)

    def receive(self, supplies: tuple[Supply, ...], now: float, clock: float) -> None:
        assert self.parts
        self.supplies += supplies
        self.stretch_began, self.stretch_ends = clock, clock + self.parts[0].seconds
        self.start = now if self.start is None else self.start
        self.expected_end = now + self.estimate * (1 - self.through / (self.duration or 1))

    def computed(self, clock: float) -> float:
        return self.through + min(clock, self.stretch_ends) - self.stretch_began

    def computed_on_data(self) -> float:
        return self.through + (self.parts[0].seconds * self.share_read if self.parts else 0.0)

    def milestone(self) -> tuple[float, bool]:
        return self.stretch_ends, False

    def _cut(self) -> deque[_StreamPart]:
        """Cut the inputs into parts at the checkpoints, and leave out what earlier attempts have saved."""
        job, parts = self.order.job, deque[_StreamPart]()
        sizes = [file.size for file in job.parts_read()]
        weights = sizes if any(sizes) else [1] * len(sizes)
        skipped = round(sum(weights) * job.saved)
        to_read, cycle = sum(weights) - skipped, sum(job.checkpoints or (self.duration,))
        seconds_for_each = self.duration / to_read if to_read else 0.0
        clock, done, checkpoints = 0.0, 0, 1
        for index, (size, weight) in enumerate(zip(sizes, weights, strict=True)):
            left, skipped = max(weight - skipped, 0), max(skipped - weight, 0)
            end = self.duration if index == len(sizes) - 1 else (done + left) * seconds_for_each
            while (due := checkpoints * cycle) <= end and due < self.duration * (1 - 1e-12):
                own = min(round(due / seconds_for_each) - done, left) if seconds_for_each else 0
                parts.append(_StreamPart(index, own if size else 0, due - clock, True))
                clock, done, left, checkpoints = due, done + own, left - own, checkpoints + 1
            parts.append(_StreamPart(index, left if size else 0, end - clock, False))
            clock, done = end, done + left
        return parts
