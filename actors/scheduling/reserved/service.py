"""The ReservationService, which grants and cancels advance reservations."""

from collections import defaultdict
from collections.abc import Coroutine, Iterable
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
    """This tells a reservation service that the information period has passed since its last push."""


@register
class ReservationService(GridActor):
    """Owns a site's cores, memory, links and storage or, at grid level, the links between sites."""

    class Settings(GridActor.Settings):
        information: Peer | None = Field(
            None, description="It sends its reservations to this information service when they change."
        )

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
    def on_reserve(self, request: Reserve) -> Reserved | Coroutine[Any, Any, Reserved]:
        """Grant all of a request or none. It becomes a conversation only if the site's storage must agree too."""
        now, expiries = self.now, self._expiries
        while expiries and expiries[0][0] < now:
            self._bookings.pop(heappop(expiries)[1], None)
        if refusal := self._too_late(request):
            return Reserved(self._tables(), refusal, None, True)
        if taken := self._book(request.reservations):
            return Reserved(self._tables(), f"{_lack(taken)}: {taken.resource[0]} was taken meanwhile")
        if request.locks or request.spaces or request.booking in self._cancelled_early:
            return self._confirm(request)
        return self._grant(request)

    async def _confirm(self, request: Reserve) -> Reserved:
        """Get a request's locks and room, and grant it unless it has been cancelled or has become late meanwhile."""
        if request.locks or request.spaces:
            held = await self._ask_storage(HoldStorage(request.locks, request.spaces))
            if held.refusal:
                self._enter(request.reservations, -1)
                self._changed()
                return Reserved(self._tables(), held.refusal, held.unavailable)
        if request.booking in self._cancelled_early:  # Its scheduler has stopped waiting.
            await self._give_back(request)
            return Reserved(self._tables(), "no path: cancelled")
        if refusal := self._too_late(request):  # The storage may have hung.
            await self._give_back(request)
            return Reserved(self._tables(), refusal, None, True)
        return self._grant(request)

    @handles(Cancel)
    async def on_cancel(self, cancel: Cancel) -> Tables | None:
        """Give a booking back. A cancellation may overtake its request, which is then refused when it comes."""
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
        """Count each worker that is down as fully reserved until further notice."""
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
        """Return the reason to refuse a request of which some part should have begun already, or else nothing."""
        now = self.now
        for each in request.reservations:
            if each.start < now and not not_after(now, each.start):
                return f"{_lack(each)}: the request came too late for {each.resource[0]}"
        return ""

    def _book(self, reservations: tuple[Reservation, ...]) -> Reservation | None:
        """Take all of these. If one does not fit, take none and return that one."""
        now = self.now
        for each in reservations:
            timeline = self._timelines[each.resource]
            if not fits(timeline.peak(each.start, each.end) + each.amount, self._capacities[each.resource]):
                self._enter(reservations[: reservations.index(each)], -1)
                return each
            timeline.add(each.start, each.end, each.amount, now)
            self._unlogged.append((each, 1))
        return None

    def _enter(self, reservations: Iterable[Reservation], sign: int) -> None:
        """Take what is left of these, whether or not they fit, or with a sign of -1 give it back."""
        now = self.now
        for each in reservations:
            self._timelines[each.resource].add(each.start, each.end, sign * each.amount, now)
            self._unlogged.append((each, sign))

    def _grant(self, request: Reserve) -> Reserved:
        """Record a booking that has been taken, remember it for a cancellation, and return the answer."""
        now = ends = self.now
        name, address, job, record = request.booking, self.address, request.job, self._record
        for each in request.reservations:
            resource, aspect = each.resource
            record((now, name, address, job, each.use, resource, aspect, each.start, each.end, float(each.amount)))
            if each.end > ends:
                ends = each.end
        for element, file, _, _, until in request.spaces:
            record((now, name, address, job, file.name, element, "space", now, until, float(file.size)))
            ends = max(ends, until)
        self._bookings[name] = request
        heappush(self._expiries, (ends + _GRACE, name))
        self._changed()
        return Reserved(self._tables())

    def _forget(self, name: str) -> Reserve | None:
        """Record the cancellation of a booking and return it, or return None if there is no such booking."""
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
        """Stop the flows of a booking, and tell its elements not to run its job."""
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
        """Return the latest page of the log, after adding one if anything has changed."""
        if self._unlogged or self._room != self._log.room:
            changes, self._unlogged = tuple(self._unlogged), []
            self._log = Tables(self.address, self._log.version + 1, self.now, changes, self._room, self._log)
        return self._log

    def _changed(self) -> None:
        """Push the tables now or, if the last push was less than a period ago, when the period is over."""
        information = self.settings.information
        if information is None or self._is_push_pending:
            return
        now = self.now
        if self._next_push <= now or not_after(self._next_push, now):
            self._next_push = now + self.grid.rules.information_period
            self.send(information, self._tables())
        else:
            self._is_push_pending = True
            self.set_timer(TablesDue(), at=self._next_push)


def _lack(reservation: Reservation) -> str:
    return "no core" if reservation.resource[1] in ("cores", "memory") else "no path"
