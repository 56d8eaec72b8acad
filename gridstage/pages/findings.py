"""What several parts of a run's report need, worked out once so that their figures agree."""

from functools import cached_property

import numpy as np

from gridstage.pages.phases import Phases
from gridstage.pages.series import Floats, Positions, Span, numbers, positions_in
from gridstage.pages.traffic import Traffic
from gridstage.pages.waits import Waits
from gridstage.results.run import RunData


def _span_of(results: RunData) -> Span:
    """Series begin with the first submission, or with data that was written or moved before it."""
    written = (time for event, time in results.files.zipped("event", "time") if event == "written")
    start = min([*results.jobs.column("submit"), *results.transfers.column("start"), *written], default=0.0)
    end = max([*results.jobs.column("returned"), *results.transfers.column("finish")], default=0.0)
    return Span(start, end if end > start else start + 1.0)


class Findings:
    def __init__(self, results: RunData) -> None:
        self.results = results
        self.span = _span_of(results)

    @cached_property
    def phases(self) -> Phases:
        return Phases.of(self.results)

    @cached_property
    def traffic(self) -> Traffic:
        return Traffic(self.results, self.span)

    @cached_property
    def waits(self) -> Waits:
        return Waits(self.results, self.phases, self.traffic)

    @cached_property
    def queueing(self) -> tuple[Floats, Floats, Positions]:
        """The start, end and site of each wait in a queue: that phase of the jobs done, and those of other attempts."""
        attempts, phases = self.results.attempts, self.phases
        others = positions_in(["done"], attempts.column("status")) < 0
        sites = positions_in(self.results.grid.sites, attempts.column("site"))
        waits = [(*stretch, phases.sites) for stretch in phases.stretches("queueing")]
        waits.append((numbers(attempts, "arrived")[others], numbers(attempts, "placed")[others], sites[others]))
        starts, ends, where = map(np.concatenate, zip(*waits, strict=True))
        return starts[ends > starts], ends[ends > starts], where[ends > starts]
