"""The ReservationService."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from math import inf
from typing import Any

from pydantic import Field

from actors.platform.actor import GridActor
from actors.platform.grid import NETWORK, Platform
from actors.platform.memo import Memo
from actors.platform.timeline import Timeline, fits
from actors.plugin.policy import Mismatch
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.records import CancellationRow, ReservationRow
from director import handles, not_after
from tokens import (
    Address,
    Cancel,
    FreeStorage,
    HoldStorage,
    Message,
    Query,
    Reservation,
    Reserve,
    Reserved,
    Resource,
    Revoke,
    StopFlows,
    StorageHeld,
    Tables,
    Token,
    Vacate,
    WorkersDown,
)

# A booking is remembered for this long after its end, since a late cancellation must still lift its locks.
_GRACE = 3600.0


class TablesDue(Message, frozen=True):
    """The information period has passed since the last push."""


@register
class ReservationService(GridActor):
    """Owns a site's cores, memory, links and storage or, at grid level, the links between sites."""

    class Settings(GridActor.Settings):
        information: Peer | None = Field(None, description="Whom it pushes its tables to, when they change.")

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        background = grid.topology.background
        if background is not None and background.peak is None:
            reason = "reservations need to know how high a varying background load can go"
            raise Mismatch("network.background", f"{reason}; use a uniform or an empirical distribution")
        return ()

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._timelines: defaultdict[Resource, Timeline] = defaultdict(Timeline)
        self._capacities = Memo(self._find_capacity)
        self._room: tuple[tuple[Address, int], ...] = ()
        self._log = Tables(self.address, 0, 0.0, (), (), None)
        self._unlogged: list[tuple[Reservation, int]] = []
        self._bookings: dict[str, Reserve] = {}
        self._expiries: list[tuple[float, str]] = []
        self._cancelled_early: set[str] = set()
        self._down: defaultdict[Address, dict[int, Reservation]] = defaultdict(dict)
        self._record = self.recorder("reservations", ReservationRow)
        self._next_push = 0.0
        self._is_push_pending = False

    @handles(Query)
    def on_query(self, _: Query) -> Tables:
        return self._tables()

    @handles(Reserve)
    async def on_reserve(self, request: Reserve) -> Reserved:
        while self._expiries and self._expiries[0][0] < self.now:
            self._bookings.pop(heappop(self._expiries)[1], None)
        if refusal := self._too_late(request):
            return Reserved(self._tables(), refusal, None, True)
        if taken := self._book(request.reservations):
            return Reserved(self._tables(), f"{_lack(taken)}: {taken.resource[0]} was taken meanwhile")
        if request.locks or request.spaces:
            held = await self._ask_storage(HoldStorage(request.locks, request.spaces))
            if held.refusal:
                self._enter(request.reservations, -1)
                self._changed()
                return Reserved(self._tables(), held.refusal, held.unavailable)
        if request.booking in self._cancelled_early:  # its scheduler has stopped waiting
            await self._give_back(request)
            return Reserved(self._tables(), "no path: cancelled")
        if (request.locks or request.spaces) and (refusal := self._too_late(request)):  # the storage may have hung
            await self._give_back(request)
            return Reserved(self._tables(), refusal, None, True)
        self._keep(request)
        self._changed()
        return Reserved(self._tables())

    @handles(Cancel)
    async def on_cancel(self, cancel: Cancel) -> Tables | None:
        booking, is_asked = self._forget(cancel.booking), self.defer()
        if booking is None:
            self._cancelled_early.add(cancel.booking)
        else:
            if cancel.was_dispatched:
                self._stop_using(booking)
            await self._give_back(booking)
        return self._tables() if is_asked else None

    @handles(Vacate)
    def on_vacate(self, vacate: Vacate) -> None:
        if booking := self._forget(vacate.booking):  # its data has come, and its locks are lifted
            self._enter(booking.reservations, -1)
            self._changed()

    @handles(WorkersDown)
    def on_workers_down(self, news: WorkersDown) -> None:
        """A worker that is down counts as taken until further notice."""
        down = self._down[news.element]
        self._enter([down.pop(worker) for worker in sorted(down.keys() - news.workers)], -1)
        for worker in sorted(news.workers - down.keys()):
            resource = (f"{news.element}/{worker}", "cores")
            down[worker] = Reservation(resource, self.now, inf, self._capacities[resource], "")
            self._enter([down[worker]], 1)
        self._changed()

    @handles(TablesDue)
    def on_tables_due(self, _: TablesDue) -> None:
        self._is_push_pending = False
        self._changed()

    def _too_late(self, request: Reserve) -> str:
        late = next((each for each in request.reservations if not not_after(self.now, each.start)), None)
        return "" if late is None else f"{_lack(late)}: the request came too late for {late.resource[0]}"

    def _book(self, reservations: tuple[Reservation, ...]) -> Reservation | None:
        """Enter all of them; or none, and return the first that does not fit."""
        for index, reservation in enumerate(reservations):
            resource, start, end, amount, _ = reservation
            if not fits(self._timelines[resource].peak(start, end) + amount, self._capacities[resource]):
                self._enter(reservations[:index], -1)
                return reservation
            self._enter((reservation,), 1)
        return None

    def _enter(self, reservations: Iterable[Reservation], step: int) -> None:
        """Take these from now on or, with a step of -1, give them back."""
        now = self.now
        for reservation in reservations:
            timeline = self._timelines[reservation.resource]
            timeline.forget(now)
            timeline.add(max(reservation.start, now), reservation.end, step * reservation.amount)
            self._unlogged.append((reservation, step))

    def _keep(self, request: Reserve) -> None:
        common, ends = (self.now, request.booking, self.address, request.job), self.now
        for resource, start, end, amount, use in request.reservations:
            self._record((*common, use, *resource, start, end, float(amount)))
            ends = max(ends, end)
        for element, file, _, _, until in request.spaces:
            self._record((*common, file.name, element, "space", self.now, until, float(file.size)))
            ends = max(ends, until)
        self._bookings[request.booking] = request
        heappush(self._expiries, (ends + _GRACE, request.booking))

    def _forget(self, name: str) -> Reserve | None:
        booking = self._bookings.pop(name, None)
        if booking is not None:
            self.record("cancellations", CancellationRow(self.now, name, self.address))
        return booking

    async def _give_back(self, booking: Reserve) -> None:
        self._enter(booking.reservations, -1)
        if booking.locks or booking.spaces:
            await self._ask_storage(FreeStorage(booking.locks, booking.spaces))
        self._changed()

    async def _ask_storage(self, request: Token) -> StorageHeld:
        held: StorageHeld = await self.ask(self.grid.nics[self.site], request)
        self._room = held.room
        return held

    def _stop_using(self, booking: Reserve) -> None:
        self.send(NETWORK, StopFlows(tuple(each.use for each in booking.reservations if each.use != booking.job)))
        workers = (each.resource[0] for each in booking.reservations if each.resource[1] == "cores")
        for element in dict.fromkeys(worker.rpartition("/")[0] for worker in workers):
            self.send(element, Revoke(booking.booking))

    def _find_capacity(self, resource: Resource) -> float:
        name, aspect = resource
        if aspect not in ("cores", "memory"):
            return self.grid.topology.reservable(self.grid.link(name))
        element, _, number = name.rpartition("/")
        amount: int | None = getattr(self.grid.compute[element].group_of(int(number)), aspect)
        return inf if amount is None else amount

    def _tables(self) -> Tables:
        if self._unlogged or self._room != self._log.room:
            changes, self._unlogged = tuple(self._unlogged), []
            self._log = Tables(self.address, self._log.version + 1, self.now, changes, self._room, self._log)
        return self._log

    def _changed(self) -> None:
        """Push now or, if the last push was less than a period ago, when the period is over."""
        information = self.settings.information
        if information is None or self._is_push_pending:
            return
        if not_after(self._next_push, self.now):
            self._next_push = self.now + self.grid.rules.information_period
            self.send(information, self._tables())
        else:
            self._is_push_pending = True
            self.set_timer(TablesDue(), at=self._next_push)


def _lack(reservation: Reservation) -> str:
    return "no core" if reservation.resource[1] in ("cores", "memory") else "no path"
