"""A scheduler that reserves."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from actors.data.replication import report_remote
from actors.platform.grid import Grid, Mismatch
from actors.scheduling.reserved.paths import Paths
from actors.scheduling.reserved.service import ReservationService
from actors.scheduling.reserved.steps import Scheduler
from actors.scheduling.reserved.transfer_plans import Plan, Planner
from director import tolerance
from tokens import (
    Address,
    Booking,
    Cancel,
    DataFile,
    Locations,
    Missed,
    RemoteRequest,
    Reserve,
    Reserved,
    Tables,
    Token,
)

# A job without a deadline is tried again with what a refusal has taught, and so is any that met a stale catalog.
MOST_TRIES = 30


class Booker(Scheduler):
    """Reserves a plan with all its owners at once, and takes it back from all if one refuses."""

    @classmethod
    def consults(cls, settings: Any, grid: Grid) -> Iterable[str]:
        if not all(grid.service(ReservationService, site) for site in (None, *grid.sites)):
            raise Mismatch("model", f"a {cls.__name__} needs a ReservationService in the grid and in every site")
        if grid.rules.start != "all-inputs":
            raise Mismatch("start", "a job with a reservation has all its inputs before it starts; use all-inputs")
        return ()

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.paths = Paths(self.grid, self.view, self.address)
        self._owners = lru_cache(maxsize=None)(self._find_owner)
        self._reach = lru_cache(maxsize=None)(self._find_reach)

    @cached_property
    def planner(self) -> Planner:
        chosen = self.grid.rules.data_scheduler
        assert chosen is not None
        return Planner(self.grid, self.view, self.paths, chosen.create(self.stream("data")))

    def owner_at(self, site: str | None) -> Address:
        owner = self.grid.service(ReservationService, site)
        assert owner is not None
        return owner

    def earliest_flow(self, site: str, lead: float, holders: Iterable[Address]) -> float:
        """When flows can start: after the reservations, then `lead` to reach dispatch, then the order's way."""
        storage = self.grid.storage
        reaches = [self._reach(each) for each in {None, site, *(storage[each].site for each in holders)}]
        return self.after(max(trip for trip, _ in reaches) + lead + max(way for _, way in reaches))

    def after(self, delay: float) -> float:
        """A time by which tokens that take `delay` in all have arrived, however their sums round."""
        time = self.now + delay
        return time + 4 * tolerance(time) if delay else time

    async def reserve(self, plan: Plan) -> tuple[Booking | None, list[Reserved]]:
        """The booking, or None if an owner refused; and the owners' answers. The plan leaves the view."""
        bookings, answers = await self.reserve_all([plan])
        return bookings[0] if bookings else None, answers

    async def reserve_all(self, plans: Sequence[Plan]) -> tuple[list[Booking] | None, list[Reserved]]:
        """As `reserve`, for plans that stand or fall together."""
        requests = [self._requests_for(plan) for plan in plans]
        questions = [question for own in requests for question in own]
        heard: list[Reserved | None] = await self.ask_owners(questions)
        for plan in plans:
            self.view.drop(plan.reservations)
        answers, held = [], []
        for (owner, request), answer in zip(questions, heard, strict=True):
            if answer is None:
                self.send(owner, Cancel(request.booking))  # for when it can be reached again
            elif not answer.refusal:
                held.append((owner, request.booking))
            answers.append(answer or Reserved(Tables(0, (), ()), f"no path: {owner} does not answer", (owner, "")))
        for answer in answers:
            self.view.learn(answer.tables)
        if len(held) < len(questions):
            await self.cancel(Booking(tuple(held)))
            return None, answers
        return [
            Booking(
                tuple([(owner, request.booking) for owner, request in own]),
                tuple(plan.orders),
                tuple(plan.supplies),
                len(plan.orders),
                plan.ready,
            )
            for plan, own in zip(plans, requests, strict=True)
        ], answers

    def _requests_for(self, plan: Plan) -> list[tuple[Address, Reserve]]:
        name = self.new_name()
        parts: dict[Address, tuple[list[Any], list[Any], list[Any]]] = {}
        kinds: tuple[list[Any], ...] = (plan.reservations, plan.locks, plan.spaces)
        for index, items in enumerate(kinds):
            for item in items:
                resource = item[0] if index else item[0][0]
                parts.setdefault(self._owners(resource), ([], [], []))[index].append(item)
        return [(owner, Reserve(name, plan.job, *map(tuple, own))) for owner, own in parts.items()]

    async def cancel(self, booking: Booking) -> list[Tables]:
        questions = [(owner, Cancel(name)) for owner, name in booking.held]
        answers = list(filter(None, await self.ask_owners(questions)))
        for tables in answers:
            self.view.learn(tables)
        return answers

    async def ask_owners(self, questions: Sequence[tuple[Address, Token]]) -> list[Any]:
        """It waits long enough for an owner to wait out a storage element of its own. A missing answer is None."""
        timeout = self.grid.rules.timeout
        patience = timeout and timeout + max((self.patience(owner) or 0.0 for owner, _ in questions), default=0.0)
        answers = await self.ask_all(questions, timeout=patience)
        for owner in {owner: None for (owner, _), answer in zip(questions, answers, strict=True) if answer is None}:
            self.send(owner, Missed())
        return answers

    def report_remote_requests(self, files: Sequence[DataFile], locations: dict[str, Locations], site: str) -> None:
        if self.grid.rules.replication.policy.level is None:
            return
        storage, between = self.grid.storage, self.grid.topology.between
        for file in files:
            holders = [storage[each].site for each in locations[file.name].masters + locations[file.name].replicas]
            if site not in holders:
                report_remote(
                    self, RemoteRequest(file, site, min(holders, key=lambda each: between(each, site).distance))
                )

    def _find_owner(self, name: str) -> Address:
        """Of a link, a worker or a storage element."""
        element = name if name in self.grid.storage or name in self.grid.compute else name.rpartition("/")[0]
        spec = self.grid.storage.get(element) or self.grid.compute.get(element)
        return self.owner_at(spec.site if spec else None)

    def _find_reach(self, site: str | None) -> tuple[float, float]:
        """The round trip to a site's reservation service, and the way from this scheduler's dispatch to the site."""
        owner = self.owner_at(site)
        return self.round_trip(owner), self.grid.latency(self.settings.dispatch, owner) if site else 0.0


def combined(one: Booking, other: Booking) -> Booking:
    return Booking(
        one.held + other.held,
        one.orders + other.orders,
        one.supplies + other.supplies,
        one.deliveries + other.deliveries,
        max(one.ready, other.ready),
    )


def why_refused(answers: Iterable[Reserved], unavailable: set[tuple[Address, str]]) -> tuple[str, bool]:
    """The first reason, and whether the answers have added to `unavailable`, so that another try could do better."""
    refusals = [answer for answer in answers if answer.refusal]
    learnt = {answer.unavailable for answer in refusals if answer.unavailable} - unavailable
    unavailable |= learnt
    return refusals[0].refusal, bool(learnt)
