"""What every scheduler that reserves has in common."""

from collections.abc import Iterable, Sequence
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
from actors.scheduling.reserved.transfer_plans import Plan, TransferPlanner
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
    Notice,
    Probe,
    Reserve,
    Reserved,
    Suspicion,
    Tables,
    Token,
)

# A job without a deadline is tried again with what a refusal has taught, and so is any that met a stale catalog.
MOST_TRIES = 30


class Booker(GridActor):
    """Reserves a plan with all its owners at once, and takes it back from all if one refuses."""

    class Settings(GridActor.Settings):
        catalog: Peer = Field("catalog", description="Whom it asks where files are.")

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
        self._numbers = count(1)
        self._probed: set[str] = set()

    @cached_property
    def planner(self) -> TransferPlanner:
        chosen = self.grid.rules.data_scheduler
        assert chosen is not None
        return TransferPlanner(self.grid, self.view, self.paths, chosen.create(self.stream("data")))

    @handles(Tables)
    def on_tables(self, tables: Tables) -> None:
        self.view.learn(tables)

    @handles(Suspicion)
    async def on_suspicion(self, news: Suspicion) -> None:
        """Nobody watches the links and sites that reserved flows break on, so it probes those until they answer."""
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
        """Only a broker's policies read these."""

    def new_name(self) -> str:
        return f"{self.address}#{next(self._numbers)}"

    def round_trip(self, other: Address) -> float:
        return self.grid.round_trip(self.address, other)

    def owner_at(self, site: str | None) -> Address:
        owner = self.grid.service(ReservationService, site)
        assert owner is not None
        return owner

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
            answers.append(answer or Reserved(None, f"no path: {owner} does not answer", (owner, "")))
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
                tuple(plan.transfers),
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
                parts.setdefault(self._owners[resource], ([], [], []))[index].append(item)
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
        return await self.ask_all(questions, timeout=patience)

    def report_demands(self, files: Sequence[DataFile], locations: dict[str, Locations], reader: Endpoint) -> None:
        """Report those of a job's inputs that the catalog does not have at its site."""
        for file in files if self.grid.rules.replication.policy.level else ():
            where = locations[file.name]
            if not any(self.grid.storage[each].site == reader.site for each in where.masters + where.replicas):
                report_demand(self, file, where, reader)

    def _find_owner(self, name: str) -> Address:
        """Of a link, a worker or a storage element."""
        element = name if name in self.grid.storage or name in self.grid.compute else name.rpartition("/")[0]
        spec = self.grid.storage.get(element) or self.grid.compute.get(element)
        return self.owner_at(spec.site if spec else None)


def combined(one: Booking, other: Booking) -> Booking:
    return Booking(
        one.held + other.held,
        one.orders + other.orders,
        one.supplies + other.supplies,
        one.transfers + other.transfers,
        max(one.ready, other.ready),
    )
