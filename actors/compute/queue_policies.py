"""Which of its waiting jobs a compute element starts."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, ClassVar

from pydantic import Field

from actors.compute.cluster import Cluster
from actors.compute.ordering import OrderSettings
from actors.compute.promises import Promises
from actors.plugin.policy import JobPolicy
from actors.plugin.quantities import Count
from actors.plugin.registry import register
from tokens import Job


class QueuePolicy(JobPolicy):
    """A queue policy chooses which of an element's waiting jobs start. It is asked whenever something changes there.

    `on_job_ended` is called for each job that leaves its cores, so the status may also be `lost`.
    """

    kind = "queue"
    plans_ahead: ClassVar[bool] = False
    """Whether it is asked even when no core is free."""
    starts_lone_jobs: ClassVar[bool] = False
    """Whether it starts any job that fits while no other waits, and so need not be asked about such a job."""

    class Settings(OrderSettings):
        pass

    def __init_subclass__(cls, **keys: Any) -> None:
        """Keep a policy with another `select`, be it a mixin's, from inheriting what only holds for its base's."""
        super().__init_subclass__(**keys)
        nearest = next(own for own in map(vars, cls.__mro__) if "select" in own or "starts_lone_jobs" in own)
        if "starts_lone_jobs" not in nearest:
            cls.starts_lone_jobs = False

    def select(self, waiting: Iterator[Job], cluster: Cluster) -> Iterator[Job]:
        """Yield the jobs to start now, each of which must fit. `waiting` is in the queue's `order`."""
        raise NotImplementedError


@register
class FirstComeFirstServed(QueuePolicy):
    """Starts jobs in the queue's order, so that none passes one that waits."""

    name = "fcfs"
    starts_lone_jobs = True

    def select(self, waiting: Iterator[Job], cluster: Cluster) -> Iterator[Job]:
        for job in waiting:
            if not cluster.fits(job):
                return
            yield job


@register
class EasyBackfilling(QueuePolicy):
    """Starts jobs in order, but lets one pass if, by the estimates, it does not delay the first that waits."""

    name = "easy"
    starts_lone_jobs = True

    def select(self, waiting: Iterator[Job], cluster: Cluster) -> Iterator[Job]:
        for job in waiting:
            if not cluster.fits(job):
                if cluster.free_cores and cluster.any_fits():
                    yield from cluster.promise(job).backfill()
                return
            yield job


@register
class ConservativeBackfilling(QueuePolicy):
    """Starts jobs in order, but lets one pass if, by the estimates, it delays none of those before it."""

    name = "conservative"
    plans_ahead = True
    promises: Promises | None = None

    class Settings(QueuePolicy.Settings):
        depth: Count = Field(
            500, description="Only this many waiting jobs are planned, and the others wait their turn."
        )

    def select(self, waiting: Iterator[Job], cluster: Cluster) -> Iterator[Job]:
        """Yield the jobs whose promised start has come. Only the first `depth` waiting jobs have promises."""
        if cluster.free_cores and cluster._waiting._has_tie():
            # Each start decides whose turn is next, so the order cannot be read ahead until a job has to wait.
            for job in waiting:
                if not cluster.fits(job):
                    waiting = chain([job], waiting)
                    break
                yield job
        self.promises = self.promises or Promises(cluster)
        jobs = list(islice(waiting, self.settings.depth))
        while jobs:
            started = set()
            for job in self.promises.due(jobs):
                started.add(job.name)
                yield job
            following = list(islice(waiting, len(started)))
            jobs = following and [job for job in jobs if job.name not in started] + following
