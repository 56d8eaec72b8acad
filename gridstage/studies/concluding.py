"""Turns the runs of every cell into a study's tables and verdicts."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from shlex import join
from statistics import fmean
from typing import Any

from gridstage.results.study import SCENARIOS, Failure, StudyResults
from gridstage.results.tables import Table
from gridstage.studies.cell_runs import CellRuns, Measures
from gridstage.studies.cells import Cell, describe
from gridstage.studies.design import Design
from gridstage.studies.metrics import Measure, SummaryMetric
from gridstage.studies.notes import caveats, notes
from gridstage.studies.verdicts import verdict


def conclude(plan: Design, all_runs: Sequence[CellRuns], folder: Path | None) -> StudyResults:
    """Return the results of a study whose runs are over. `folder` is where they will be stored, if anywhere."""
    found = Measures(plan.metrics, plan.most_groups)
    found.learn_from(outcome for cell_runs in all_runs for outcome in cell_runs.outcomes)
    measures = found.listed()
    cells = Table.named([*plan.columns, "metric", "n", "mean", "low", "high"])
    seconds = {}
    for cell, cell_runs in zip(plan.cells, all_runs, strict=True):
        for measure in measures:
            runs, mean, low, high, _ = plan.rule.mean_of(cell_runs, measure)
            cells.add(*cell.settings.values(), measure.name, runs, mean, low, high)
        if cell_runs.successes:
            seconds[cell.label] = fmean(outcome.seconds for outcome in cell_runs.successes)
    comparisons, verdicts = _compare(plan, all_runs, measures)
    remarks = [*notes(plan, all_runs, measures), *plan.notes]
    if len(comparisons) > 1 and not all(cell_runs.is_exact for cell_runs in all_runs):
        remarks.append(f"the intervals of all {len(comparisons):,} differences are widened so that they hold together")
    return StudyResults(
        name=plan.name,
        factors=list(plan.columns),
        level=plan.rule.level,
        units={measure.name: measure.metric.unit for measure in measures},
        scenarios={label: f"{SCENARIOS}/{file}" for label, file in plan.scenarios.items()},
        seconds=seconds,
        verdicts=verdicts,
        notes=remarks,
        failures=list(_failures(plan, all_runs, folder)),
        exact=[cell.label for cell, cell_runs in zip(plan.cells, all_runs, strict=True) if cell_runs.is_exact],
        runs=_runs(plan, all_runs, measures),
        cells=cells,
        comparisons=comparisons,
    )


def _runs(plan: Design, all_runs: Sequence[CellRuns], measures: Sequence[Measure]) -> Table[Any]:
    """Return the table `runs`. After the metrics come the summary's other figures, which cost nothing to keep."""
    taken = {*plan.columns, *(measure.name for measure in measures)}
    shown = [*measures, *(Measure(SummaryMetric(name)) for name in plan.figures if name not in taken)]
    runs = Table.named([*plan.columns, "seed", *(measure.name for measure in shown), "digest"])
    for cell, cell_runs in zip(plan.cells, all_runs, strict=True):
        for seed, outcome in enumerate(cell_runs.outcomes, plan.seed):
            if not outcome.error:
                runs.add(*cell.settings.values(), seed, *(each.value_in(outcome) for each in shown), outcome.digest)
    return runs


def _compare(plan: Design, all_runs: Sequence[CellRuns], measures: Sequence[Measure]) -> tuple[Table[Any], list[str]]:
    """Return the table of paired differences, and a verdict for each measure and each group of compared cells."""
    # This is Bonferroni's correction, which also holds for runs that share their seeds.
    level = 1 - (1 - plan.rule.level) / max(len(measures) * plan.pairs, 1)
    comparisons, verdicts = Table.named(["metric", "a", "b", "difference", "low", "high", "n"]), []
    for measure in measures:
        for group in (group for group in plan.groups if len(group) > 1):
            cells, compared = [plan.cells[index] for index in group], [all_runs[index] for index in group]
            differences = plan.rule.differences(compared, measure, level)
            for (a, b), (runs, difference, low, high, _) in differences.items():
                comparisons.add(measure.name, cells[a].label, cells[b].label, difference, low, high, runs)
            shared, labels = _shared_and_own_settings(cells)
            means = [plan.rule.mean_of(cell_runs, measure).mean for cell_runs in compared]
            doubts = list(caveats(measure, compared))
            words = verdict(measure.metric, labels, means, differences, level, is_fair=not doubts)
            subject = f"{measure.name} with {shared}" if shared else measure.name
            verdicts.append(" ".join([f"{subject}: {words}", *doubts]))
    return comparisons, verdicts


def _shared_and_own_settings(cells: Sequence[Cell]) -> tuple[str, list[str]]:
    """Return in words the settings that these cells share, and those in which each differs from the others."""
    first = cells[0].settings
    shared = {key: value for key, value in first.items() if all(cell.settings[key] == value for cell in cells)}
    names = _short_names([key for key in first if key not in shared])
    return describe(shared), [describe({names[key]: cell.settings[key] for key in names}) for cell in cells]


def _short_names(keys: Sequence[str]) -> dict[str, str]:
    """Name several dotted keys by as few of their last parts as tell them apart. A single key keeps its name."""
    for length in range(1, max((key.count(".") for key in keys), default=0) + 1) if len(keys) > 1 else ():
        names = {key: ".".join(key.split(".")[-length:]) for key in keys}
        if len(set(names.values())) == len(keys):
            return names
    return {key: key for key in keys}


def _failures(plan: Design, all_runs: Sequence[CellRuns], folder: Path | None) -> Iterator[Failure]:
    """Yield each run that failed, with a command or a Python call that repeats it."""
    plugins = [word for file in plan.inputs.code.plugin_files for word in ("--plugin", file)]
    metrics, warm_up = [metric.name for metric in plan.metrics], plan.inputs.warm_up
    for cell, cell_runs, scenario in zip(plan.cells, all_runs, plan.inputs.scenarios, strict=True):
        for seed, outcome in ((seed, each) for seed, each in enumerate(cell_runs.outcomes, plan.seed) if each.error):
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
