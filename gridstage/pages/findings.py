"""What several parts of a run's report need, worked out once so that their figures agree."""

from functools import cached_property

import numpy as np

from gridstage.analysis.reckoning import Reckoning
from gridstage.analysis.usage import waits_for_cores
from gridstage.pages.link_usage import LinkUsage
from gridstage.pages.phases import Phases
from gridstage.pages.reasons import Ending, endings_of
from gridstage.pages.series import Span
from gridstage.pages.waits import Waits
from gridstage.results.arrays import Floats, Positions
from gridstage.results.run import RunData


def _span_of(results: RunData) -> Span:
    """Return the time that series cover. It begins with the first submission, or with data that came before that."""
    jobs, transfers, files = results.jobs, results.transfers, results.files
    written = files.cells_at("time", files.categories("event").among("written").nonzero()[0])
    starts = np.concatenate([jobs.numbers("submit"), transfers.numbers("start"), written])
    start = float(starts.min()) if len(starts) else 0.0
    end = float(max(jobs.numbers("returned").max(initial=0), transfers.numbers("finish").max(initial=0)))
    return Span(start, end if end > start else start + 1.0)


class Findings:
    """This holds a run's results, and makes each analysis of them when a part of the report first asks for it."""

    def __init__(self, results: RunData) -> None:
        self.results = results
        self.span = _span_of(results)
        self.reckoning = Reckoning.of(results)

    @cached_property
    def endings(self) -> list[Ending]:
        return endings_of(self.results)

    @cached_property
    def phases(self) -> Phases:
        return Phases.of(self.results, self.reckoning)

    @cached_property
    def traffic(self) -> LinkUsage:
        return LinkUsage(self.results, self.span)

    @cached_property
    def waits(self) -> Waits:
        return Waits(self.results, self.phases, self.traffic)

    @cached_property
    def queueing(self) -> tuple[Floats, Floats, Positions]:
        """The start, end and site of each wait in a queue: that phase of the jobs done, and all other waits."""
        results, phases = self.results, self.phases
        waits = [(*stretch, phases.sites) for stretch in phases.stretches("queueing")]
        waits.append(
            waits_for_cores(results.grid, results.tables, ~results.attempts.categories("status").among("done"))
        )
        lasting = [[part[ends > starts] for part in (starts, ends, where)] for starts, ends, where in waits]
        starts, ends, where = map(np.concatenate, zip(*lasting, strict=True))
        return starts, ends, where
