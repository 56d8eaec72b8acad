"""Defines a broker policy that learns from finished jobs how far each site's estimates are out."""

from collections import defaultdict
from typing import Any

from actors import BrokerPolicy, Number, Offer, Offers, register
from tokens import Job, JobEnded


@register
class Learner(BrokerPolicy):
    """Chooses the earliest finish, by estimates that are corrected for each site and each value of the tag `kind`."""

    name = "learner"

    class Settings(BrokerPolicy.Settings):
        rate: Number = 0.3

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.slowness: defaultdict[tuple[str, str], float] = defaultdict(lambda: 1.0)
        self.estimates: dict[str, float] = {}

    def choose(self, job: Job, offers: Offers) -> Offer:
        kind = job.tags.get("kind", "")
        finishes = [offer.wait + offer.staging + offer.run * self.slowness[offer.site, kind] for offer in offers]
        chosen = offers.least(finishes, offers.load)
        self.estimates[job.name] = chosen.run
        return chosen

    def on_job_ended(self, job: Job, outcome: JobEnded) -> None:
        """Move the site's slowness for this kind of job towards what the job has just shown."""
        estimate = self.estimates.pop(job.name, None)  # It is not asked about a pinned job, but hears of its end.
        if estimate and outcome.site and outcome.start is not None and outcome.finish is not None:
            key = outcome.site, job.tags.get("kind", "")
            seen = (outcome.finish - outcome.start) / estimate
            self.slowness[key] += self.settings.rate * (seen - self.slowness[key])
