"""For how long jobs and pilots held their cores, with the overhead after them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from math import inf, nextafter
from typing import Any

from actors import Platform
from gridstage.analysis.outages import Downtime
from gridstage.results.tables import Table

_WITH_END_OVERHEAD = ("done", "discarded", "killed", "idle", "old", "drained")


@cache
def shares_of(workers: str) -> tuple[tuple[int, int], ...]:
    """Return each worker's number and the cores taken there, from an attempt's cell such as `0x2 1x1`."""
    return tuple((int(number), int(cores)) for number, _, cores in (each.partition("x") for each in workers.split()))


class Holding:
    """This says which pilot each attempt ran in, and when its cores were free again."""

    def __init__(self, grid: Platform, tables: Mapping[str, Table[Any]]) -> None:
        self._grid, self._holders = grid, (tables["attempts"], tables["pilots"])
        self.downtime = Downtime(grid, tables["failures"])
        self._pilots: defaultdict[tuple[str, int], list[Any]] = defaultdict(list)
        for pilot in sorted(tables["pilots"], key=lambda pilot: (pilot.placed, pilot.finish)):
            self._pilots[pilot.element, pilot.worker].append(pilot)

    def pilot_of(self, attempt: Any) -> Any:
        """Return the row of the pilot within which an attempt ran, or None."""
        if not self._pilots or not attempt.workers:
            return None
        own = self._pilots.get((attempt.element, shares_of(attempt.workers)[0][0]), [])
        last = bisect_right(own, attempt.placed, key=lambda pilot: pilot.placed)
        return next((each for each in own[max(last - 2, 0) : last][::-1] if attempt.finish <= each.finish), None)

    def last_release(self) -> float:
        """Return when the last cores of any attempt or pilot were free again, or 0 if none were held."""
        last = max(float(table.numbers("finish").max(initial=0.0)) for table in self._holders)
        longest = max((element.end_overhead for element in self._grid.compute.values()), default=0.0)
        late = (row for table in self._holders for _, row in table.rows_where(table.numbers("finish") + longest > last))
        return max([last, *map(self.released, late)])

    def released(self, row: Any) -> float:
        """Return when the cores of an attempt or of a pilot were free again. A failure cuts the overhead short."""
        overhead, is_pilot = self._grid.compute[row.element].end_overhead, hasattr(row, "pilot")
        if not overhead or row.status not in _WITH_END_OVERHEAD or (not is_pilot and self.pilot_of(row)):
            return float(row.finish)
        workers = [row.worker] if is_pilot else [worker for worker, _ in shares_of(row.workers)]
        # An outage that ended at the very finish, of a job that took no time, must not hide the next one.
        end, times = row.finish + overhead, (row.finish, nextafter(row.finish, inf))
        outages = [
            self.downtime.during(row.element, time, end, worker) for worker in (None, *workers) for time in times
        ]
        return float(min((each[0] for each in outages if each and each[0] >= row.finish), default=end))
