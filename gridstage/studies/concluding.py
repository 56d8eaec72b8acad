"""From the runs of every cell to a study's tables, verdicts and warnings."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from shlex import join
from statistics import fmean
from typing import Any

from gridstage.results.study import SCENARIOS, Failure, StudyResults
from gridstage.results.tables import Table
from gridstage.studies.cells import describe
from gridstage.studies.design import Design
from gridstage.studies.intervals import Estimate, estimate
from gridstage.studies.metrics import Aggregate, Figure, Metric
from gridstage.studies.series import Series
from gridstage.studies.verdicts import pair_up, verdict

_ABOUT_FINISHING = ("jobs_", "satisfiability", "count(jobs")


def conclude(plan: Design, series: Sequence[Series], folder: Path | None) -> StudyResults:
    cells = Table.named([*plan.columns, "metric", *Estimate._fields])
    seconds = {}
    for cell, own in zip(plan.cells, series, strict=True):
        for metric in plan.metrics:
            cells.add(*cell.settings.values(), metric.name, *estimate(own.values(metric.name), plan.rule.level))
        if times := [outcome.seconds for outcome in own.outcomes if not outcome.error]:
            seconds[cell.label] = fmean(times)
    comparisons, verdicts = _compare(plan, series)
    notes = [*_doubts(plan, series), *plan.notes]
    if len(comparisons) > 1:
        notes.append(f"the intervals of all {len(comparisons):,} differences are widened so that they hold together")
    return StudyResults(
        name=plan.name,
        factors=list(plan.columns),
        level=plan.rule.level,
        units={metric.name: metric.unit for metric in plan.metrics},
        scenarios={cell.label: f"{SCENARIOS}/{plan.parcel.scenarios[index]}" for index, cell in enumerate(plan.cells)},
        seconds=seconds,
        verdicts=verdicts,
        notes=notes,
        failures=list(_failures(plan, series, folder)),
        runs=_runs(plan, series),
        cells=cells,
        comparisons=comparisons,
    )


def _runs(plan: Design, series: Sequence[Series]) -> Table[Any]:
    """After the metrics come the summary's other figures, which cost nothing to keep."""
    some = next((outcome for own in series for outcome in own.outcomes if not outcome.error), None)
    others = [name for name in (some.figures if some else ()) if name in plan.figures and name not in plan.columns]
    names = list(dict.fromkeys([*(metric.name for metric in plan.metrics), *others]))
    runs = Table.named([*plan.columns, "seed", *names, "digest"])
    for cell, own in zip(plan.cells, series, strict=True):
        for seed, outcome in enumerate(own.outcomes, plan.seed):
            if not outcome.error:
                runs.add(*cell.settings.values(), seed, *map(outcome.figures.get, names), outcome.digest)
    return runs


