"""What each job that is done waited for: a queue, a link, a store, a failure or its broker."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridstage.pages.blocking import blocked
from gridstage.pages.causes import NOTHING, Cause, Share
from gridstage.pages.data_waits import DataWaits
from gridstage.pages.link_usage import LinkUsage
from gridstage.pages.phases import Phases, rows_among
from gridstage.results.run import RunData


class Total(NamedTuple):
    """This says how long one cause held jobs up in all, and how many jobs."""

    cause: Cause
    seconds: float
    jobs: int


class Waits:
    """This divides among causes all of each job's response time that its own work did not need."""

    def __init__(self, results: RunData, phases: Phases, traffic: LinkUsage) -> None:
        self._results, self._phases = results, phases
        self._shares = [share for share in self._all_shares(traffic) if share.seconds.any()]

    def of_job(self, row: int) -> list[tuple[Cause, float]]:
        """Return the waits of the job in that row of the phases, longest first."""
        waited = (share for share in self._shares if share.seconds[row] > NOTHING)
        own = ((share.causes[share.which[row]], float(share.seconds[row])) for share in waited)
        return sorted(own, key=lambda each: -each[1])

    @cached_property
    def totals(self) -> list[Total]:
        """Each cause that held any job up, greatest first."""
        seconds, jobs = defaultdict[Cause, float](float), Counter[Cause]()
        for share in self._shares:
            waited = share.seconds > NOTHING
            sums, counts = (np.bincount(share.which[waited], each) for each in (share.seconds[waited], None))
            for index in counts.nonzero()[0]:
                seconds[share.causes[index]] += float(sums[index])
                jobs[share.causes[index]] += int(counts[index])
        return sorted((Total(cause, seconds[cause], jobs[cause]) for cause in jobs), key=lambda total: -total.seconds)

    def main_data_wait_at(self, element: str) -> Cause | None:
        """Return what kept the cores of an element waiting for data the longest."""
        there = self._phases.elements == list(self._results.grid.compute).index(element)
        staging = [share for share in self._shares if share.causes and share.causes[0].phase == "staging"]
        sums = [(np.bincount(share.which[there], share.seconds[there], 1), share) for share in staging]
        if not sums:
            return None
        seconds, share = max(sums, key=lambda each: each[0].max())
        return share.causes[seconds.argmax()] if seconds.max() > NOTHING else None

    def _all_shares(self, traffic: LinkUsage) -> Iterator[Share]:
        yield from self._plain()
        yield from self._placing()
        yield self._queueing()
        yield self._failures()
        yield from DataWaits(self._results, self._phases, traffic).shares()
        yield self._sharing()

    def _plain(self) -> Iterator[Share]:
        for phase, words in (
            ("waiting for files", "files that did not exist yet"),
            ("waiting for parents", "parent tasks"),
        ):
            yield Share.of_one(self._phases.seconds(phase), Cause(words, phase))
        for phase, words in (("awaiting its turn", "tasks planned earlier on"), ("site overhead", "the overhead of")):
            causes = [Cause(f"{words} {name}", phase) for name in self._results.grid.compute]
            yield Share(self._phases.seconds(phase), causes, self._phases.elements)

    def _placing(self) -> Iterator[Share]:
        outages = blocked(self._results, self._phases)
        words = "a pilot" if self._results.pilots else "a decision on where to run"
        yield Share.of_one(self._phases.seconds("being placed") - outages.seconds, Cause(words, "being placed"))
        yield outages

    def _queueing(self) -> Share:
        words = "reserved cores at {}" if self._results.reservations else "cores in the queue of {}"
        causes = [Cause(words.format(name), "queueing", name) for name in self._results.grid.compute]
        return Share(self._phases.seconds("queueing"), causes, self._phases.elements)

    def _sharing(self) -> Share:
        """Return the time lost to sharing cores.

        On a time-shared element a job never queues, but computes more slowly.
        """
        phases, elements = self._phases, self._results.grid.compute.values()
        is_shared = np.array([element.time_shared for element in elements], dtype=bool)[phases.elements]
        slower = phases.seconds("computing") - self._results.jobs.numbers("computing")[phases.jobs]
        causes = [Cause(f"a share of the cores of {element.address}", "computing") for element in elements]
        return Share(np.where(is_shared, np.maximum(slower, 0), 0), causes, phases.elements)

    def _failures(self) -> Share:
        """Return the time of each job's earlier attempts, all put down to the element where the last was lost."""
        losses, elements = self._results.losses, list(self._results.grid.compute)
        rows, which = rows_among(self._results, self._phases.jobs, losses), np.zeros(len(self._phases.jobs), np.int32)
        which[rows[rows >= 0]] = losses.categories("element").positions_in(elements)[rows >= 0] + 1  # The last stays.
        words = ["earlier attempts that did not finish", *(f"attempts that were lost at {name}" for name in elements)]
        return Share(
            self._phases.seconds("earlier attempts"), [Cause(each, "earlier attempts") for each in words], which
        )
