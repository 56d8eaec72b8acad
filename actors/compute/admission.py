"""What a compute element needs of its way of admitting jobs, which is a queue or reservations."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from actors.compute.pool import Placement
from tokens import Ending, JobEnded, RunJob

Start: TypeAlias = Callable[[RunJob, Placement, float], None]
"""Gives a job these cores. The last argument is when it began to wait for them."""
SendBack: TypeAlias = Callable[[RunJob, Ending, str], None]
"""Returns a job to its tracker, with a status and a reason."""


class Admission(Protocol):
    """Decides when each job gets which cores."""

    wants_outcomes: bool

    def add(self, order: RunJob) -> None:
        """Take in a job, or send it back if it cannot be served."""

    def remove(self, order: RunJob) -> None:
        """The element no longer has this job, whether or not it had started."""

    def note_outcome(self, ended: JobEnded) -> None:
        """A job that had cores has finished, failed or been lost."""

    def state_changed(self) -> None:
        """Cores have been freed, or a job is expected to end at another time."""

    def set_down(self, workers: frozenset[int]) -> list[RunJob]:
        """These workers are down. Returns the unstarted jobs that cannot do without them."""

    def report(self) -> None:
        """Tell the information service at once how the element stands."""
