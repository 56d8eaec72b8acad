"""Defines what a study measures in each run."""

import re
from collections.abc import Mapping
from functools import cache
from math import isfinite
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

from actors import Platform
from actors.plugin.registry import METRIC
from gridstage.analysis.reckoning import Reckoning
from gridstage.analysis.summary import summarise
from gridstage.results.tables import Table
from gridstage.running import Results, run
from gridstage.studies.outcomes import Measurement, RunOutcome
from topologies.documents.tree import text_of

Better: TypeAlias = Literal["lower", "higher"] | None

_SECONDS = re.compile(r"makespan|.*response.*|.*_(wait|queued|return|delay|time)")
_HIGHER_IS_BETTER = re.compile(r"jobs_done|satisfiability|.*_hit_rate|availability|rules_met")
_LOWER_IS_BETTER = re.compile(
    rf"{_SECONDS.pattern}|.*_(rejected|failed|killed|lost|unwritten|unmet|errors|slowdown)|(pilot_idle|idle|wasted)_.*"
    r"|bytes_moved|false_suspicions|tape_mounts|energy|cost"
)
"""A figure that is in neither list has no winner, which is the safe verdict for one that is added later."""


class Metric:
    """A metric gives one number for each run, or one for each group in it.

    To define one, subclass this, give it a `name` and a `measure`, and `@register` it.
    """

    kind: ClassVar[str] = METRIC
    name: str
    unit: str = ""
    better: Better = None
    """This says which way is better. Without it, a verdict says which setting is higher, and not which wins."""
    of_absent_group: float | None = None
    """A group has this value in a run that lacks it. With None, that run is left out of the group's mean."""

    def measure(self, results: Results) -> float | Mapping[Any, float | None] | None:
        """Return the run's figure, or a mapping from each group to its figure, or None if the run has none."""
        raise NotImplementedError

    def name_of_group(self, group: str) -> str:
        """Return the name that one group's figure has in the study's tables."""
        return f"{self.name}({group})"


class SummaryMetric(Metric):
    """This metric is one key of a run's summary, such as `makespan`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.unit = "s" if _SECONDS.fullmatch(name) else {"bytes_moved": "B", "energy": "J"}.get(name, "")
        self.better = (
            "higher" if _HIGHER_IS_BETTER.fullmatch(name) else "lower" if _LOWER_IS_BETTER.fullmatch(name) else None
        )

    def measure(self, results: Results) -> float | None:
        return figures_of(results.summary)[self.name]


class Measure(NamedTuple):
    """A measure is one number that a study estimates and compares: a metric, or one group of a grouped metric."""

    metric: Metric
    group: str | None = None

    @property
    def name(self) -> str:
        return self.metric.name if self.group is None else self.metric.name_of_group(self.group)

    def value_in(self, outcome: RunOutcome) -> float | None:
        """Return its value in one run, or None if it has none there."""
        value = outcome.figures.get(self.metric.name)
        if value is None or isinstance(value, int | float):
            return value if self.group is None else None
        return None if self.group is None else value.get(self.group, self.metric.of_absent_group)


def measured(metric: Metric, results: Results) -> Measurement:
    """Measure a run, and return plain values that can be stored. Raises `ValueError` for one that is not finite."""
    value = metric.measure(results)
    if isinstance(value, Mapping):
        return {text_of(group): _plain_number(each, metric) for group, each in value.items()}
    return _plain_number(value, metric)


def _plain_number(value: float | None, metric: Metric) -> float | None:
    if value is not None and not isfinite(value):
        raise ValueError(f"the metric {metric.name} is {value}; it must be a finite number, or None")
    return value if value is None or type(value) is int else float(value)


def figures_of(summary: Mapping[str, Any]) -> dict[str, float | None]:
    """Return the keys of a summary that can be metrics, with their values."""
    numbers = {key: value for key, value in summary.items() if value is None or isinstance(value, int | float)}
    figures = {key: value for key, value in numbers.items() if key not in ("format", "seed")}
    return figures if figures["jobs_done"] else figures | {"makespan": None}


def figure_names(grid: Platform) -> list[str]:
    """Return the names of the figures that a run of this grid will have."""
    tables = built_in_tables()
    return [*figures_of(summarise(tables, grid, Reckoning(grid, tables))), "tokens"]


@cache
def built_in_tables() -> Mapping[str, Table[Any]]:
    """Return the tables of a run without jobs, which show what tables and columns every run has."""
    return run({"sites": {"site": {"actors": {"ce": {"type": "ComputeElement", "speed": "1 MIPS"}}}}}).tables
