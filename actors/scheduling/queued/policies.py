"""Where a broker sends a job."""

from actors.plugin.policy import JobPolicy
from actors.plugin.registry import register
from actors.scheduling.queued.offers import Offer, Offers
from tokens import Job


class BrokerPolicy(JobPolicy):
    """Chooses the compute element for each job, from the `Offers` of those that could run it.

    Define `choose` and, to learn from experience, `on_job_ended`. It is not asked about a job pinned to one element.
    """

    kind = "broker"

    def choose(self, job: Job, offers: Offers) -> Offer | None:
        """One of the offers, of which there is at least one; or None, to be asked again when the broker has news."""
        raise NotImplementedError


@register
class Random(BrokerPolicy):
    """Any element that can run the job, each as likely as the others."""

    name = "random"

    def choose(self, job: Job, offers: Offers) -> Offer:
        return offers[int(self.random.integers(len(offers)))]


@register
class RoundRobin(BrokerPolicy):
    """Each element in turn, passing over those that cannot run the job."""

    name = "round-robin"
    _last = -1

    def choose(self, job: Job, offers: Offers) -> Offer:
        offer = offers.least(offers.position <= self._last)
        self._last = offer.position
        return offer


@register
class Fastest(BrokerPolicy):
    """The shortest run, however long the queue; then the fastest cores, then the least load."""

    name = "fastest"

    def choose(self, job: Job, offers: Offers) -> Offer:
        return offers.least(offers.run, -offers.speed, offers.load)


@register
class LeastLoaded(BrokerPolicy):
    """The fewest cores held or waited for, as a share of the element's cores."""

    name = "least-loaded"

    def choose(self, job: Job, offers: Offers) -> Offer:
        return offers.least(offers.load)


@register
class MostData(BrokerPolicy):
    """The site that holds most bytes of the job's inputs; then the least load."""

    name = "most-data"

    def choose(self, job: Job, offers: Offers) -> Offer:
        return offers.least(-offers.data, offers.load)


@register
class EarliestFinish(BrokerPolicy):
    """The earliest expected finish, counting what a job with inputs would cost other jobs; then the least load."""

    name = "earliest-finish"

    def choose(self, job: Job, offers: Offers) -> Offer:
        return offers.least(offers.finish + offers.burden if job.inputs else offers.finish, offers.load)
