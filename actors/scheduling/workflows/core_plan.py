"""Finding free cores in a workflow's plan."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf, nextafter

import numpy as np

from actors.platform.fitting import Column
from actors.platform.timeline import Timeline
from director import tolerance

Core = tuple[int, int]
"""A pool, and a number within it."""
Busy = Mapping[Core, Timeline]
"""The cores on which something else is planned. A plan copies a timeline before it changes it."""


def end_of_use(start: float, end: float) -> float:
    """Return until when a task holds its core. One that takes no time still has its instant, which none may span."""
    return max(end, nextafter(start, inf))


class CorePlan:
    """This has a timeline for each core, and columns that say which are worth searching. Idle cores join as needed."""

    def __init__(self, cores: Sequence[int], busy: Busy) -> None:
        self._sizes = cores
        self._busy = busy
        self._cores: list[Core] = list(busy)
        self._rows = {core: row for row, core in enumerate(busy)}
        self._timelines = list(busy.values())
        self._next = [0] * len(cores)
        self._idle = [0] * len(cores)
        self._owners = np.empty((2, len(busy) + 64), dtype=np.intp)
        self._summary = np.full((3, len(busy) + 64), inf)
        """For each core: when it is free for good, and bounds on the end and on the length of its earlier gaps."""
        if busy:
            self._owners[:, : len(busy)] = np.transpose(self._cores)
            self._summary[:2, : len(busy)] = [timeline.idle_from for timeline in self._timelines]
        for pool in range(len(cores)):
            self._keep_idle(pool, 1)

    def soonest(self, ready: Column, time: Column, insert: bool) -> tuple[Core, float] | None:
        """Return the core and the start with which a task of one core finishes first. Ties go to the first core.

        `ready` and `time` have the task's figures in each pool. It returns None if they rule out every pool.
        """
        count = len(self._cores)
        (pools, numbers), (idle_from, last_gap_ends, longest_gap) = self._owners[:, :count], self._summary[:, :count]
        ready, time = ready[pools], time[pools]
        starts = np.maximum(idle_from, ready)
        best, order = float((starts + time).min(initial=inf)), pools * 2**32 + numbers
        if best == inf:
            return None
        slack, bounds = tolerance(best), ready + time
        if insert:
            rows = ((bounds <= np.minimum(last_gap_ends, best) + slack) & (time <= longest_gap + slack)).nonzero()[0]
            served = -1
            for row in rows[order[rows].argsort()].tolist():
                if pools[row] != served and bounds[row] <= best + slack:
                    starts[row] = self._timelines[row].first_gap(0, float(ready[row]), float(time[row]))[0]
                    best = min(best, float(starts[row] + time[row]))
                    served = pools[row] if starts[row] == ready[row] else served  # its other cores cannot do better
        tied = (starts + time <= best + tolerance(best)).nonzero()[0]
        row = int(tied[order[tied].argmin()])
        return self._cores[row], float(starts[row])

    def together(
        self, pools: Sequence[int], cores: int, ready: float, time: float, insert: bool
    ) -> tuple[tuple[Core, ...], float] | None:
        """Return the cores of those pools on which a wide task can start first, and that start, or else None."""
        for pool in pools:
            self._keep_idle(pool, cores)
        gaps = [
            (opens, closes, core)
            for core, timeline in zip(self._cores, self._timelines, strict=True)
            if core[0] in pools
            for opens, closes in timeline.gaps(0, ready, inf, time if insert else inf)
            if closes == inf or (insert and opens + time <= closes + 1e-10)
        ]
        for start in dict.fromkeys(sorted(opens for opens, _, _ in gaps)[cores - 1 :]):
            free = sorted(
                {core for opens, closes, core in gaps if opens <= start < closes and start + time <= closes + 1e-10}
            )
            if len(free) >= cores:
                return tuple(free[:cores]), start
        return None

    def are_free(self, cores: Iterable[Core], start: float, end: float) -> bool:
        timelines = (self._timelines[self._rows[core]] for core in cores)
        return all(each.first_gap(0, start, end - start)[0] <= start + tolerance(start) for each in timelines)

    def take(self, core: Core, start: float, end: float) -> None:
        was_idle = self._timelines[self._rows[core]].idle_from == -inf
        self._take(core, start, end)
        if was_idle:
            self._idle[core[0]] -= 1
            self._keep_idle(core[0], 1)

    def _take(self, core: Core, start: float, end: float) -> None:
        row = self._rows[core]
        idle_from, _, longest_gap = self._summary[:, row].tolist()
        if self._timelines[row] is self._busy.get(core):
            self._timelines[row] = self._timelines[row].copy()
        self._timelines[row].add(start, end_of_use(start, end), 1)
        self._summary[0, row] = max(idle_from, end)
        if start > idle_from:
            self._summary[1:, row] = start, max(longest_gap, start - idle_from)

    def _keep_idle(self, pool: int, wanted: int) -> None:
        """See that the plan has this many wholly idle cores of a pool, as far as the pool has them."""
        while self._idle[pool] < wanted and self._next[pool] < self._sizes[pool]:
            if (pool, self._next[pool]) not in self._rows:
                self._enter((pool, self._next[pool]))
                self._idle[pool] += 1
            self._next[pool] += 1

    def _enter(self, core: Core) -> None:
        row = self._rows[core] = len(self._cores)
        if row == self._summary.shape[1]:
            self._summary, self._owners = np.hstack([self._summary] * 2), np.hstack([self._owners] * 2)
        self._summary[:, row], self._owners[:, row] = (0.0, -inf, -inf), core
        self._cores.append(core)
        self._timelines.append(Timeline())
