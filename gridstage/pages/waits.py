"""What each job that is done waited for: a queue, a link, a store, a failure or its broker."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridstage.pages.phases import Phases
from gridstage.pages.series import Floats, Positions, numbers, positions_in
from gridstage.pages.traffic import Traffic, name_of
from gridstage.results.run import RunData

NOTHING = 1e-9
"""Seconds that are only an error of rounding."""


class Cause(NamedTuple):
    """Something that can hold a job up. Its `words` complete "The job waited for"."""

    words: str
    phase: str
    element: str = ""
    """For a queue, the compute element."""


class Total(NamedTuple):
    cause: Cause
    seconds: float
    jobs: int


@dataclass(frozen=True)
class _Share:
    """A part of each job's time, in the order of `Phases`, and for each job a position in `causes`."""

    seconds: Floats
    causes: list[Cause]
    which: Positions


class Waits:
    """Divides among causes all of each job's response time that its own work did not need."""

    def __init__(self, results: RunData, phases: Phases, traffic: Traffic) -> None:
        self._results, self._phases, self._traffic = results, phases, traffic
        names = results.jobs.column("job")
        self._names = [names[job] for job in phases.jobs.tolist()]
        self._shares = [*self._plain(), self._queueing(), self._failures(), *self._staging(), self._sharing()]

    def of_job(self, row: int) -> list[tuple[Cause, float]]:
        """Give the waits of the job in that row of the phases, longest first."""
        own = ((share.causes[share.which[row]], float(share.seconds[row])) for share in self._shares)
        return sorted((each for each in own if each[1] > NOTHING), key=lambda each: -each[1])

    @cached_property
    def totals(self) -> list[Total]:
        """Each cause that held any job up, greatest first."""
        totals = []
        for share in self._shares:
            waited = share.seconds > NOTHING
            sums, counts = (np.bincount(share.which[waited], each) for each in (share.seconds[waited], None))
            totals += [Total(share.causes[i], float(sums[i]), int(counts[i])) for i in counts.nonzero()[0]]
        return sorted(totals, key=lambda total: -total.seconds)

    def main_data_wait_at(self, element: str) -> Cause | None:
        """Give what kept the cores of an element waiting for data the longest."""
        there = self._phases.elements == list(self._results.grid.compute).index(element)
        staging = [share for share in self._shares if share.causes[0].phase == "staging"]
        sums = [(np.bincount(share.which[there], share.seconds[there], 1), share) for share in staging]
        seconds, share = max(sums, key=lambda each: each[0].max())
        return share.causes[seconds.argmax()] if seconds.max() > NOTHING else None

    def _whole(self, seconds: Floats, words: str, phase: str) -> _Share:
        return _Share(seconds, [Cause(words, phase)], np.zeros(len(seconds), dtype=np.intp))

    def _plain(self) -> Iterator[_Share]:
        for phase, words in (("waiting for parents", "parent tasks"), ("being placed", "a decision on where to run")):
            yield self._whole(self._phases.seconds(phase), words, phase)
        turns = [Cause(f"tasks planned earlier on {name}", "awaiting its turn") for name in self._results.grid.compute]
        yield _Share(self._phases.seconds("awaiting its turn"), turns or [Cause("", "")], self._phases.elements)

    def _queueing(self) -> _Share:
        words = "reserved cores at {}" if self._results.reservations else "cores in the queue of {}"
        causes = [Cause(words.format(name), "queueing", name) for name in self._results.grid.compute]
        return _Share(self._phases.seconds("queueing"), causes or [Cause("", "")], self._phases.elements)

    def _sharing(self) -> _Share:
        """On a time-shared element a job never queues. It computes more slowly instead."""
        phases, elements = self._phases, self._results.grid.compute.values()
        is_shared = np.array([element.time_shared for element in elements], dtype=bool)[phases.elements]
        slower = phases.seconds("computing") - numbers(self._results.jobs, "computing")[phases.jobs]
        causes = [Cause(f"a share of the cores of {element.address}", "computing") for element in elements]
        return _Share(np.where(is_shared, np.maximum(slower, 0), 0), causes or [Cause("", "")], phases.elements)

    def _failures(self) -> _Share:
        """All of a job's earlier attempts are put down to the element where the last of them was lost."""
        last = dict(self._results.losses.zipped("job", "element"))
        elements = list(self._results.grid.compute)
        which = positions_in(elements, map(last.get, self._names)) + 1 if last else np.zeros_like(self._phases.jobs)
        words = ["earlier attempts that did not count", *(f"attempts that were lost at {name}" for name in elements)]
        return _Share(
            self._phases.seconds("earlier attempts"), [Cause(each, "earlier attempts") for each in words], which
        )

    def _staging(self) -> Iterator[_Share]:
        """While a job's data moved, it waited for the fullest link on the way of the transfer that arrived last."""
        phases, transfers = self._phases, self._results.transfers
        staging = phases.seconds("staging")
        rows, own = self._transfers_awaited() if staging.any() else (np.empty(0, np.intp), np.empty(0, np.intp))
        start, finish = numbers(transfers, "start")[own], numbers(transfers, "finish")[own]
        began = np.min([np.where(end > begin, begin, np.inf) for begin, end in phases.stretches("staging")], axis=0)
        matters = (finish > began[rows]) & (finish <= phases.bounds[rows, -1] + NOTHING)
        order = matters.nonzero()[0][np.argsort(finish[matters], kind="stable")]
        first, last, which = np.full(len(staging), np.inf), np.zeros(len(staging)), np.zeros(len(staging), np.intp)
        np.minimum.at(first, rows[order], start[order])
        last[rows[order]] = finish[order]  # Of several values for one job, the last stays.
        which[rows[order]] = self._traffic.fullest[own[order]] + 1 if len(order) else 0
        moving = np.clip(last - np.maximum(first, began), 0, staging)
        yield _Share(moving, [Cause(words, "staging") for words in self._ways()], which)
        yield self._whole(staging - moving, "data that had not begun to move", "staging")

    def _ways(self) -> Iterator[str]:
        grid = self._results.grid
        yield "data on links without a limit"
        for hop in self._traffic.hops:
            if hop.link.name in grid.storage:
                yield f"data {'into' if hop.direction == 'back' else 'from'} the store {hop.link.name}"
            else:
                yield f"data over the link {name_of(hop, grid)}"

    def _transfers_awaited(self) -> tuple[Positions, Positions]:
        """Pair rows of the phases with the transfers of their inputs: their own, and those that they joined."""
        results = self._results
        transfers = results.transfers
        rows = positions_in(self._names, transfers.column("job"))
        rows[np.array(transfers.column("purpose"), dtype=object) == "output"] = -1
        pairs = [np.column_stack([rows, np.arange(len(rows))])]
        joined = [row for row in results.inputs.zipped("found", "job", "file", "site", "time") if row[0] == "joined"]
        arrivals = defaultdict(list)
        for index, (file, site, finish) in enumerate(
            transfers.zipped("file", "destination", "finish") if joined else ()
        ):
            arrivals[file, site].append((finish, index))
        for own in arrivals.values():
            own.sort()
        for row, (_, _, file, site, time) in zip(
            positions_in(self._names, [each[1] for each in joined]), joined, strict=True
        ):
            if (at := bisect_left(arrivals[file, site], (time, -1))) < len(arrivals[file, site]):
                pairs.append(np.array([[row, arrivals[file, site][at][1]]]))
        both = np.concatenate(pairs)
        return both[both[:, 0] >= 0, 0], both[both[:, 0] >= 0, 1]
