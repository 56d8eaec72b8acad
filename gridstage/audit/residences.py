"""When each replica was in each cache."""

from collections import defaultdict
from math import inf
from typing import Any

import numpy as np

from director import not_after
from gridstage.results.arrays import Floats, Mask, Positions, take, tolerance
from gridstage.results.joins import Index, bisect_each
from gridstage.results.tables import Table


class Residences:
    """A residence is the time that one replica spent in one cache, from its admission until it left.

    Residences are numbered, and the arrays hold their times. A time that never came is infinite. Events that are out
    of turn are passed over here, since the rule `cache` reports them.
    """

    def __init__(self, replicas: Table[Any], keys: Positions) -> None:
        """Find the residences in `replicas`. `keys` has a number for the element and the file of each of its rows."""
        order, events = keys.argsort(kind="stable"), replicas.categories("event")
        keys, times, is_admission = keys[order], replicas.numbers("time")[order], events.among("admitted")[order]
        self.admitted = times[is_admission]
        self._index = Index(keys[is_admission])
        latest = is_admission.cumsum() - 1
        is_known = take(keys[is_admission], latest, -1) == keys
        self.stored, self.evicted = np.full((2, len(self.admitted)), inf)
        for earliest, kinds in ((self.stored, ["stored"]), (self.evicted, ["evicted", "withdrawn", "lost", "deleted"])):
            own = is_known & events.among(*kinds)[order]
            np.minimum.at(earliest, latest[own], times[own])
        self._protections: defaultdict[int, list[tuple[float, float]]] = defaultdict(list)
        own = is_known & events.among("protected", "released")[order]
        changes = latest[own].tolist(), times[own].tolist(), events.among("protected")[order][own].tolist()
        for residence, time, is_protected in zip(*changes, strict=True):
            periods = self._protections[residence]
            periods[:] = (
                [*periods, (time, inf)] if is_protected else [(began, min(end, time)) for began, end in periods]
            )

    def all_of(self, keys: Positions) -> tuple[Positions, Positions]:
        """Return each residence of each of these replicas, after the position of its key."""
        return self._index.pairs(keys)

    def during(self, keys: Positions, began: Floats, ended: Floats) -> Positions:
        """Return for each replica a residence that was admitted by `began`, or -1 if there is none.

        It is the first of them that lasts until `ended`, or else the last.
        """
        low, high = self._index.ranges(keys)
        last = bisect_each(self.admitted, began + tolerance(began), low, high, "right") - 1
        found = np.where(last < low, -1, last)
        # Usually the residence before the last ended well before, and no closer look is needed.
        tied = (last > low).nonzero()[0]
        tied = tied[(self.evicted[last[tied] - 1] >= began[tied] - 1e-3) | (began[tied] > ended[tied])]
        low, last, ended = low[tied], last[tied], ended[tied]
        lasting = np.minimum(bisect_each(self.evicted, ended - tolerance(ended), low, last + 1, "left"), last)
        # A replica may have been withdrawn, and admitted again at that instant.
        while (is_withdrawn := (lasting < last) & (self.stored[lasting] == inf)).any():
            lasting += is_withdrawn
        found[tied] = lasting
        return found

    def are_protected(self, residences: Positions, times: Floats) -> Mask:
        """Say for each residence whether it was protected at its time."""
        verdicts = [
            any(not_after(began, time) and not_after(time, ended) for began, ended in self._protections.get(own, ()))
            for own, time in zip(residences.tolist(), times.tolist(), strict=True)
        ]
        return np.array(verdicts, bool)
