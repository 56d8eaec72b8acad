"""Checks a study and works out its design, before any run is made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from actors import Platform
from actors.plugin.registry import ACTOR, METRIC, REGISTRY, load_entry_points
from actors.plugin.settings import fold, suggest
from gridstage.studies.aggregates import Aggregate, parse_aggregate
from gridstage.studies.cells import Cell, Change, Factor, cells_of, located, read_factors, scenario_of
from gridstage.studies.inputs import InputPacker, StudyInputs
from gridstage.studies.metrics import Metric, SummaryMetric, built_in_tables, figure_names
from gridstage.studies.spec import read_spec, study_document
from gridstage.studies.stopping import StoppingRule
from gridstage.studies.warm_up import TIMELESS
from topologies import Scenario, ScenarioError, limits
from topologies.errors import blaming
from topologies.scenario import Source

MOST_COMPARISONS = 200_000
MOST_GROUPS = 1000


@dataclass(frozen=True)
class Design:
    """A design holds all that is known of a study before its first run. A cell goes by its position in `cells`."""

    name: str
    cells: Sequence[Cell]
    groups: Sequence[Sequence[int]]
    """The cells of each group are compared with each other."""
    cohorts: Sequence[Sequence[int]]
    """The cells of each cohort stop together."""
    can_fail: Sequence[bool]
    """This says for each cell whether its scenario has a source of failures."""
    metrics: Sequence[Metric]
    rule: StoppingRule
    seed: int
    """This is the first seed, from which the others count up."""
    figures: Sequence[str]
    """These are the numeric keys of a run's summary."""
    inputs: StudyInputs
    notes: Sequence[str]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.cells[0].settings)

    @property
    def scenarios(self) -> dict[str, str]:
        """Return the name of each cell's scenario file, by the cell's label."""
        return {cell.label: file for cell, file in zip(self.cells, self.inputs.scenarios, strict=True)}

    @property
    def pairs(self) -> int:
        """Return the number of comparisons that are made for each metric."""
        return _pairs_in(self.groups)

    @property
    def most_groups(self) -> int:
        """Return the number of groups, such as users, by which one metric may be broken down."""
        return min(MOST_GROUPS, MOST_COMPARISONS // max(self.pairs * len(self.metrics), 1))


def design(
    source: Scenario | Source, vary: Mapping[Any, Any], overrides: Sequence[tuple[str, Any]], keys: Mapping[str, Any]
) -> Design:
    """Return the design of a study, from a study file or a scenario and the arguments of `gridstage.study`.

    Every cell is validated here, so that a mistake in the last does not wait for the runs of the first. Raises
    `ScenarioError`.
    """
    load_entry_points()
    document = study_document(source)
    spec = read_spec(document, keys)
    folder = Path() if document is None else Path(str(source)).parent
    base = source if document is None else spec.scenario and located(spec.scenario, folder)
    own = read_factors(vary, Path())
    filed = read_factors(document["vary"] if document and spec.vary else {}, folder)
    factors = [each for each in filed if each.columns not in [other.columns for other in own]] + own
    common = [Change(key, value, folder) for key, value in spec.overrides.items() if key not in dict(overrides)]
    cells = cells_of(factors, [*common, *(Change(key, value, Path()) for key, value in overrides)])
    groups = _groups(cells, factors, spec.compare)
    comparisons = _pairs_in(groups) * max(len(spec.metrics), 1)
    limits.within(MOST_COMPARISONS, comparisons, "comparisons (name one varied key with compare)", None)

    first = scenario_of(cells[0], base, spec.seed)
    packer, deadlines = InputPacker(), True
    can_fail = []
    sites: dict[str, None] = {}
    notes: dict[str, None] = {}
    plugins: dict[type, None] = {}
    for cell in cells:
        scenario = first if cell is cells[0] else scenario_of(cell, base, first.seed)
        packer.add(cell.label, scenario)
        can_fail.append(bool(scenario.spec.failures))
        sites |= dict.fromkeys(scenario.grid.sites)
        notes |= dict.fromkeys(scenario.notes)
        plugins |= {REGISTRY.find(kind, name): None for kind, names in scenario.plugins().items() for name in names}
        deadlines &= any(deadline is not None for deadline in scenario.workload.column("deadline"))
        may_add_jobs = ACTOR in scenario.plugins()
        if spec.warm_up > max(scenario.workload.column("submit"), default=0.0) and not may_add_jobs:
            raise ScenarioError(f"warm_up: no job is submitted after {spec.warm_up:g} s with {cell.label}; shorten it")
    with blaming(None, "metrics"):
        names = spec.metrics or ["satisfiability" if deadlines else "mean_response"]
        metrics = list({each.name: each for each in (_find_metric(name, first.grid) for name in names)}.values())
        for metric in metrics:
            _require_measurable(metric, spec.warm_up, bool(plugins), cells[0])
            if isinstance(metric, Aggregate):
                metric.require_possible(list(sites))
    return Design(
        name=spec.name or (first.name if document is None else Path(str(source)).stem),
        cells=cells,
        groups=groups,
        cohorts=[[cell] for cell in range(len(cells))] if spec.rule == "dgridsim" else groups,
        can_fail=can_fail,
        metrics=metrics,
        rule=spec.stopping_rule(),
        seed=first.seed,
        figures=figure_names(first.grid),
        inputs=packer.pack(list(plugins), metrics, spec.warm_up),
        notes=list(notes),
    )


def _groups(cells: Sequence[Cell], factors: Sequence[Factor], compare: str | None) -> list[list[int]]:
    """Return the groups of cells that differ only in the factor `compare`, or one group of all without it."""
    if compare is None:
        return [list(range(len(cells)))]
    compared = next((factor.columns for factor in factors if compare in factor.columns), None)
    if compared is None:
        raise ScenarioError(f"compare: {compare} is not varied; {suggest(compare, cells[0].settings)}")
    groups: dict[str, list[int]] = {}
    for index, cell in enumerate(cells):
        rest = [value for column, value in cell.settings.items() if column not in compared]
        groups.setdefault(repr(rest), []).append(index)
    return list(groups.values())


def _pairs_in(groups: Sequence[Sequence[int]]) -> int:
    return sum(len(group) * (len(group) - 1) // 2 for group in groups)


def _find_metric(text: str, grid: Platform) -> Metric:
    """Return the metric that a text names: an expression, a plug-in or a summary's key. Raises `ValueError`."""
    if aggregate := parse_aggregate(text):
        return aggregate
    figures, own = figure_names(grid), REGISTRY.of_kind(METRIC)
    for name, metric in own.items():
        if fold(name) in figures:
            raise ValueError(f"the plug-in metric {name} has the name of a figure of the summary; rename it")
        if fold(name) == fold(text):
            found: Metric = metric()
            return found
    if fold(text) not in figures:
        other_ways = "or write one as in mean(jobs.finish) by user, or load a plug-in"
        raise ValueError(f"unknown metric {text!r}; {suggest(text, [*own, *figures])} ({other_ways})")
    return SummaryMetric(fold(text))


def _require_measurable(metric: Metric, warm_up: float, has_plugins: bool, cell: Cell) -> None:
    """Raise `ValueError` if the metric cannot be measured in this study, or its name is taken by a column."""
    source = (
        metric.table if isinstance(metric, Aggregate) else metric.name if isinstance(metric, SummaryMetric) else None
    )
    if warm_up and source in TIMELESS:
        raise ValueError(f"{metric.name} is a total from time 0, so a warm-up cannot be left out of it")
    if isinstance(metric, Aggregate) and not has_plugins and source not in built_in_tables():
        raise ValueError(f"there is no table {source}; {suggest(source, built_in_tables())}")
    if metric.name in ("seed", "digest", *cell.settings):
        raise ValueError(f"{metric.name} is a column of runs.csv already; rename it")
