"""What a compute element needs of its way of admitting jobs, which is a queue or reservations."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from actors.compute.pool import Placement
from actors.platform.actor import GridActor
from actors.records import AbandonedWaitRow
from tokens import Ending, JobEnded, RunJob

Start: TypeAlias = Callable[[RunJob, Placement, float], None]
"""This gives a job these cores. The last argument is when the job began to wait for them."""
SendBack: TypeAlias = Callable[[RunJob, Ending, str], None]
"""This returns a job to its tracker, with a status and a reason."""


class Admission(Protocol):
    """An admission decides when each job gets which cores. `Queue` and `Slots` are the two kinds."""

    wants_outcomes: bool
    """Whether `note_outcome` need be called for jobs that finish."""

    def add(self, order: RunJob) -> None:
        """Take in a job, or send it back if it cannot be served."""

    def remove(self, order: RunJob) -> None:
        """Forget a job that the element no longer has, whether or not it had started."""

    def abandon_waits(self) -> None:
        """Record the waits of all jobs that have no cores yet, since the element has died or the run is over."""

    def note_outcome(self, ended: JobEnded) -> None:
        """Note that a job which had cores has finished, failed or been lost."""

    def state_changed(self) -> None:
        """Note that cores have been freed, or that a job is expected to end at another time."""

    def set_down(self, workers: frozenset[int]) -> list[RunJob]:
        """Note that these workers are down, and return the unstarted jobs that cannot do without them."""

    def report(self) -> None:
        """Send the element's status to the information service at once."""


def record_abandoned_wait(element: GridActor, order: RunJob, arrived: float) -> None:
    """Record a job's wait that ends without cores. One that ends on cores is part of its attempt's record."""
    if arrived < element.now and order.job.worker_group is None:
        element.record("abandoned_waits", AbandonedWaitRow(order.job.name, element.address, arrived, element.now))
