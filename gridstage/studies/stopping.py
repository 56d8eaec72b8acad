"""Defines the rule that says when cells have been run often enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from gridstage.studies.cell_runs import CellRuns
from gridstage.studies.intervals import MeanEstimate, estimate, estimate_difference
from gridstage.studies.metrics import Measure

USUAL_LEAST_RUNS = 30
"""With fewer runs than this, a sample too often misses the long tail of a skewed figure."""
LEAST_RUNS_WITH_FAILURES = 5
"""If fewer runs than this meet a failure, they say little about what one costs."""


@dataclass(frozen=True)
class StoppingRule:
    """The rule asks for `least` to `most` runs, until both ends of each interval are within `precision` of the mean."""

    least: int
    most: int
    level: float
    precision: float | None
    """This is a share of the mean, or None if the number of runs is fixed."""
    once_if_exact: bool = False
    """This says whether one run is enough for cells that draw no random numbers."""
    allow_for_skew: bool = True

    def mean_of(self, cell_runs: CellRuns, measure: Measure) -> MeanEstimate:
        """Estimate the mean of a measure over a cell's runs, at the rule's level of confidence."""
        values = cell_runs.values(measure)
        return estimate(values, self.level, is_exact=cell_runs.is_exact, allow_for_skew=self.allow_for_skew)

    def differences(
        self, compared: Sequence[CellRuns], measure: Measure, level: float
    ) -> dict[tuple[int, int], MeanEstimate]:
        """Estimate the paired difference of every two cells, by their positions in `compared`."""
        values, is_exact = [each.values(measure) for each in compared], [each.is_exact for each in compared]
        return {
            (a, b): estimate_difference(
                values[a], values[b], level, is_exact=is_exact[a] and is_exact[b], allow_for_skew=self.allow_for_skew
            )
            for a, b in combinations(range(len(compared)), 2)
        }

    def is_met(self, cohort: Sequence[CellRuns], measures: Sequence[Measure]) -> bool:
        """Say whether these cells, which have all been run on the same seeds, can stop."""
        runs = len(cohort[0].outcomes)
        if runs >= self.most or (self.once_if_exact and all(cell_runs.is_exact for cell_runs in cohort)):
            return True
        if runs < self.least or any(map(lacks_failures, cohort)):
            return False
        means = (self.mean_of(cell_runs, measure) for cell_runs in cohort for measure in measures)
        if not all(mean.is_settled and self.is_precise(mean) for mean in means):
            return False
        # Two cells may differ only in a rare event, which few of their runs have met so far.
        differences = (self.differences(cohort, measure, self.level).values() for measure in measures)
        return all(difference.is_settled for each in differences for difference in each)

    def is_precise(self, estimated: MeanEstimate) -> bool:
        """Say whether an interval is narrow enough. It is if no run gave a value, as more would hardly help."""
        count, mean, low, high, _ = estimated
        if self.precision is None or mean is None:
            return True
        if low is None or high is None:
            return False
        return low == high or (count >= self.least and max(high - mean, mean - low) <= self.precision * abs(mean))


def lacks_failures(cell_runs: CellRuns) -> bool:
    """Say whether the cell's grid can fail by chance, and too few of its runs have shown what happens then."""
    wanted = min(LEAST_RUNS_WITH_FAILURES, len(cell_runs.successes))
    return cell_runs.can_fail and not cell_runs.is_exact and cell_runs.runs_with_failures < wanted
