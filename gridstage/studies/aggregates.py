"""Defines the metrics that are written as an expression over a result table."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum
from statistics import fmean
from typing import Any, get_args, get_type_hints

from actors.plugin.settings import fold, suggest
from actors.records import KEYWORDS, ROW_TYPES
from gridstage.results.derived import USAGE_TYPES
from gridstage.running import Results
from gridstage.studies.metrics import Metric, built_in_tables
from topologies.documents.tree import text_of

_FUNCTIONS: dict[str, Callable[[list[Any]], float | None]] = {
    "count": len,
    "sum": fsum,
    "mean": lambda values: fmean(values) if values else None,
    "min": lambda values: min(values, default=None),
    "max": lambda values: max(values, default=None),
}
_EXPRESSION = re.compile(
    r"""(?P<function>\w+) \( \s* (?P<table>\w+) (?: \. (?P<column>\w+) )? \s*
        (?P<conditions> (?: , \s* \w+ \s* = [^,]* )* ) \)
        (?: \s* by \s+ (?P<by> \w+ (?: \s* , \s* \w+ )* ) )?""",
    re.VERBOSE,
)
_DELAYS_OF_JOBS = ("wait", "queued", "data_wait", "response")
_COSTS_OF_JOBS = (*_DELAYS_OF_JOBS, "bounded_slowdown")


@dataclass
class Aggregate(Metric):
    """This metric is a function of a table's column, as in `mean(jobs.finish, site=ral) by user`.

    Rows that have no value in the column are left out.
    """

    name: str
    function: str
    table: str
    column: str | None
    where: Mapping[str, str]
    by: Sequence[str] = ()

    def __post_init__(self) -> None:
        is_about_jobs = self.table == "jobs" and self.function != "count"
        self.unit = "s" if is_about_jobs and self.column in _DELAYS_OF_JOBS else ""
        self.better = "lower" if is_about_jobs and self.column in _COSTS_OF_JOBS else None
        if self.table == "accounts" and self.function != "count" and self.column in ("energy", "cost"):
            self.unit, self.better = "J" * (self.column == "energy"), "lower"
        self.of_absent_group = _FUNCTIONS[self.function]([])

    def name_of_group(self, group: str) -> str:
        """Name a group as the metric that measures it alone, such as `mean(jobs.finish, user=ann)`."""
        return f"{self.name.rpartition(')')[0]}, {group})"

    def measure(self, results: Results) -> float | dict[str, float | None] | None:
        groups = {group: _FUNCTIONS[self.function](values) for group, values in self._grouped(results).items()}
        return groups if self.by else groups.get("", self.of_absent_group)

    def _grouped(self, results: Results) -> dict[str, list[Any]]:
        """Return the values of the rows that meet the conditions, by group. Without `by`, the one group is ""."""
        table = results.tables.get(self.table)
        if table is None:  # It is a plug-in's table, and has no row in this run.
            return {}
        self._require_columns(table.columns)
        rows: Sequence[int] = range(len(table))
        for column, text in self.where.items():
            cells = table.column(column)
            rows = [row for row in rows if _matches(cells[row], text)]
        values = table.column(self.column) if self.column else [1] * len(table)
        keys = {column: table.column(column) for column in self.by}
        groups: dict[str, list[Any]] = {}
        for row in rows:
            if isinstance(values[row], str) and self.function != "count":
                raise self._text_error()
            group = ", ".join([f"{column}={text_of(cells[row])}" for column, cells in keys.items()])
            own = groups.setdefault(group, [])
            if values[row] is not None:
                own.append(values[row])
        return groups

    def require_possible(self, sites: Sequence[str]) -> None:
        """Raise ValueError for what no run could measure. A condition that nothing meets would give a confident 0."""
        if self.table not in built_in_tables():
            return
        self._require_columns(built_in_tables()[self.table].columns)
        row_type = (ROW_TYPES | USAGE_TYPES).get(self.table)
        declared = get_type_hints(row_type).get(self.column or "") if row_type else None
        if self.function != "count" and str in (declared, *get_args(declared)):
            raise self._text_error()
        for column, text in self.where.items():
            known = sites if column in ("site", "source", "destination") else KEYWORDS.get(self.table, {}).get(column)
            if known is not None and fold(text) not in (*map(fold, known), "null"):
                raise ValueError(f"{self.table}.{column} is never {text}; {suggest(text, known)}")

    def _require_columns(self, columns: Sequence[str]) -> None:
        for column in (*filter(None, [self.column]), *self.where, *self.by):
            if column not in columns:
                is_grouping = column == "by"
                mend = f"to group, write {self.function}(...) by COLUMN" if is_grouping else suggest(column, columns)
                raise ValueError(f"{self.table} has no column {column}; {mend}")

    def _text_error(self) -> ValueError:
        mend = f"count its rows, as in count({self.table}) by {self.column}"
        return ValueError(f"{self.table}.{self.column} is text; {mend}")


def parse_aggregate(text: str) -> Aggregate | None:
    """Return the metric that the text describes, or None if it is no expression. Raises ValueError for a bad one."""
    match = _EXPRESSION.fullmatch(name := text.strip())
    if match is None:
        return None
    function, column = match["function"], match["column"]
    if function not in _FUNCTIONS:
        raise ValueError(f"there is no function {function}; {suggest(function, _FUNCTIONS)}")
    if column is None and function != "count":
        raise ValueError(f"{function} needs a column, as in {function}(jobs.finish)")
    conditions = [each.split("=", 1) for each in match["conditions"].split(",")[1:]]
    where = {key.strip(): value.strip().strip("\"'") for key, value in conditions}
    by = re.findall(r"\w+", match["by"] or "")
    if len({*where, *by}) < len(conditions) + len(by):
        raise ValueError(f"{name} selects or groups by one column twice")
    return Aggregate(name, function, match["table"], column, where, by)


def _matches(value: object, text: str) -> bool:
    if isinstance(value, int | float) and not isinstance(value, bool) and re.fullmatch(r"-?\d+\.?\d*", text):
        return value == float(text)
    return fold(text_of(value)) == fold(text)
