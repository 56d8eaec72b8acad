"""Collects the runs of one cell, and the measures that they have."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gridstage.studies.metrics import Measure, Metric
from gridstage.studies.outcomes import RunOutcome
from topologies import ScenarioError


@dataclass
class CellRuns:
    """This holds the outcomes of one cell that count, in order of seed."""

    can_fail: bool = False
    """This says whether the cell's scenario has a source of failures."""
    outcomes: list[RunOutcome] = field(default_factory=list)

    @property
    def successes(self) -> list[RunOutcome]:
        return [outcome for outcome in self.outcomes if not outcome.error]

    @property
    def is_exact(self) -> bool:
        """Say whether the cell draws no random numbers. Runs that differ show that it does, from whatever source."""
        if any(outcome.is_random for outcome in self.outcomes):
            return False
        successes = self.successes
        return all((each.digest, each.figures) == (successes[0].digest, successes[0].figures) for each in successes)

    @property
    def runs_with_failures(self) -> int:
        """Return the number of runs in which some part of the grid went down."""
        return sum(outcome.count("failures") > 0 for outcome in self.outcomes)

    def values(self, measure: Measure) -> list[float | None]:
        return [measure.value_in(outcome) for outcome in self.outcomes]

    def total(self, figure: str, runs: int | None = None) -> float:
        """Add up a count of the summary over the first `runs` runs, or over all."""
        return sum(outcome.count(figure) for outcome in self.outcomes[:runs])


class Measures:
    """This lists the measures that a study estimates. A grouped metric's groups become known as runs show them."""

    def __init__(self, metrics: Sequence[Metric], most_groups: int) -> None:
        self.metrics = metrics
        self._most_groups = most_groups
        self._groups: dict[str, set[str]] = {metric.name: set() for metric in metrics}

    def learn_from(self, outcomes: Iterable[RunOutcome]) -> None:
        """Add the groups that these runs have. Raises `ScenarioError` if a metric has too many."""
        for outcome in outcomes:
            for name, groups in self._groups.items():
                if isinstance(measurement := outcome.figures.get(name), Mapping):
                    groups.update(measurement)
                if len(groups) > self._most_groups:
                    cause = f"{name} has more than the {self._most_groups:,} groups that this study can compare"
                    raise ScenarioError(f"metrics: {cause}; group by a column with fewer values")

    def listed(self) -> list[Measure]:
        """Return each metric or, in its place, its groups in order of name."""
        measures: list[Measure] = []
        for metric in self.metrics:
            groups = sorted(self._groups[metric.name], key=_natural_order)
            measures += [Measure(metric, group) for group in groups] or [Measure(metric)]
        return list({measure.name: measure for measure in measures}.values())


def _natural_order(name: str) -> tuple[str, str]:
    """Return a sort key that puts user2 before user10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
