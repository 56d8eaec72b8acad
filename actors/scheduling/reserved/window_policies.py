"""The policies that choose a job's cores: the brokers of Models II and III, and the sites' in Models I and IV."""

from collections.abc import Iterable, Sequence
from typing import Self

from pydantic import Field, model_validator

from actors.plugin.policy import JobPolicy
from actors.plugin.quantities import Count, Number, Period
from actors.plugin.registry import register
from actors.scheduling.reserved.choices import Choices
from actors.scheduling.reserved.cores import Window
from tokens import Job


def by_deadline(jobs: Iterable[Job]) -> list[Job]:
    """Return the jobs with the earliest deadline first, and those without one last."""
    return sorted(jobs, key=lambda job: (job.deadline is None, job.submit + (job.deadline or 0.0)))


class WindowPolicy(JobPolicy):
    """This is the base of the policies that choose among windows, which are free intervals on particular cores."""

    needs_paths = False
    """Whether it weighs free bandwidth, which only a scheduler that books cores and paths together knows."""
    migrates = False
    """Whether a job for which it has no window is passed to another site."""

    def order(self, jobs: Sequence[Job]) -> Iterable[Job]:
        """Return a batch's jobs in the order in which to book them."""
        return jobs

    def rank(self, job: Job, choices: Choices) -> Sequence[Window]:
        """Return windows from `choices`, best first, or none to reject the job.

        A scheduler that books cores and paths together tries each in turn. Any other tries only the first.
        """
        raise NotImplementedError


class CoreBrokerPolicy(WindowPolicy):
    """Such a policy chooses among all cores, in Models II and III. Define `rank`, which gets the job's `Choices`."""

    kind = "broker"


class SiteSchedulerPolicy(WindowPolicy):
    """Such a policy chooses among one site's cores, in Model I. Define `rank`, which gets the job's `Choices`."""

    kind = "site_scheduler"


class BuddySchedulerPolicy(SiteSchedulerPolicy):
    """Such a policy schedules a site in Model IV, where a job for which `rank` gives no window goes to a buddy."""

    migrates = True

    class Settings(SiteSchedulerPolicy.Settings):
        buddies: Count = Field(
            5, description="Each site can pass jobs to this many other sites, which are chosen at random."
        )
        low: Number = Field(
            0.5, description="A site is preferred while it has fewer cores than this booked for each core that it has."
        )
        high: Number = Field(
            2, description="A site is sent no jobs once it has this many cores booked for each core that it has."
        )
        hops: Count = Field(3, description="A job may be passed on at most this many times.")

        @model_validator(mode="after")
        def _is_ordered(self) -> Self:
            if self.low > self.high:
                raise ValueError("low is above high")
            return self


@register
class FastestCore(CoreBrokerPolicy):
    """Chooses the fastest core that is free for long enough before the job's deadline."""

    name = "facef"

    def rank(self, job: Job, choices: Choices) -> Sequence[Window]:
        return sorted(choices.fastest(), key=lambda window: (-window.speed, -window.start))


@register
class FastestCoreWithData(CoreBrokerPolicy):
    """Chooses as facef does, but first tries the sites that hold most bytes of the job's inputs."""

    name = "facef-wdp"

    def rank(self, job: Job, choices: Choices) -> Sequence[Window]:
        return sorted(choices.fastest(), key=lambda window: (-choices.data(window.site), -window.speed, -window.start))


@register
class BatchFastestCoreWithData(FastestCoreWithData):
    """Collects jobs for a period, and then places them as facef-wdp does, the earliest deadline first."""

    name = "bfacef-wdp"

    class Settings(CoreBrokerPolicy.Settings):
        period: Period = Field(10.0, description="Jobs are gathered and placed as a batch this often.")

    def order(self, jobs: Sequence[Job]) -> Iterable[Job]:
        return by_deadline(jobs)


@register
class LatestWindow(SiteSchedulerPolicy):
    """Chooses the site's core on which the job could start latest, which leaves its data most time to arrive."""

    name = "rt-max-max"

    def rank(self, job: Job, choices: Choices) -> Sequence[Window]:
        return choices.latest()


@register
class LatestWindowOrBuddy(BuddySchedulerPolicy, LatestWindow):
    """Chooses as rt-max-max does, and passes a job for which no core is free to the site's least loaded buddy."""

    name = "rt-min-max"
