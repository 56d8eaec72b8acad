"""What a study measures in each run."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum, isfinite
from statistics import fmean
from typing import Any, ClassVar, Literal, TypeAlias

from actors import Platform
from actors.plugin.registry import METRIC, REGISTRY
from actors.plugin.settings import fold, suggest
from actors.records import KEYWORDS, ROW_TYPES
from gridstage.analysis.summary import summarise
from gridstage.results.derived import USAGE_TYPES
from gridstage.results.tables import Table
from gridstage.running import Results
from topologies.documents.tree import text_of

Better: TypeAlias = Literal["lower", "higher"] | None

_AGGREGATES: dict[str, Callable[[list[Any]], float | None]] = {
    "count": len,
    "sum": fsum,
    "mean": lambda values: fmean(values) if values else None,
    "min": lambda values: min(values, default=None),
    "max": lambda values: max(values, default=None),
}
_EXPRESSION = re.compile(r"(\w+)\(\s*(\w+)(?:\.(\w+))?\s*((?:,\s*\w+\s*=[^,]*)*)\)")
_HIGHER_IS_BETTER = ("jobs_done", "satisfiability", "cache_hit_rate", "availability")
_NEITHER = ("jobs_submitted", "core_seconds", "utilisation", "failures", "checkpointed_core_seconds", "tokens")
_SECONDS = re.compile(r"makespan|.*response.*|mean_wait|mean_detection_delay")


class Metric:
    """One number for each run. Subclass it, give it a `name`, and `@register` it."""

    kind: ClassVar[str] = METRIC
    name: str
    unit: str = ""
    better: Better = None
    """Without it, a verdict says which setting is higher, and not which wins."""

    def measure(self, results: Results) -> float | None:
        """None if the run has no such figure."""
        raise NotImplementedError


class Figure(Metric):
    """A key of the summary."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.unit = "s" if _SECONDS.fullmatch(name) else "B" if name == "bytes_moved" else ""
        self.better = None if name in _NEITHER else "higher" if name in _HIGHER_IS_BETTER else "lower"

    def measure(self, results: Results) -> float | None:
        return figures_of(results.summary)[self.name]


@dataclass
class Aggregate(Metric):
    """Such as `mean(jobs.finish, site=ral)`. Empty cells are left out."""

    name: str
    function: str
    table: str
    column: str | None
    where: Mapping[str, str]

    def require_columns(self, columns: tuple[str, ...]) -> None:
        for column in (*filter(None, [self.column]), *self.where):
            if column not in columns:
                raise ValueError(f"{self.table} has no column {column}; {suggest(column, columns)}")

    def require_possible(self, sites: Sequence[str]) -> None:
        """A condition that nothing can meet would give a confident 0."""
        for column, text in self.where.items() if self.table in ROW_TYPES | USAGE_TYPES else ():
            known = sites if column in ("site", "source", "destination") else KEYWORDS.get(self.table, {}).get(column)
            if known is not None and fold(text) not in (*map(fold, known), "null"):
                raise ValueError(f"{self.table}.{column} is never {text}; {suggest(text, known)}")

    def measure(self, results: Results) -> float | None:
        table = results.tables.get(self.table)
        if table is None:  # a plug-in's, with no row in this run
            return _AGGREGATES[self.function]([])
        self.require_columns(table.columns)
        rows = [row for row in table if all(_is(getattr(row, key), text) for key, text in self.where.items())]
        values = [value for row in rows if (value := getattr(row, self.column) if self.column else 1) is not None]
        return _AGGREGATES[self.function](values)


def _is(value: object, text: str) -> bool:
    if type(value) in (int, float) and re.fullmatch(r"-?\d+\.?\d*", text):
        return value == float(text)
    return fold(text_of(value)) == fold(text)


def figures_of(summary: Mapping[str, Any]) -> dict[str, float | None]:
    numbers = {key: value for key, value in summary.items() if value is None or isinstance(value, int | float)}
    figures = {key: value for key, value in numbers.items() if key not in ("format", "seed")}
    return figures if figures["jobs_done"] else figures | {"makespan": None}


def figure_names(grid: Platform) -> list[str]:
    return [*summarise({name: Table(row) for name, row in ROW_TYPES.items()}, grid), "tokens"]


def find_metric(text: str, grid: Platform) -> Metric:
    """Raises ValueError."""
    figures, own = figure_names(grid), REGISTRY.of_kind(METRIC)
    if match := _EXPRESSION.fullmatch(text.strip()):
        return _aggregate(text.strip(), *match.groups())
    for name, metric in own.items():
        if fold(name) in figures:
            raise ValueError(f"the plug-in metric {name} has the name of a figure of the summary; rename it")
        if fold(name) == fold(text):
            found: Metric = metric()
            return found
    if fold(text) not in figures:
        mend = suggest(text, [*own, *figures])
        raise ValueError(f"unknown metric {text!r}; {mend} (or write one as in mean(jobs.finish), or load a plug-in)")
    return Figure(fold(text))


def _aggregate(name: str, function: str, table: str, column: str | None, conditions: str) -> Aggregate:
    if function not in _AGGREGATES:
        raise ValueError(f"there is no function {function}; {suggest(function, _AGGREGATES)}")
    if column is None and function != "count":
        raise ValueError(f"{function} needs a column, as in {function}(jobs.finish)")
    pairs = [[part.strip().strip("\"'") for part in each.split("=", 1)] for each in conditions.split(",")[1:]]
    if len(dict(pairs)) < len(pairs):
        raise ValueError(f"{name} has two conditions on one column")
    metric = Aggregate(name, function, table, column, dict(pairs))
    if row_type := (ROW_TYPES | USAGE_TYPES).get(table):
        metric.require_columns(row_type._fields)
        if column and function != "count" and "str" in str(row_type.__annotations__[column]):
            raise ValueError(f"{table}.{column} is text; count its rows, as in count({table}, {column}=...)")
    return metric


def measured(metric: Metric, results: Results) -> float | None:
    value = metric.measure(results)
    if value is not None and not isfinite(value):
        raise ValueError(f"the metric {metric.name} is {value}; it must be a finite number, or None")
    return value if value is None or type(value) is int else float(value)
