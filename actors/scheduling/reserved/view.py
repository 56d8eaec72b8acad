"""What one scheduler believes to be reserved."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import repeat

from actors.failures.suspects import Suspects
from actors.platform.timeline import Timeline
from tokens import Address, Reservation, Resource, Tables


class View(dict[Resource, Timeline]):
    """A view holds what one scheduler believes to be reserved, as a timeline for each resource.

    It has what the reservation services' logs have said, and what the scheduler has planned and not yet had confirmed.
    A change is applied only when its resource is next looked up. By then many changes are over, and a plan and its
    confirmation cancel out. The dict itself holds just the timelines for which no change is waiting.
    """

    __slots__ = ("_logs", "_timelines", "_versions", "_waiting", "room", "suspects", "time")

    def __init__(self) -> None:
        self.suspects = Suspects()
        self.room: dict[Address, int] = {}
        """The free room of the storage elements that it has heard of. The others are empty."""
        self._timelines: defaultdict[Resource, Timeline] = defaultdict(Timeline)
        self._waiting: dict[Resource, dict[Reservation, int]] = {}
        self._versions: dict[Address, int] = {}
        self._logs: dict[Resource, list[list[Reservation]]] = {}
        self.time = 0.0
        """The time of the latest news. What lies before it is forgotten."""

    def __missing__(self, resource: Resource) -> Timeline:
        timeline = self[resource] = self._timelines[resource]
        if resource in self._waiting:
            now = self.time
            for reservation, times in self._waiting.pop(resource).items():
                if times and reservation.end > now:
                    timeline.add(reservation.start, reservation.end, reservation.amount * times, now)
        return timeline

    def learn(self, tables: Tables | None) -> None:
        """Read the pages of a service's log that are new. Answers and pushes bring them in any order."""
        if tables is None or tables.version <= (known := self._versions.get(tables.owner, 0)):
            return
        self._versions[tables.owner] = tables.version
        if tables.time > self.time:
            self.time = tables.time
        if tables.room:
            self.room.update(tables.room)
        while tables is not None and tables.version > known:
            self._note(tables.changes)
            tables = tables.previous

    def plan(self, reservations: Iterable[Reservation]) -> None:
        """Count these as taken, although no service has granted them yet."""
        self._note(zip(reservations, repeat(1)))

    def drop(self, reservations: Iterable[Reservation]) -> None:
        """Undo `plan`. Those that were granted count again through their service's log."""
        self._note(zip(reservations, repeat(-1)))

    def watch(self, resources: Iterable[Resource]) -> list[Reservation]:
        """Return a list to which each reservation of these resources is added from now on, when it comes or goes."""
        log: list[Reservation] = []
        for resource in resources:
            self._logs.setdefault(resource, []).append(log)
        return log

    def _note(self, changes: Iterable[tuple[Reservation, int]]) -> None:
        waiting, logs = self._waiting, self._logs
        for reservation, sign in changes:
            resource = reservation.resource
            if (own := waiting.get(resource)) is None:
                self.pop(resource, None)
                waiting[resource] = {reservation: sign}
            else:
                own[reservation] = own.get(reservation, 0) + sign
            if logs:
                for log in logs.get(resource, ()):
                    log.append(reservation)
