"""What one scheduler believes to be reserved."""

from collections import defaultdict
from collections.abc import Iterable

from actors.failures.suspects import Suspects
from actors.platform.timeline import Timeline
from tokens import Address, Reservation, Resource, Tables


class View(dict[Resource, Timeline]):
    """A view holds what one scheduler believes to be reserved, as a timeline for each resource.

    It has what the reservation services' logs have said, and what the scheduler has planned and not yet had confirmed.
    A change is applied only when its resource is next looked up. By then many changes are over, and a plan and its
    confirmation cancel out. The dict itself holds just the timelines for which no change is waiting.
    """

    __slots__ = ("_latest", "_timelines", "_versions", "_waiting", "room", "suspects")

    def __init__(self) -> None:
        self.suspects = Suspects()
        self.room: dict[Address, int] = {}
        """The free room of the storage elements that it has heard of. The others are empty."""
        self._timelines: defaultdict[Resource, Timeline] = defaultdict(Timeline)
        self._waiting: defaultdict[Resource, list[tuple[Reservation, int]]] = defaultdict(list)
        self._versions: dict[Address, int] = {}
        self._latest = 0.0

    def __missing__(self, resource: Resource) -> Timeline:
        timeline = self[resource] = self._timelines[resource]
        if (changes := self._waiting.pop(resource, None)) is None:
            return timeline
        latest = self._latest
        totals: dict[Reservation, int] = {}
        for reservation, sign in changes:
            if reservation.end > latest:
                totals[reservation] = totals[reservation] + sign if reservation in totals else sign
        for reservation, times in totals.items():
            if times:
                timeline.add(reservation.start, reservation.end, reservation.amount * times, latest)
        return timeline

    def learn(self, tables: Tables | None) -> None:
        """Read the pages of a service's log that are new. Answers and pushes bring them in any order."""
        if tables is None or tables.version <= (known := self._versions.get(tables.owner, 0)):
            return
        self._versions[tables.owner] = tables.version
        if tables.time > self._latest:
            self._latest = tables.time
        if tables.room:
            self.room.update(tables.room)
        waiting, outdate = self._waiting, self.pop
        while tables is not None and tables.version > known:
            for change in tables.changes:
                own = waiting[change[0].resource]
                if not own:
                    outdate(change[0].resource, None)
                own.append(change)
            tables = tables.previous

    def plan(self, reservations: Iterable[Reservation], sign: int = 1) -> None:
        """Count these as taken, although no service has granted them yet."""
        waiting = self._waiting
        for reservation in reservations:
            own = waiting[reservation.resource]
            if not own:
                self.pop(reservation.resource, None)
            own.append((reservation, sign))

    def drop(self, reservations: Iterable[Reservation]) -> None:
        """Undo `plan`. Those that were granted count again through their service's log."""
        self.plan(reservations, -1)
