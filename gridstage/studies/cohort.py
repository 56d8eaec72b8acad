"""Schedules the runs of cells that share their seeds and stop together."""

from collections import defaultdict
from collections.abc import Mapping

from gridstage.studies.cell_runs import CellRuns, Measures
from gridstage.studies.outcomes import RunOutcome, RunRequest
from gridstage.studies.stopping import StoppingRule


class Cohort:
    """A cohort is a set of cells that run on the same seeds until the stopping rule is met for all of them.

    It ends at the fewest seeds, taken in order, that meet the rule. So the order in which runs happen to finish has no
    effect on the result.
    """

    def __init__(
        self,
        runs_by_cell: Mapping[int, CellRuns],
        rule: StoppingRule,
        measures: Measures,
        first_seed: int,
        stored: Mapping[RunRequest, RunOutcome],
    ) -> None:
        """`runs_by_cell` is filled as outcomes come to count. The runs in `stored` are not performed again."""
        self.is_over = False
        self._runs_by_cell = runs_by_cell
        self._rule = rule
        self._measures = measures
        self._first_seed = first_seed
        self._seeds_counted = 0
        self._needs_many_runs = not rule.once_if_exact
        self._ahead: defaultdict[int, dict[int, RunOutcome]] = defaultdict(dict)
        """These outcomes do not count yet. They are kept by their seed's position and their cell."""
        names = {metric.name for metric in measures.metrics}
        usable = {run: outcome for run, outcome in stored.items() if outcome.figures.keys() >= names}
        every_run = (
            RunRequest(cell, seed) for seed in range(first_seed, first_seed + rule.most) for cell in runs_by_cell
        )
        self._unstarted = (run for run in every_run if run not in usable)
        self._next = next(self._unstarted, None)
        for run, outcome in usable.items():
            self.add(run, outcome)

    @property
    def expected(self) -> int:
        """Return the least number of runs that will count in the end."""
        return self._seeds_expected * len(self._runs_by_cell)

    @property
    def done(self) -> int:
        """Return how many of the expected runs have ended."""
        expected = self._seeds_expected
        ahead = sum(len(outcomes) for position, outcomes in self._ahead.items() if position < expected)
        return self._seeds_counted * len(self._runs_by_cell) + ahead

    @property
    def _seeds_expected(self) -> int:
        if self.is_over:
            return self._seeds_counted
        return max(self._rule.least if self._needs_many_runs else 1, self._seeds_counted + 1)

    def urgency(self) -> tuple[int, int] | None:
        """Rank the next run, lowest first, or give None if there is none to start now.

        Runs that may prove needless come last, so they go only to workers that would be idle.
        """
        if self.is_over or self._next is None:
            return None
        position = self._next.seed - self._first_seed
        beyond_need = max(position + 1 - self._seeds_expected, 0)
        return None if beyond_need and not self._needs_many_runs else (beyond_need, position)

    def take_run(self) -> RunRequest:
        """Return the run that `urgency` ranked."""
        assert self._next is not None
        run, self._next = self._next, next(self._unstarted, None)
        return run

    def add(self, run: RunRequest, outcome: RunOutcome) -> None:
        """Take note of a run's outcome. It counts once every cell has ended that seed and all the earlier ones."""
        if run.seed < self._first_seed:
            return
        self._needs_many_runs |= outcome.is_random
        self._ahead[run.seed - self._first_seed][run.cell] = outcome
        while not self.is_over and len(self._ahead[self._seeds_counted]) == len(self._runs_by_cell):
            outcomes = self._ahead.pop(self._seeds_counted)
            for cell, cell_runs in self._runs_by_cell.items():
                cell_runs.outcomes.append(outcomes[cell])
            self._seeds_counted += 1
            self._measures.learn_from(outcomes.values())
            self.is_over = self._rule.is_met(list(self._runs_by_cell.values()), self._measures.listed())
