"""The ReservationService."""

from collections.abc import Iterable
from dataclasses import dataclass
from heapq import heappop, heappush
from math import inf
from typing import Any

from pydantic import Field

from actors.data.replication import ALREADY_THERE
from actors.platform import timeline as usage
from actors.platform.grid import NETWORK, Grid, GridActor, Mismatch
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.records import CancellationRow, ReservationRow
from director import handles, not_after
from tokens import (
    Address,
    Admission,
    Admit,
    Cancel,
    Lock,
    Missed,
    Pin,
    Query,
    Release,
    Reservation,
    Reserve,
    Reserved,
    Resource,
    Revoke,
    Space,
    StopFlows,
    Tables,
    Token,
    Usage,
    Vacate,
    Withdraw,
    WorkersDown,
)

# A booking is remembered for this long after its end, since a late cancellation must still lift its locks.
_GRACE = 3600.0


@dataclass(frozen=True, slots=True)
class TablesDue(Token):
    pass


@register
class ReservationService(GridActor):
    """Owns a site's cores, memory, links and storage or, at grid level, the links between sites."""

    class Settings(GridActor.Settings):
        information: Peer | None = Field(None, description="Whom it pushes its tables to, when they change.")

    @classmethod
    def consults(cls, settings: Any, grid: Grid) -> Iterable[str]:
        background = grid.topology.background
        if background is not None and background.peak is None:
            reason = "reservations need to know how high a varying background load can go"
            raise Mismatch("network.background", f"{reason}; use a uniform or an empirical distribution")
        return ()

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._usage: dict[Resource, Usage] = {}
        self._capacities: dict[Resource, float] = {}
        self._room: dict[Address, int] = {}
        self._bookings: dict[str, Reserve] = {}
        self._expiries: list[tuple[float, str]] = []
        self._cancelled_early: set[str] = set()
        self._down: dict[Address, frozenset[int]] = {}
        self._awaited: dict[str, tuple[str, float]] = {}
        self._version = 0
        self._untold: dict[Address, dict[Resource, Usage]] = {}
        self._next_push = 0.0
        self._push_pending = False

    @handles(Query)
    def on_query(self, _: Query) -> Tables:
        return self._news_for(self.sender)

    @handles(Missed)
    def on_missed(self, _: Missed) -> None:
        self._untold.pop(self.sender or "", None)

    @handles(Reserve)
    async def on_reserve(self, request: Reserve) -> Reserved:
        while self._expiries and self._expiries[0][0] < self.now:
            self._bookings.pop(heappop(self._expiries)[1], None)
        for space in request.spaces:
            if self._awaited.get(space.file.name, ("", -1.0))[1] >= self.now:
                return Reserved(self._news_for(self.sender), ALREADY_THERE, (space.element, space.file.name))
        refusal = self._book(request.reservations)
        if refusal:
            return Reserved(self._news_for(self.sender), refusal)
        # Locks come first, so that making room cannot evict what the same booking reads.
        claims: tuple[Lock | Space, ...] = (*request.locks, *request.spaces)
        for index, claim in enumerate(claims):
            token = (
                Pin(claim.file, claim.holder)
                if isinstance(claim, Lock)
                else Admit(claim.file, claim.ticket, claim.holder)
            )
            admission: Admission | None = await self.try_asking(claim.element, token)
            self._note_room(claim.element, admission)
            if admission is None or not admission.granted:
                await self._give_back(request.reservations, claims[:index])
                refusal = (
                    f"no {'replica' if isinstance(claim, Lock) else 'space'} for {claim.file.name} at {claim.element}"
                )
                return Reserved(self._news_for(self.sender), refusal, (claim.element, claim.file.name))
        if request.booking in self._cancelled_early:  # its scheduler has stopped waiting
            await self._give_back(request.reservations, claims)
            return Reserved(self._news_for(self.sender), "no path: cancelled")
        self._keep(request)
        self._changed()
        return Reserved(self._news_for(self.sender))

    @handles(Cancel)
    async def on_cancel(self, cancel: Cancel) -> Tables | None:
        booking, is_asked = self._forget(cancel.booking), self.defer()
        if booking is None:
            self._cancelled_early.add(cancel.booking)
        else:
            self._stop_using(booking)
            await self._give_back(booking.reservations, (*booking.locks, *booking.spaces))
        return self._news_for(self.sender) if is_asked else None

    @handles(WorkersDown)
    def on_workers_down(self, news: WorkersDown) -> None:
        """A worker that is down counts as taken until further notice."""
        for worker in sorted(news.workers ^ self._down.get(news.element, frozenset())):
            resource = (f"{news.element}/{worker}", "cores")
            cores = self._capacity(resource) * (1 if worker in news.workers else -1)
            self._update({resource: usage.plus(self._usage.get(resource, usage.IDLE), self.now, inf, cores, self.now)})
        self._down[news.element] = news.workers
        self._changed()

    @handles(Vacate)
    async def on_vacate(self, vacate: Vacate) -> None:
        booking = self._forget(vacate.booking)
        if booking is not None:  # its data has come, and its locks are lifted
            await self._give_back(booking.reservations, ())

    @handles(TablesDue)
    def on_tables_due(self, _: TablesDue) -> None:
        self._push_pending = False
        self._changed()

    def _book(self, reservations: tuple[Reservation, ...]) -> str:
        """Enter all of them, or none and say why."""
        booked: dict[Resource, Usage] = {}
        now = self.now
        for resource, start, end, amount, _ in reservations:
            before = booked.get(resource) or self._usage.get(resource, usage.IDLE)
            what = "core" if resource[1] in ("cores", "memory") else "path"
            if start < now and not not_after(now, start):
                return f"no {what}: the request came too late for {resource[0]}"
            if not usage.fits(usage.peak(before, start, end) + amount, self._capacity(resource)):
                return f"no {what}: {resource[0]} was taken meanwhile"
            booked[resource] = usage.plus(before, start, end, amount, now)
        self._update(booked)
        return ""

    def _keep(self, request: Reserve) -> None:
        rows = [
            (use, *resource, start, end, float(amount)) for resource, start, end, amount, use in request.reservations
        ]
        rows += [
            (file.name, element, "space", self.now, until, float(file.size))
            for element, file, _, _, until in request.spaces
        ]
        common = self.now, request.booking, self.address, request.job
        for row in rows:
            self.record("reservations", ReservationRow._make(common + row))
        self._bookings[request.booking] = request
        self._awaited |= {space.file.name: (space.ticket, space.until) for space in request.spaces}
        heappush(self._expiries, (max((row[4] for row in rows), default=self.now) + _GRACE, request.booking))

    def _forget(self, name: str) -> Reserve | None:
        booking = self._bookings.pop(name, None)
        if booking is not None:
            self.record("cancellations", CancellationRow(self.now, name, self.address))
        return booking

    async def _give_back(self, reservations: Iterable[Reservation], claims: Iterable[Lock | Space]) -> None:
        for resource, start, end, amount, _ in reservations:
            self._update({resource: usage.plus(self._usage[resource], start, end, -amount, self.now)})
        for claim in claims:
            if claim.holder is not None:
                self.send(claim.element, Release(claim.holder))
            if isinstance(claim, Space):
                if self._awaited.get(claim.file.name, ("", 0.0))[0] == claim.ticket:
                    del self._awaited[claim.file.name]
                self._note_room(claim.element, await self.try_asking(claim.element, Withdraw(claim.file, claim.ticket)))
        self._changed()

    def _stop_using(self, booking: Reserve) -> None:
        """Where things can fail, a booking may be cancelled after its job and flows have been dispatched."""
        if self.grid.rules.detection is not None:
            uses = [each.use for each in booking.reservations if each.use != booking.job]
            claims: tuple[Lock | Space, ...] = (*booking.locks, *booking.spaces)
            holders = [claim.holder for claim in claims if claim.holder]
            self.send(NETWORK, StopFlows((*uses, *holders, *(space.ticket for space in booking.spaces))))
            for element in {
                each.resource[0].rpartition("/")[0]: 0 for each in booking.reservations if each.resource[1] == "cores"
            }:
                self.send(element, Revoke(booking.booking))

    def _note_room(self, element: Address, admission: Admission | None) -> None:
        if admission is not None:
            self._room[element] = admission.free

    def _capacity(self, resource: Resource) -> float:
        if resource not in self._capacities:
            name, aspect = resource
            if aspect in ("cores", "memory"):
                element, _, number = name.rpartition("/")
                amount = getattr(self.grid.compute[element].group_of(int(number)), aspect)
                self._capacities[resource] = inf if amount is None else amount
            else:
                self._capacities[resource] = self.grid.topology.reservable(self.grid.link(name))
        return self._capacities[resource]

    def _update(self, changes: dict[Resource, Usage]) -> None:
        self._usage.update(changes)
        for untold in self._untold.values():
            untold.update(changes)

    def _news_for(self, listener: Address | None) -> Tables:
        resources = self._untold.get(listener or "", self._usage)
        self._untold[listener or ""] = {}
        self._version += 1
        return Tables(self._version, tuple(resources.items()), tuple(self._room.items()))

    def _changed(self) -> None:
        """Push now or, if the last push was less than a period ago, when the period is over."""
        information = self.settings.information
        if information is None or self._push_pending:
            return
        if not_after(self._next_push, self.now):
            self._next_push = self.now + self.grid.rules.information_period
            self.send(information, self._news_for(information))
        else:
            self._push_pending = True
            self.set_timer(TablesDue(), at=self._next_push)
