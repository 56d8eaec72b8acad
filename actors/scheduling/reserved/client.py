"""The side of a reservation that asks for it, which the schedulers of jobs, data and workflows share."""

from collections import defaultdict
from collections.abc import Awaitable, Iterable, Sequence
from functools import cached_property
from itertools import count
from typing import Any

from pydantic import Field

from actors.data.replication import report_demand
from actors.failures.quiet import next_multiple
from actors.platform.actor import GridActor
from actors.platform.grid import NETWORK, Platform
from actors.platform.memo import Memo
from actors.plugin.policy import Mismatch
from actors.plugin.settings import Peer
from actors.scheduling.reserved.paths import Paths
from actors.scheduling.reserved.service import ReservationService
from actors.scheduling.reserved.transfer_plans import BookingPlan, TransferPlanner
from actors.scheduling.reserved.view import View
from director import handles, tolerance
from tokens import (
    Address,
    Booking,
    Cancel,
    ComputeStatus,
    DataFile,
    Endpoint,
    Locations,
    Lock,
    Notice,
    Probe,
    Reservation,
    Reserve,
    Reserved,
    Space,
    Suspicion,
    Tables,
    Token,
)

# A job without a deadline is tried again with what a refusal has taught, and so is any that met a stale catalog.
MOST_TRIES = 30


