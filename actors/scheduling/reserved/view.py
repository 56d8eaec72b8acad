"""What one scheduler believes to be reserved."""

from collections.abc import Iterable

from actors.failures.suspects import Suspects
from actors.platform import timeline as usage
from actors.platform.grid import Grid
from tokens import Address, Reservation, Resource, Tables, Usage


class View:
    """The tables that have reached it, plus what it has itself planned and not yet had confirmed."""

    def __init__(self, grid: Grid) -> None:
        self.suspects = Suspects()
        self.room = {address: element.capacity for address, element in grid.storage.items()}
        self._reported: dict[Resource, Usage] = {}
        self._versions: dict[Resource | Address, int] = {}
        self._planned: dict[Resource, list[Reservation]] = {}
        self._combined: dict[Resource, Usage] = {}

    def __getitem__(self, resource: Resource) -> Usage:
        if resource not in self._planned:
            return self._reported.get(resource, usage.IDLE)
        combined = self._combined.get(resource)
        if combined is None:
            combined = self._reported.get(resource, usage.IDLE)
            for _, start, end, amount, _ in self._planned[resource]:
                combined = usage.plus(combined, start, end, amount, 0.0)
            self._combined[resource] = combined
        return combined

    def learn(self, tables: Tables) -> None:
        """Answers and pushes come by different ways, so the later version wins and not the later arrival."""
        version, versions = tables.version, self._versions
        for resource, reported in tables.usage:
            if version > versions.get(resource, -1):
                versions[resource], self._reported[resource] = version, reported
                self._combined.pop(resource, None)
        for element, free in tables.room:
            if version > versions.get(element, -1):
                versions[element], self.room[element] = version, free

    def plan(self, reservations: Iterable[Reservation]) -> None:
        for each in reservations:
            self._planned.setdefault(each.resource, []).append(each)
            self._combined.pop(each.resource, None)

    def drop(self, reservations: Iterable[Reservation]) -> None:
        for each in reservations:
            planned = self._planned[each.resource]
            planned.remove(each)
            self._combined.pop(each.resource, None)
            if not planned:
                del self._planned[each.resource]
