"""What one scheduler believes to be reserved."""

from collections import defaultdict
from collections.abc import Iterable

from actors.failures.suspects import Suspects
from actors.platform.timeline import Timeline
from tokens import Address, Reservation, Resource, Tables


class View:
    """What the reservation services' logs have told it, plus what it has itself planned and not yet had confirmed."""

    def __init__(self) -> None:
        self.suspects = Suspects()
        self.room: dict[Address, int] = {}
        """The free room of the storage elements that it has heard of. The others are empty."""
        self._timelines: defaultdict[Resource, Timeline] = defaultdict(Timeline)
        self._versions: dict[Address, int] = {}
        self._latest = 0.0
        # Changes wait until their resource is looked at. By then many are over, and a plan and its confirmation cancel.
        self._changes: defaultdict[Resource, dict[Reservation, int]] = defaultdict(dict)

    def __getitem__(self, resource: Resource) -> Timeline:
        timeline = self._timelines[resource]
        if resource in self._changes:
            timeline.forget(latest := self._latest)
            for (_, start, end, amount, _), times in self._changes.pop(resource).items():
                if times and end > latest:
                    timeline.add(start if start > latest else latest, end, amount * times)
        return timeline

    def learn(self, tables: Tables | None) -> None:
        """Answers and pushes come by different ways, so it reads whatever pages of the log are new to it."""
        if tables is None or tables.version <= (known := self._versions.get(tables.owner, 0)):
            return
        self._versions[tables.owner], self._latest = tables.version, max(self._latest, tables.time)
        self.room.update(tables.room)
        while tables is not None and tables.version > known:
            for reservation, step in tables.changes:
                own = self._changes[reservation.resource]
                own[reservation] = own.get(reservation, 0) + step
            tables = tables.previous

    def plan(self, reservations: Iterable[Reservation], step: int = 1) -> None:
        for reservation in reservations:
            own = self._changes[reservation.resource]
            own[reservation] = own.get(reservation, 0) + step

    def drop(self, reservations: Iterable[Reservation]) -> None:
        self.plan(reservations, -1)
