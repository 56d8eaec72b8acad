"""When cores are free, in a plan."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf

import numpy as np

from actors.scheduling.queued.knowledge import Column
from director import tolerance

Busy = Mapping[tuple[int, int], Sequence[tuple[float, float]]]
"""By pool and core, the intervals that are taken."""


class Gaps:
    """Every free interval of every core, as columns. A core is entered only when the one before it is in use."""

    def __init__(self, cores: Sequence[int], busy: Busy) -> None:
        self._cores = cores
        self._taken = set(busy)
        self._next = [0] * len(cores)
        self._idle = [0] * len(cores)
        self._count = 0
        self._times = np.empty((2, 64))
        self._owners = np.empty((2, 64), dtype=np.intp)
        for (pool, core), intervals in busy.items():
            opens = 0.0
            for start, end in (*sorted(intervals), (inf, inf)):
                if opens < start:
                    self._add(pool, core, opens, start)
                opens = max(opens, end)
        for pool in range(len(cores)):
            self._keep_idle(pool, 1)

    def soonest(self, ready: Column, time: Column, insert: bool) -> tuple[int, int, float] | None:
        """For one core: the gap, pool and start that finish first, given each pool's figures. Ties go to the first."""
        (opens, closes), (pools, cores) = self._times[:, : self._count], self._owners[:, : self._count]
        starts = np.maximum(opens, ready[pools])
        ends = starts + time[pools]
        ends[(ends > closes + 1e-10) if insert else (closes < inf)] = inf
        best = float(ends.min(initial=inf))
        if best == inf:
            return None
        tied = (ends <= best + tolerance(best)).nonzero()[0]
        gap = int(tied[(pools[tied] * 2**32 + cores[tied]).argmin()])
        return gap, int(pools[gap]), float(starts[gap])

    def together(
        self, pools: Sequence[int], cores: int, ready: float, time: float, insert: bool
    ) -> tuple[tuple[int, ...], float] | None:
        """For several cores of those pools: their gaps and the earliest start."""
        for pool in pools:
            self._keep_idle(pool, cores)
        own = np.isin(self._owners[0, : self._count], pools).nonzero()[0]
        opens, closes = np.maximum(self._times[0, own], ready), self._times[1, own]
        usable = (opens + time <= closes + 1e-10) if insert else (closes == inf)
        own, opens, closes = own[usable], opens[usable], closes[usable]
        for start in np.unique(np.sort(opens)[cores - 1 :]).tolist():
            free = own[(opens <= start) & (start + time <= closes + 1e-10)].tolist()
            by_core = dict(sorted((self.core_of(gap), gap) for gap in free))
            if len(by_core) >= cores:
                return tuple(by_core.values())[:cores], start
        return None

    def core_of(self, gap: int) -> tuple[int, int]:
        return int(self._owners[0, gap]), int(self._owners[1, gap])

    def are_free(self, gaps: Iterable[int], start: float, end: float) -> bool:
        return all(self._times[0, gap] <= start and end <= self._times[1, gap] + 1e-10 for gap in gaps)

    def take(self, gap: int, start: float, end: float) -> None:
        opens, (pool, core) = float(self._times[0, gap]), self.core_of(gap)
        self._times[0, gap] = end
        if opens < start:
            self._add(pool, core, opens, start)
        if (pool, core) not in self._taken:
            self._taken.add((pool, core))
            self._idle[pool] -= 1
            self._keep_idle(pool, 1)

    def _keep_idle(self, pool: int, wanted: int) -> None:
        while self._idle[pool] < wanted and self._next[pool] < self._cores[pool]:
            if (pool, self._next[pool]) not in self._taken:
                self._add(pool, self._next[pool], 0.0, inf)
                self._idle[pool] += 1
            self._next[pool] += 1

    def _add(self, pool: int, core: int, opens: float, closes: float) -> None:
        if self._count == self._times.shape[1]:
            self._times, self._owners = np.hstack([self._times] * 2), np.hstack([self._owners] * 2)
        self._times[:, self._count], self._owners[:, self._count] = (opens, closes), (pool, core)
        self._count += 1
