"""The DataScheduler, which reserves transfers for jobs and for replication."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace
from pydantic import Field

from actors.data.storage import ALREADY_THERE
from actors.platform.grid import Platform
from actors.plugin.policy import require
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.scheduling.reserved.client import MOST_TRIES, combined
from actors.scheduling.reserved.retry_hints import RetryHints
from actors.scheduling.reserved.scheduler import Scheduler
from actors.scheduling.reserved.transfer_plans import BookingPlan, StagingRequest
from tokens import Address, Booking, DataFile, DataVerdict, Locations, Query, Queued, RequestData


@register
class DataScheduler(Scheduler):
    """Reserves the paths that bring files somewhere in time. The requester starts them, or cancels."""

    class Settings(Scheduler.Settings):
        upstream: Peer | None = Field(
            None, description="A site's own data scheduler passes requests for other sites' files to this one."
        )

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        require("data_scheduler", grid.rules.data_scheduler, lambda _: True, "data travels on reserved paths")
        return *super().consults(settings, grid), "data_scheduler"

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        # A site's own scheduler has no paths to choose between, and so nothing to gather requests for.
        self.period = 0.0 if self.settings.upstream else self.transfer_planner.policy.period
        self._own_disks = frozenset(self.grid.storage_at(self.site))

    def files_to_locate(self, request: RequestData) -> Iterable[DataFile]:
        return request.files

    async def schedule(self, batch: Sequence[Queued], locations: dict[str, Locations]) -> None:
        """Plan each request in turn, or all together if the policy wants that, and start reserving each plan."""
        together = self.transfer_planner.policy.whole_batch and not self.settings.upstream
        for index, group in enumerate([batch] if together else [[each] for each in batch]):
            if index:
                await self.let_settle()
            if self.settings.upstream:
                self.spawn(self._serve_site(group[0], locations))
                continue
            group = [each for each in group if self._is_needed(each, locations)]
            requests = [
                self._staging_request(each, each.request.files, locations, RetryHints(each.request.margin))
                for each in group
            ]
            plans = self.transfer_planner.plan(requests)
            for queued, plan in zip(group, plans, strict=True):
                self.spawn(self._serve_grid(queued, locations, plan))

    def _is_needed(self, queued: Queued, locations: dict[str, Locations]) -> bool:
        """Report a job's demand for files, and answer at once a request for a copy that is there already."""
        request = queued.request
        if request.destination.element is not None:
            self.report_demands(request.files if request.is_demand else (), locations, request.destination)
        elif self._held_at(request.destination.site, request.files, locations, set()):
            self._conclude(queued, None, ALREADY_THERE)
            return False
        return True

    async def _serve_grid(self, queued: Queued, locations: dict[str, Locations], plan: BookingPlan) -> None:
        """Reserve a plan, planning again for as long as a refusal has shown how to do better, and answer."""
        hints = RetryHints(queued.request.margin)
        for _ in range(MOST_TRIES):
            booking, refusal, learnt = await self._book(plan, hints)
            if refusal == ALREADY_THERE and queued.request.destination.element is None:
                break
            if booking is not None or plan.refusal or not (learnt or queued.request.due is None):
                break
            (plan,) = self.transfer_planner.plan(
                [self._staging_request(queued, queued.request.files, locations, hints)]
            )
        else:
            self.view.drop(plan.reservations)
        self._conclude(queued, booking, refusal)

    async def _serve_site(self, queued: Queued, locations: dict[str, Locations]) -> None:
        """Have the grid's scheduler book the files that the site lacks, then book its own, and answer.

        The files from elsewhere come first, since the time that the answer takes decides when local flows can start.
        """
        request, hints = queued.request, RetryHints(queued.request.margin)
        for _ in range(MOST_TRIES):
            local = self._held_at(self.site, request.files, locations, hints.unavailable)
            remote = Booking()
            if lacking := tuple(file for file in request.files if file not in local):
                lead = 2 * self.round_trip(self.owner_at(self.site)) + self._lead(queued)
                passed_on = replace(
                    request, files=lacking, dispatcher=self.settings.dispatch, lead=lead, margin=hints.margin
                )
                request = replace(request, is_demand=False)
                verdict: DataVerdict = await self.ask(self.settings.upstream, passed_on)
                if verdict.booking is None:
                    self._conclude(queued, None, verdict.refusal)
                    return
                remote = verdict.booking
                if local:  # the remote files have taken some of this site's links
                    self.view.learn(await self.ask(self.owner_at(self.site), Query()))
            (plan,) = self.transfer_planner.plan([self._staging_request(queued, local, locations, hints)])
            booking, refusal, learnt = await self._book(plan, hints)
            if booking is not None:
                self._conclude(queued, combined(remote, booking), "")
                return
            await self.cancel(remote)
            if not (learnt or request.due is None):
                break
        self._conclude(queued, None, refusal)

    async def _book(self, plan: BookingPlan, hints: RetryHints) -> tuple[Booking | None, str, bool]:
        """Return the booking or None, the reason for a refusal, and whether another try could do better."""
        if plan.refusal:
            return None, plan.refusal, False
        booking, answers = await self.reserve(plan)
        return (booking, "", False) if booking is not None else (None, *hints.learn(answers))

    def _staging_request(
        self,
        queued: Queued,
        files: Sequence[DataFile],
        locations: dict[str, Locations],
        hints: RetryHints,
    ) -> StagingRequest:
        request = queued.request
        if self.settings.upstream:  # only this site's own copies
            locations = {file.name: self._own(locations[file.name]) for file in files}
        earliest = partial(self.earliest_flow, request.destination.site, self._lead(queued) + hints.margin)
        return StagingRequest(
            request.job,
            request.dispatch_id,
            files,
            locations,
            request.destination,
            earliest,
            request.due,
            hints.unavailable,
        )

    def _own(self, where: Locations) -> Locations:
        is_here = self._own_disks.__contains__
        return Locations(tuple(filter(is_here, where.masters)), tuple(filter(is_here, where.replicas)))

    def _lead(self, queued: Queued) -> float:
        """Return how long it takes from the verdict until the requester's order reaches the dispatch service."""
        request, latency = queued.request, self.grid.latency
        way_back = latency(self.address, queued.asker.sender)
        return float(way_back + request.lead + latency(request.dispatcher, self.settings.dispatch))

    def _held_at(
        self,
        site: str,
        files: Sequence[DataFile],
        locations: dict[str, Locations],
        unavailable: set[tuple[Address, str]],
    ) -> list[DataFile]:
        """Return those of the files of which the site has a copy that can be read."""
        here, held = self.storage_at[site], []
        for file in files:
            where = locations[file.name]
            copies = here.intersection(where.masters + where.replicas)
            if copies and self.transfer_planner.usable(tuple(copies), file, unavailable):
                held.append(file)
        return held

    def _conclude(self, queued: Queued, booking: Booking | None, refusal: str) -> None:
        """Answer a request. Its orders are wrapped into one, so that they leave through the dispatch service."""
        if booking is not None and booking.orders:
            booking = replace(booking, orders=(self.through_dispatch(booking.orders),))
        self.answer(queued.asker, DataVerdict(booking, refusal))
