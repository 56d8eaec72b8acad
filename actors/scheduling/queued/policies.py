"""The policies by which a broker chooses where a job runs."""

from actors.plugin.policy import JobPolicy
from actors.plugin.registry import register
from actors.scheduling.queued.offers import Offer, Offers
from tokens import Job


class BrokerPolicy(JobPolicy):
    """A broker policy chooses the compute element for each job, from the `Offers` of those that could run it.

    Define `choose` and, to learn from experience, `on_job_ended`. It is not asked about a job pinned to one element.
    """

    kind = "broker"

    def choose(self, job: Job, offers: Offers) -> Offer | None:
        """Return one of the offers, of which there is at least one, or None to be asked again when there is news."""
        raise NotImplementedError


@register
class Random(BrokerPolicy):
    """Chooses at random among the elements that can run the job."""

    name = "random"

    def choose(self, job: Job, offers: Offers) -> Offer:
        return offers[int(self.random.integers(len(offers)))]


@register
class RoundRobin(BrokerPolicy):
    """Chooses each element in turn, and skips those that cannot run the job."""

    name = "round-robin"
    _last = -1

    def choose(self, job: Job, offers: Offers) -> Offer:
        offer = offers.least(offers.position <= self._last)
        self._last = offer.position
        return offer


@register
class Fastest(BrokerPolicy):
    """Chooses the shortest run however long the queue is, and among equals the fastest cores, then the least load."""

    name = "fastest"

    def choose(self, job: Job, offers: Offers) -> Offer:
        return offers.least(offers.run, -offers.speed, offers.load)


@register
class LeastLoaded(BrokerPolicy):
    """Chooses the element with the fewest cores held or waited for, as a share of its cores."""

    name = "least-loaded"

    def choose(self, job: Job, offers: Offers) -> Offer:
        return offers.least(offers.load)


@register
class MostData(BrokerPolicy):
    """Chooses the site that holds most bytes of the job's inputs, and among equals the least load."""

    name = "most-data"

    def choose(self, job: Job, offers: Offers) -> Offer:
        return offers.least(-offers.data, offers.load)


@register
class EarliestFinish(BrokerPolicy):
    """Chooses the earliest expected finish, counting the delay that a job with inputs would cause other jobs.

    Among equals it chooses the least load.
    """

    name = "earliest-finish"

    def choose(self, job: Job, offers: Offers) -> Offer:
        return offers.least(offers.finish + offers.burden if job.inputs else offers.finish, offers.load)
