"""Defines the policies that decide which of the waiting jobs a pilot gets."""

from math import inf
from typing import ClassVar

from pydantic import Field

from actors.compute.queue_policies import QueuePolicy
from actors.plugin.policy import JobPolicy
from actors.plugin.quantities import Count
from actors.plugin.registry import register
from tokens import Job


class PilotPolicy(JobPolicy):
    """A pilot policy says how well a job suits a pilot's site. Its settings give the central queue's order.

    A pilot takes the best of the first `window` jobs that fit it and that the order ranks alike. A job that has been
    passed over `window` times goes next. Where several pilots have room, a job goes to the best, then the fastest.
    """

    kind = "broker"
    best: ClassVar[float] = inf
    """No job has a higher merit than this, so a pilot that finds such a job need not look further."""

    class Settings(QueuePolicy.Settings):
        window: Count = Field(32, description="A pilot chooses among this many jobs at the front of the queue.")

    def merit(self, job: Job, site: str, local_bytes: int) -> float:
        """Return how well the job suits a pilot at the site.

        A higher number is better. `local_bytes` of the job's inputs are at the site, as far as the catalog has said.
        """
        raise NotImplementedError


@register
class LocalData(PilotPolicy):
    """Gives a pilot the job that has the largest share of its input bytes at the pilot's site."""

    name = "local-data"
    best = 1.0

    def merit(self, job: Job, site: str, local_bytes: int) -> float:
        size = sum([file.size for file in job.inputs])
        return local_bytes / size if size else 1.0
