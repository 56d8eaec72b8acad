"""The brokers of Model I, which choose a job's site from the reservation tables."""

from collections.abc import Callable, Iterator, Sequence
from math import inf

from pydantic import Field

from actors.plugin.policy import JobPolicy
from actors.plugin.quantities import Period
from actors.plugin.registry import register
from actors.scheduling.queued.offers import Offer
from actors.scheduling.reserved.site_offers import SiteOffers
from actors.scheduling.reserved.window_policies import by_deadline
from tokens import Job


class BookingBrokerPolicy(JobPolicy):
    """Such a policy chooses a job's site in Model I. It is like a `BrokerPolicy`, but its offers know completions."""

    kind = "broker"

    def choose(self, job: Job, offers: SiteOffers) -> Offer | None:
        """Return one of the offers, of which there is at least one, or None to reject the job."""
        raise NotImplementedError

    def order(self, jobs: Sequence[Job], offers_for: Callable[[Job], SiteOffers]) -> Iterator[Job]:
        """Yield a batch's jobs in the order in which to place them. Each is placed before the next is asked for."""
        yield from jobs


class _Periodic(BookingBrokerPolicy):
    """This is the base of the policies that gather jobs for a period."""

    class Settings(BookingBrokerPolicy.Settings):
        period: Period = Field(10.0, description="Jobs are gathered and placed as a batch this often.")


class _MinMinOrder(_Periodic):
    """This is the base of the policies that place next the job whose chosen offer is least in `column`."""

    column: str

    def order(self, jobs: Sequence[Job], offers_for: Callable[[Job], SiteOffers]) -> Iterator[Job]:
        def outlook(job: Job) -> tuple[float, str | None]:
            offers = offers_for(job)
            offer = self.choose(job, offers)
            return (inf, None) if offer is None else (getattr(offers, self.column)[offer.index], offer.site)

        outlooks = {job: outlook(job) for job in jobs}
        while outlooks:
            first = min(outlooks, key=lambda job: outlooks[job][0])
            _, site = outlooks.pop(first)
            yield first
            # Only that site has become worse, so only those who had chosen it need to choose again.
            outlooks |= {job: outlook(job) for job, (_, chosen) in outlooks.items() if site and chosen == site}


@register
class MinimumCompletion(BookingBrokerPolicy):
    """Chooses the site where the job would end first, and ignores its data."""

    name = "mctf"

    def choose(self, job: Job, offers: SiteOffers) -> Offer | None:
        return offers.first_to_complete()


@register
class EarliestDeadline(_Periodic, MinimumCompletion):
    """Collects jobs for a period, and then places them as mctf does, the earliest deadline first."""

    name = "edf"

    def order(self, jobs: Sequence[Job], offers_for: Callable[[Job], SiteOffers]) -> Iterator[Job]:
        yield from by_deadline(jobs)


@register
class MinimumCompletionWithData(BookingBrokerPolicy):
    """Chooses the site with most input bytes of those that can meet the deadline, and among equals the first to end."""

    name = "mctf-wdp"

    def choose(self, job: Job, offers: SiteOffers) -> Offer | None:
        late = offers.late(offers.completion)
        return None if late.all() else offers.least(late, -offers.data, offers.completion)


@register
class MinMinWithData(_MinMinOrder, MinimumCompletionWithData):
    """Collects jobs for a period, and then places them as mctf-wdp does, always the one that would end first."""

    name = "mm-wdp"
    column = "completion"


@register
class MinimumCompletionWithStaging(BookingBrokerPolicy):
    """Chooses the site where the job would end first after fetching its inputs, and rejects it if that is too late."""

    name = "rt-mctf-wds"

    def choose(self, job: Job, offers: SiteOffers) -> Offer | None:
        return None if offers.late(offers.staged_completion).all() else offers.least(offers.staged_completion)


@register
class MinMinWithStaging(_MinMinOrder, MinimumCompletionWithStaging):
    """Collects jobs for a period, and then places them as rt-mctf-wds does, always the one that would end first."""

    name = "rt-mm-wds"
    column = "staged_completion"