class ReservationClient(GridActor):
    """This is the base of the actors that plan on a `view` of what is reserved, and then reserve their plans.

    Each resource has an owner, which is the reservation service of its site or of the grid. A plan is reserved with all
    its owners at once, and cancelled with the others if one refuses.
    """

    class Settings(GridActor.Settings):
        catalog: Peer = Field("catalog", description="It asks this catalog where files are.")

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        if not all(grid.service(ReservationService, site) for site in (None, *grid.sites)):
            raise Mismatch("model", f"a {cls.__name__} needs a ReservationService in the grid and in every site")
        if grid.rules.start != "all-inputs":
            raise Mismatch("start", "a job with a reservation has all its inputs before it starts; use all-inputs")
        return ()

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.view = View()
        self.paths = Paths(self.grid, self.view, self.address)
        self._owners = Memo(self._find_owner)
        self.storage_at = Memo(self._find_storage)
        """The storage elements and tape libraries of each site."""
        self._numbers = count(1)
        self._probed: set[str] = set()

    @cached_property
    def transfer_planner(self) -> TransferPlanner:
        """Return its planner of transfers, which follows the scenario's data policy."""
        chosen = self.grid.rules.data_scheduler
        assert chosen is not None
        return TransferPlanner(self.grid, self.view, self.paths, chosen.create(self.stream("data")))

    @handles(Tables)
    def on_tables(self, tables: Tables) -> None:
        self.view.learn(tables)

    @handles(Suspicion)
    async def on_suspicion(self, news: Suspicion) -> None:
        """Note a suspect. If a NIC reports one, nobody else watches it, so probe it until it answers."""
        self.view.suspects.learn(news)
        if (
            self.sender == self.grid.nics.get(self.grid.site_of(self.sender or "") or "")
            and news.target not in self._probed
        ):
            self._probed.add(news.target)
            while news.target in self.view.suspects:
                self.send(NETWORK, Probe(news.target))
                await self.sleep(at=next_multiple(self.grid.rules.user_period, self.now))
            self._probed.remove(news.target)

    @handles(ComputeStatus)
    def on_status(self, status: ComputeStatus) -> None:
        self.view.suspects.hear(status.element, status.time)

    @handles(Notice)
    def on_notice(self, notice: Notice) -> None:
        """Ignore a notice, since only a broker's policies read these."""

    def new_name(self) -> str:
        """Return a name for a booking or a dispatch that no other has in the whole run."""
        return f"{self.address}#{next(self._numbers)}"

    def round_trip(self, other: Address) -> float:
        return self.grid.round_trip(self.address, other)

    def owner_at(self, site: str | None) -> Address:
        """Return the reservation service of a site or, for None, that of the grid."""
        owner = self.grid.service(ReservationService, site)
        assert owner is not None
        return owner

    def after(self, delay: float) -> float:
        """Return a time by which tokens that take `delay` in all have arrived, however their sums round."""
        time = self.now + delay
        return time + 4 * tolerance(time) if delay else time

    async def reserve(self, plan: BookingPlan) -> tuple[Booking | None, list[Reserved]]:
        """Reserve a plan, and return the booking, or None if an owner refused, with the owners' answers.

        The plan leaves the view either way. If it was granted, it comes back with the owners' tables.
        """
        requests = self._requests_for(plan)
        answers = await self.ask_owners(requests)
        self.view.drop(plan.reservations)
        held = self._granted(requests, answers)
        if len(held) == len(requests):
            return _booking(plan, held), answers
        await self.cancel(Booking(held))
        return None, answers

    async def reserve_all(self, plans: Sequence[BookingPlan]) -> tuple[list[Booking] | None, list[Reserved]]:
        """Do as `reserve` does, for several plans that stand or fall together."""
        by_plan = [self._requests_for(plan) for plan in plans]
        requests = [request for own in by_plan for request in own]
        answers = await self.ask_owners(requests)
        for plan in plans:
            self.view.drop(plan.reservations)
        held = self._granted(requests, answers)
        if len(held) == len(requests):
            names = [tuple([(owner, request.booking) for owner, request in own]) for own in by_plan]
            return list(map(_booking, plans, names)), answers
        await self.cancel(Booking(held))
        return None, answers

    def _granted(self, requests: list[tuple[Address, Reserve]], answers: list[Any]) -> tuple[tuple[Address, str], ...]:
        """Learn from the answers, and return the owner and name of each grant. A missing answer becomes a refusal."""
        held = []
        for index, (owner, request) in enumerate(requests):
            if (answer := answers[index]) is None:
                self.send(owner, Cancel(request.booking))  # It gets this when it can be reached again.
                answers[index] = Reserved(None, f"no path: {owner} does not answer", (owner, ""))
                continue
            self.view.learn(answer.tables)
            if not answer.refusal:
                held.append((owner, request.booking))
        return tuple(held)

    def _requests_for(self, plan: BookingPlan) -> list[tuple[Address, Reserve]]:
        """Split a plan into one request for each reservation service that owns any part of it."""
        name, owners = self.new_name(), self._owners
        parts: defaultdict[Address, tuple[list[Reservation], list[Lock], list[Space]]] = defaultdict(
            lambda: ([], [], [])
        )
        for reservation in plan.reservations:
            parts[owners[reservation.resource[0]]][0].append(reservation)
        for lock in plan.locks:
            parts[owners[lock.element]][1].append(lock)
        for space in plan.spaces:
            parts[owners[space.element]][2].append(space)
        return [
            (owner, Reserve(name, plan.job, tuple(reservations), tuple(locks), tuple(spaces)))
            for owner, (reservations, locks, spaces) in parts.items()
        ]

    async def cancel(self, booking: Booking) -> list[Tables]:
        """Give a booking back to all its owners, and return the tables of those that answered."""
        questions = [(owner, Cancel(name)) for owner, name in booking.held]
        answers = list(filter(None, await self.ask_owners(questions)))
        for tables in answers:
            self.view.learn(tables)
        return answers

    def ask_owners(self, questions: Sequence[tuple[Address, Token]]) -> Awaitable[list[Any]]:
        """Ask several reservation services at once. An answer that does not come is None.

        The timeout is long enough for a service to wait first for a silent storage element of its own.
        """
        timeout = self.grid.rules.timeout
        patience = timeout and timeout + max((self.patience(owner) or 0.0 for owner, _ in questions), default=0.0)
        return self.ask_all(questions, timeout=patience)

    def report_demands(self, files: Sequence[DataFile], locations: dict[str, Locations], reader: Endpoint) -> None:
        """Tell the replication service of those of a job's inputs that the catalog does not have at its site."""
        if not self.grid.rules.replication.policy.level:
            return
        here = self.storage_at[reader.site]
        for file in files:
            where = locations[file.name]
            if here.isdisjoint(where.masters + where.replicas):
                report_demand(self, file, where, reader)

    def _find_storage(self, site: str) -> frozenset[Address]:
        tapes = [each for each in self.grid.tapes if self.grid.storage[each].site == site]
        return frozenset([*self.grid.storage_at(site), *tapes])

    def _find_owner(self, name: str) -> Address:
        """Return the reservation service that owns a link, a worker or a storage element."""
        element = name if name in self.grid.storage or name in self.grid.compute else name.rpartition("/")[0]
        spec = self.grid.storage.get(element) or self.grid.compute.get(element)
        return self.owner_at(spec.site if spec else None)


def _booking(plan: BookingPlan, held: tuple[tuple[Address, str], ...]) -> Booking:
    return Booking(held, tuple(plan.orders), tuple(plan.supplies), tuple(plan.transfers), plan.ready)


def combined(one: Booking, other: Booking) -> Booking:
    """Return one booking that holds all the reservations and orders of two."""
    return Booking(
        one.held + other.held,
        one.orders + other.orders,
        one.supplies + other.supplies,
        one.transfers + other.transfers,
        max(one.ready, other.ready),
    )