def _compare(plan: Design, series: Sequence[Series]) -> tuple[Table[Any], list[str]]:
    count = len(plan.metrics) * sum(len(group) * (len(group) - 1) // 2 for group in plan.groups)
    each_level = 1 - (1 - plan.rule.level) / max(count, 1)  # Bonferroni's, which holds for dependent runs too
    comparisons, verdicts = Table.named(["metric", "a", "b", "difference", "low", "high", "n"]), []
    for metric in plan.metrics:
        for group in (group for group in plan.groups if len(group) > 1):
            pairs = pair_up({index: series[index].values(metric.name) for index in group}, each_level)
            for (a, b), ((runs, *interval), _) in pairs.items():
                comparisons.add(metric.name, plan.cells[a].label, plan.cells[b].label, *interval, runs)
            settings = {index: plan.cells[index].settings for index in group}
            shared = {
                key: value
                for key, value in settings[group[0]].items()
                if all(each[key] == value for each in settings.values())
            }
            labels = {
                index: describe({key: value for key, value in each.items() if key not in shared})
                for index, each in settings.items()
            }
            subject = f"{metric.name} with {describe(shared)}" if shared else metric.name
            caveats = list(_caveats(metric, [series[index] for index in group]))
            words = verdict(metric, pairs, labels, plan.rule.level, is_fair=not caveats)
            verdicts.append(" ".join([f"{subject}: {words}", *caveats]))
    return comparisons, verdicts


def _caveats(metric: Metric, compared: Sequence[Series]) -> Iterator[str]:
    """Why a lower or higher figure may not be a better one."""
    if any(outcome.error for own in compared for outcome in own.outcomes):
        yield "Failed runs are left out, which may bias this."
    shared = min(len(own.outcomes) for own in compared)
    counts = [
        [sum(filter(None, own.values(key)[:shared])) for key in ("jobs_done", "jobs_submitted")] for own in compared
    ]
    shares = [done / submitted for done, submitted in counts if submitted]
    if len(set(shares)) > 1 and not metric.name.startswith(_ABOUT_FINISHING):
        yield f"Take care: the cells finished from {min(shares):.1%} to {max(shares):.1%} of their jobs."


def _doubts(plan: Design, series: Sequence[Series]) -> Iterator[str]:
    """What a reader should know before trusting the verdicts."""
    rule = plan.rule
    for cell, own in zip(plan.cells, series, strict=True):
        if plan.stops_by_precision and (imprecise := own.imprecise()):
            aim = f"{', '.join(imprecise)} was within {rule.precision * 100:g}%"
            yield f"{cell.label} hit the cap of {rule.most} runs before {aim}; raise max_runs to go on"
        sound = [outcome.figures for outcome in own.outcomes if not outcome.error]
        for metric in plan.metrics:
            if missing := sum(figures[metric.name] is None for figures in sound):
                yield f"{metric.name} has no value in {missing} of {len(sound)} runs of {cell.label}"
    tables = {name for own in series for outcome in own.outcomes for name in outcome.tables}
    for metric in plan.metrics:
        if isinstance(metric, Aggregate) and tables and metric.table not in tables:
            yield f"no run recorded a table {metric.table}; is it spelt right?"
        elif isinstance(metric, Aggregate) and metric.where and not any(any(own.values(metric.name)) for own in series):
            yield f"{metric.name} found nothing in any run; are its conditions spelt right?"
    if any(isinstance(metric, Figure) and metric.unit == "s" for metric in plan.metrics):
        for cell, own in zip(plan.cells, series, strict=True):
            done, submitted = (sum(filter(None, own.values(key))) for key in ("jobs_done", "jobs_submitted"))
            if done < submitted:
                yield f"times count only finished jobs, and {cell.label} finished {done:,} of {submitted:,}"
    for group in plan.groups:
        for a, b in combinations(group, 2):
            twins = [
                x.digest and x.digest == y.digest for x, y in zip(series[a].outcomes, series[b].outcomes, strict=False)
            ]
            if all(twins):
                yield f"{plan.cells[a].label} and {plan.cells[b].label} gave identical runs"


def _failures(plan: Design, series: Sequence[Series], folder: Path | None) -> Iterator[Failure]:
    plugins = [word for file in plan.parcel.code.plugin_files for word in ("--plugin", file)]
    metrics, warm_up = [metric.name for metric in plan.metrics], plan.parcel.warm_up
    for cell, own, scenario in zip(plan.cells, series, plan.parcel.scenarios, strict=True):
        for seed, outcome in ((seed, each) for seed, each in enumerate(own.outcomes, plan.seed) if each.error):
            # Only a study measures, so a run that ended and then failed in a metric is repeated by one.
            if folder is None:
                overrides = {change.key: change.value for change in cell.changes}
                call = (
                    f"study(scenario, {metrics=}, {warm_up=}, replications=1, " if outcome.digest else "run(scenario, "
                )
                repeat = f"gridstage.{call}{seed=}, {overrides=})"
            else:
                words = [str(folder / SCENARIOS / scenario), "--seed", str(seed), *plugins]
                measuring = [*(f"--metric={name}" for name in metrics), f"--warm-up={warm_up}", "--replications=1"]
                again = ["study", *words, *measuring, f"--out={folder / 'repeat'}", "--force"]
                repeat = join(["gridstage", *(again if outcome.digest else ["run", *words])])
            yield Failure(cell.label, seed, outcome.error, repeat)
