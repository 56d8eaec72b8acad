"""An index of the times at which an element's workers have cores free, so that a search need not visit each."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from actors.platform.fitting import Column
from actors.platform.timeline import NEARLY, lasts
from actors.scheduling.reserved.view import View
from actors.scheduling.reserved.workers import Worker
from director import tolerance

_LONGEST_LOG = 4096
"""After this many changes the log is emptied, and the tables that were not searched meanwhile are dropped."""


class Gaps(NamedTuple):
    """These columns have, in no order, intervals in which workers have cores free, and the rank of each one's worker."""

    ranks: NDArray[np.int64]
    opens: Column
    closes: Column

    def where(self, is_kept: NDArray[np.bool_]) -> "Gaps":
        return Gaps(self.ranks[is_kept], self.opens[is_kept], self.closes[is_kept])

    def lasting(self, duration: float) -> "Gaps":
        """Return those that last `duration`, rounding aside."""
        _, opens, closes = self
        shortfalls = opens + duration - closes
        is_kept = (shortfalls <= tolerance(opens.max(initial=0.0) + duration)) & (opens < closes)
        for row in (is_kept & (shortfalls > 0)).nonzero()[0].tolist():
            is_kept[row] = lasts(opens.item(row), closes.item(row), duration)
        return self.where(is_kept)


class _Table:
    """A table has a row for each gap of each worker in which no more of its cores are taken than its limit."""

    def __init__(self, limits: Sequence[float]) -> None:
        self.limits = limits
        self.changes_read = 0
        self._ranks, self._opens, self._closes, self._lengths = array("q"), array("d"), array("d"), array("d")
        self._rows_of: list[list[int]] = [[] for _ in limits]
        """Each worker's rows, in order of time."""
        self._spare_rows: list[int] = []

    def renew(self, worker: Worker, view: View, start: float, end: float) -> None:
        """Read a worker's gaps from `start` until `end` afresh, with those that touch that time."""
        rows, opens, closes, now = self._rows_of[worker.rank], self._opens, self._closes, view.time
        if end <= now or (limit := self.limits[worker.rank]) < 0:
            return
        if rows and closes[rows[0]] <= now:
            self._remove(rows, 0, bisect_right(rows, now, key=closes.__getitem__))
        first = bisect_left(rows, start, key=closes.__getitem__)
        stop = bisect_right(rows, end, first, key=opens.__getitem__)
        if first < stop:
            start, end = min(start, opens[rows[first]]), max(end, closes[rows[stop - 1]])
            self._remove(rows, first, stop)
        gaps = view[worker.cores_key].gaps(limit, max(start, now), end)
        rows[first:first] = [self._add(worker.rank, *gap) for gap in gaps if gap[0] < gap[1]]

    def search(self, start: float, end: float, duration: float) -> Gaps:
        """Return the parts from `start` until `end` of the gaps, if they last `duration`, rounding aside."""
        # Most gaps of a long backlog are far too short, and one comparison rules those out.
        rows = (np.frombuffer(self._lengths) > duration - NEARLY).nonzero()[0]
        opens = np.maximum(np.frombuffer(self._opens)[rows], start)
        closes = np.minimum(np.frombuffer(self._closes)[rows], end)
        return Gaps(np.frombuffer(self._ranks, np.int64)[rows], opens, closes).lasting(duration)

    def _add(self, rank: int, opens: float, closes: float) -> int:
        if not self._spare_rows:
            self._spare_rows.append(len(self._ranks))
            for column in (self._ranks, self._opens, self._closes, self._lengths):
                column.append(0)
        row = self._spare_rows.pop()
        self._ranks[row], self._opens[row], self._closes[row], self._lengths[row] = rank, opens, closes, closes - opens
        return row

    def _remove(self, rows: list[int], first: int, stop: int) -> None:
        for row in rows[first:stop]:
            self._lengths[row] = -inf
            self._spare_rows.append(row)
        del rows[first:stop]


class GapIndex:
    """This finds the gaps of all an element's workers at once, as a scheduler's view has them.

    It has a table for each number of free cores that has been asked for. A table is brought up to date when it is next
    searched, and only where reservations have come or gone.
    """

    def __init__(self, workers: Sequence[Worker], view: View) -> None:
        self._workers = workers
        self._view = view
        self._worker_of = {worker.cores_key: worker for worker in workers}
        self._changes = view.watch(self._worker_of)
        self._tables: dict[tuple[int, float], _Table] = {}

    def gaps(self, free: int, start: float, end: float, duration: float, most_taken: float = inf) -> Gaps:
        """Return the intervals from `start` until `end` that last `duration`, in which a worker has `free` cores free.

        With `most_taken`, no more than that many of its cores may be taken either.
        """
        if len(self._changes) > _LONGEST_LOG:
            self._empty_log()
        if (table := self._tables.get((free, most_taken))) is None:
            table = self._tables[free, most_taken] = self._new_table(free, most_taken)
        self._catch_up(table)
        return table.search(start, end, duration)

    def _new_table(self, free: int, most_taken: float) -> _Table:
        table = _Table([min(worker.cores - free, most_taken) for worker in self._workers])
        for worker in self._workers:
            table.renew(worker, self._view, -inf, inf)
        table.changes_read = len(self._changes)
        return table

    def _catch_up(self, table: _Table) -> None:
        for changed in dict.fromkeys(self._changes[table.changes_read :]):
            table.renew(self._worker_of[changed.resource], self._view, changed.start, changed.end)
        table.changes_read = len(self._changes)

    def _empty_log(self) -> None:
        self._tables = {key: table for key, table in self._tables.items() if table.changes_read}
        for table in self._tables.values():
            self._catch_up(table)
            table.changes_read = 0
        self._changes.clear()
