"""An index of the times at which an element's workers have cores free, so that a search need not visit each."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import inf, log2
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from actors.platform.fitting import Column, Positions
from actors.platform.timeline import NEARLY, lasts
from actors.scheduling.reserved.view import View
from actors.scheduling.reserved.workers import Worker
from director import tolerance

_OPENS, _CLOSES = itemgetter(0), itemgetter(1)
_MEMORY_CLASSES_PER_DOUBLING = 4
_LONGEST_LOG = 4096
"""After this many changes the log is emptied, and the tables that were not searched meanwhile are dropped."""


class Room(NamedTuple):
    """A worker has this room while it has that many cores and that much memory free, and few enough cores taken."""

    cores: int
    memory: int
    most_taken: float = inf


class Gaps(NamedTuple):
    """These columns have intervals in which workers have room, in no order, with each worker's rank and free cores."""

    ranks: Positions
    cores: Column
    opens: Column
    closes: Column

    @classmethod
    def of(cls, rows: Column) -> "Gaps":
        """Return the gaps that an array has as its rows."""
        return cls(rows[:, 0].astype(np.intp), rows[:, 1], rows[:, 2], rows[:, 3])

    def where(self, is_kept: NDArray[np.bool_]) -> "Gaps":
        rows = is_kept.nonzero()[0]
        return Gaps(self.ranks[rows], self.cores[rows], self.opens[rows], self.closes[rows])

    def lasting(self, duration: float) -> NDArray[np.bool_]:
        """Say of each gap whether it lasts `duration`, rounding aside."""
        _, _, opens, closes = self
        shortfalls = opens + duration - closes
        is_long = shortfalls <= 0
        is_nearly = shortfalls <= tolerance(opens.max(initial=0.0) + duration)
        for row in (is_long != is_nearly).nonzero()[0].tolist():
            is_long[row] = opens[row] < closes[row] and lasts(opens.item(row), closes.item(row), duration)
        return is_long


_WIDTH = len(Gaps._fields)


class _Table:
    """A table has a row for each gap in which a worker has one kind of room. The rows of past gaps are used again."""

    def __init__(self, room: Room, workers: Sequence[Worker], view: View) -> None:
        self.changes_read = 0
        self._room = room
        self._view = view
        self._cells = array("d")
        self._lengths = array("d")
        self._spare_rows: list[int] = []
        self._gaps_of: list[list[tuple[float, float, int]]] = [[] for _ in workers]
        """Each worker's gaps in order of time, with their rows."""
        for worker in workers:
            self.renew(worker, -inf, inf)

    def renew(self, worker: Worker, start: float, end: float) -> None:
        """Read a worker's gaps from `start` until `end` afresh, with those that touch that time."""
        cores, memory, most_taken = self._room
        known, now = self._gaps_of[worker.rank], self._view.time
        if end <= now or worker.cores < cores:
            return
        if known and known[0][1] <= now:
            self._remove(known, 0, bisect_right(known, now, key=_CLOSES))
        first = bisect_left(known, start, key=_CLOSES)
        stop = bisect_right(known, end, first, key=_OPENS)
        if first < stop:
            start, end = min(start, known[first][0]), max(end, known[stop - 1][1])
            self._remove(known, first, stop)
        gaps = self._view[worker.cores_key].gaps(min(worker.cores - cores, most_taken), max(start, now), end)
        if memory:
            gaps = worker.with_memory(gaps, memory, 0.0, self._view)
        known[first:first] = [self._add(worker, opens, closes) for opens, closes in gaps if opens < closes]

    def rows_of_nearly(self, duration: float) -> Column:
        """Return the rows of all gaps but those that are clearly too short, as most of a long backlog's are."""
        rows = (np.frombuffer(self._lengths) > duration - NEARLY).nonzero()[0]
        return np.frombuffer(self._cells).reshape(-1, _WIDTH).take(rows, 0)

    def _add(self, worker: Worker, opens: float, closes: float) -> tuple[float, float, int]:
        if self._spare_rows:
            row = self._spare_rows.pop()
            self._lengths[row] = closes - opens
        else:
            row = len(self._lengths)
            self._lengths.append(closes - opens)
        self._cells[row * _WIDTH : (row + 1) * _WIDTH] = array("d", (worker.rank, self._room.cores, opens, closes))
        return opens, closes, row

    def _remove(self, known: list[tuple[float, float, int]], first: int, stop: int) -> None:
        for _, _, row in known[first:stop]:
            self._lengths[row] = -inf
            self._spare_rows.append(row)
        del known[first:stop]


class GapIndex:
    """This finds the gaps of all an element's workers at once, as a scheduler's view has them.

    It has a table for each kind of room that has been asked for. A table is brought up to date when it is next
    searched, and only where reservations have come or gone.
    """

    def __init__(self, workers: Sequence[Worker], view: View) -> None:
        self._workers = workers
        self._view = view
        self._has_memory = any(worker.memory is not None for worker in workers)
        self._rank_of = {key: worker.rank for worker in workers for key in (worker.cores_key, worker.memory_key)}
        self._changes = view.watch(self._rank_of)
        self._tables: dict[Room, _Table] = {}
        self._least_memories: dict[int, int] = {}

    def common_memory(self, memory: int) -> int:
        """Return the least of the similar amounts of memory that have been asked about, so that they share a table."""
        if not memory or not self._has_memory:
            return 0
        size_class = int(log2(memory) * _MEMORY_CLASSES_PER_DOUBLING)
        least = self._least_memories[size_class] = min(memory, self._least_memories.get(size_class, memory))
        return least

    def gaps(self, rooms: Sequence[Room], start: float, end: float, duration: float) -> Gaps:
        """Return the intervals in which workers have these rooms, cut down to the time from `start` until `end`.

        All that last `duration` are among them. Some others may be too, which may even close before they open.
        """
        if len(self._changes) > _LONGEST_LOG:
            self._empty_log()
        found = [self._table(room).rows_of_nearly(duration) for room in rooms]
        ranks, cores, opens, closes = Gaps.of(found[0] if len(found) == 1 else np.concatenate(found))
        return Gaps(ranks, cores, np.maximum(opens, start), np.minimum(closes, end))

    def _table(self, room: Room) -> _Table:
        """Return the table for this room, with all changes entered."""
        if (table := self._tables.get(room)) is None:
            table = self._tables[room] = _Table(room, self._workers, self._view)
        elif unread := self._changes[table.changes_read :]:
            changed = {(self._rank_of[each.resource], each.start, each.end) for each in unread}
            for rank, start, end in changed:
                table.renew(self._workers[rank], start, end)
        table.changes_read = len(self._changes)
        return table

    def _empty_log(self) -> None:
        self._tables = {room: self._table(room) for room, table in self._tables.items() if table.changes_read}
        for table in self._tables.values():
            table.changes_read = 0
        self._changes.clear()
