"""The time before placement during which an outage stood in a job's way."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import inf

import numpy as np

from gridstage.pages.causes import NOTHING, Cause, Share
from gridstage.pages.damage import Dependencies
from gridstage.pages.phases import Phases
from gridstage.results.arrays import Floats, Mask, groups
from gridstage.results.run import RunData

_PHASE = "being placed"


def blocked(results: RunData, phases: Phases) -> Share:
    """Return the part of each job's time of being placed during which something that it needed was down.

    Overlapping outages count once, and all of a job's time is put down to the one that covered most of it.
    """
    grid, outages = results.grid, _Outages(results)
    causes = [Cause(f"the end of an outage of {target}", _PHASE) for target in outages.targets]
    seconds, which = np.zeros(len(phases.jobs)), np.zeros(len(phases.jobs), np.int32)
    if not causes:
        return Share(seconds, causes, which)
    elements, stretches = list(grid.compute.values()), phases.stretches(_PHASE)
    # Only those jobs are looked at whose wait met an outage of their own element, or of anything that is no element.
    has_met = outages.meet(outages.targets.keys() - grid.compute.keys(), stretches)
    for element, own in zip(elements, groups(phases.elements, len(elements)), strict=True):
        if element.address in outages.targets:
            has_met[own] |= outages.meet([element.address], [(starts[own], ends[own]) for starts, ends in stretches])
    rows = (has_met & (phases.seconds(_PHASE) > NOTHING)).nonzero()[0]
    names = results.jobs.cells_at("job", phases.jobs[rows])
    dependencies = Dependencies(results, set(names))
    for row, name in zip(rows.tolist(), names, strict=True):
        element = elements[phases.elements[row]]
        targets = dict.fromkeys([element.address, element.site, *dependencies.of(name, element.site)])
        pieces = [
            piece
            for starts, ends in stretches
            for target in targets
            for piece in outages.within(target, starts[row], ends[row])
        ]
        reached = -inf
        for start, end, _ in sorted(pieces):
            seconds[row] += max(end - max(start, reached), 0)
            reached = max(reached, end)
        which[row] = max(pieces, key=lambda piece: piece[1] - piece[0])[2] if pieces else 0
    return Share(seconds, causes, which)


class _Outages:
    """This knows when each target was down as a whole, in periods that do not overlap."""

    def __init__(self, results: RunData) -> None:
        self._periods: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for row in sorted((row for row in results.failures if not row.workers), key=lambda row: row.start):
            own, start, end = self._periods[row.target], row.start, inf if row.finish is None else row.finish
            if own and start <= own[-1][1]:
                own[-1] = own[-1][0], max(own[-1][1], end)
            else:
                own.append((start, end))
        self.targets = {target: index for index, target in enumerate(self._periods)}

    def meet(self, targets: Iterable[str], stretches: list[tuple[Floats, Floats]]) -> Mask:
        """Say for each job whether any of its stretches of time overlaps a period of one of the targets."""
        periods = sorted(period for target in targets for period in self._periods[target])
        starts, ends = np.array([(-inf, -inf), *periods]).T
        reached = np.maximum.accumulate(ends)
        verdicts: Mask = np.any([reached[starts.searchsorted(until) - 1] > since for since, until in stretches], axis=0)
        return verdicts

    def within(self, target: str, since: float, until: float) -> Iterator[tuple[float, float, int]]:
        """Yield the parts of its periods between these times, each with the target's position."""
        own = self._periods.get(target, [])
        first = bisect_right(own, since, key=lambda period: period[1])
        for start, end in own[first : bisect_left(own, until, key=lambda period: period[0])]:
            yield max(start, since), min(end, until), self.targets[target]
