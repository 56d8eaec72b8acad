"""Runs a study to its end."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from gridstage.results.folders import OutputError
from gridstage.results.study import SCENARIOS, StudyResults
from gridstage.results.writing import require_no_other_report
from gridstage.studies import engines, resuming, stored_scenarios
from gridstage.studies.cell_runs import CellRuns, Measures
from gridstage.studies.cohort import Cohort
from gridstage.studies.concluding import conclude
from gridstage.studies.design import Design, design
from gridstage.studies.journal import Journal, open_journal
from gridstage.studies.outcomes import RunOutcome, RunRequest
from topologies import Scenario, ScenarioError
from topologies.scenario import Overrides, Source

ProgressCallback: TypeAlias = Callable[[int, int], object]

MOST_WORKERS = 1024
_SECONDS_BETWEEN_REPORTS = 1


def study(
    source: Scenario | Source,
    *,
    vary: Mapping[Any, Any] | None = None,
    overrides: Overrides = (),
    metrics: str | Sequence[str] | None = None,
    compare: str | None = None,
    seed: int | None = None,
    warm_up: float | str | None = None,
    replications: int | None = None,
    level: float | str | None = None,
    precision: float | str | None = None,
    min_runs: int | None = None,
    max_runs: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    progress: ProgressCallback | None = None,
) -> StudyResults:
    """Run every combination of the varied values on shared seeds, and compare them.

    `source` is a study file, or anything that `gridstage.run` takes. With `out`, each run is stored as it ends, and the
    same call again resumes. `progress` gets the runs done and those expected so far; if it raises, the study stops.
    Raises `topologies.ScenarioError` for bad input, and `OutputError` if writing to `out` would lose something.
    """
    if workers is not None and (scheduler is not None or not 1 <= workers <= MOST_WORKERS):
        raise ScenarioError(f"workers is a number of local processes, 1 to {MOST_WORKERS}; a scheduler has its own")
    if force and out is None:
        raise OutputError("force discards the runs stored in a folder, and so needs out")
    keys = {
        "metrics": [metrics] if isinstance(metrics, str) else metrics,
        "compare": compare,
        "seed": seed,
        "warm_up": warm_up,
        "replications": replications,
        "level": level,
        "precision": precision,
        "min_runs": min_runs,
        "max_runs": max_runs,
    }
    plan = design(source, vary or {}, list(dict(overrides).items()), keys)
    folder = None if out is None else Path(out)
    with open_journal(folder) as journal:
        if folder is not None:
            require_no_other_report(folder)
            stored_scenarios.require_room(plan.inputs, folder / SCENARIOS)
        with engines.cluster(plan.inputs, scheduler) if scheduler else engines.local(plan.inputs, workers) as engine:
            resuming.begin(plan, journal, engine, folder, force=force)
            all_runs = _perform_runs(plan, engine, journal, progress or (lambda *_: None))
        results = conclude(plan, all_runs, folder)
        if folder is not None:
            _publish(plan, results, journal, folder, Path(source) if isinstance(source, str | PathLike) else None)
    return results


def _perform_runs(plan: Design, engine: engines.Engine, journal: Journal, progress: ProgressCallback) -> list[CellRuns]:
    """Keep the workers busy until every cohort is over, and return each cell's runs."""
    all_runs = [CellRuns(can_fail) for can_fail in plan.can_fail]
    cohorts = [_cohort({cell: all_runs[cell] for cell in cells}, plan, journal) for cells in plan.cohorts]
    running: dict[Future[RunOutcome], tuple[Cohort, RunRequest]] = {}
    while True:
        progress(sum(each.done for each in cohorts), sum(each.expected for each in cohorts))
        if all(each.is_over for each in cohorts):
            return all_runs
        for _ in range(engine.room() - len(running)):
            if waiting := [(urgency, index) for index, each in enumerate(cohorts) if (urgency := each.urgency())]:
                cohort = cohorts[min(waiting)[1]]
                run = cohort.take_run()
                running[engine.submit(run)] = cohort, run
        for future in wait(running, _SECONDS_BETWEEN_REPORTS, FIRST_COMPLETED).done:
            (cohort, run), outcome = running.pop(future), _outcome(future)
            if not outcome.error:  # A failed run is tried again when the study is resumed.
                journal.add(plan.inputs.scenarios[run.cell], run.seed, outcome)
            cohort.add(run, outcome)


def _cohort(runs_by_cell: Mapping[int, CellRuns], plan: Design, journal: Journal) -> Cohort:
    stored = {
        RunRequest(cell, seed): outcome
        for cell in runs_by_cell
        for seed, outcome in journal.outcomes(plan.inputs.scenarios[cell]).items()
    }
    return Cohort(runs_by_cell, plan.rule, Measures(plan.metrics, plan.most_groups), plan.seed, stored)


def _outcome(future: Future[RunOutcome]) -> RunOutcome:
    """Return a run's outcome, or a failed one if the engine gave it up. An error of the whole study is raised."""
    try:
        return future.result()
    except (CancelledError, ModuleNotFoundError, ScenarioError):  # These concern the whole study.
        raise
    except Exception as error:  # Dask gives up on a run that several workers died with.
        return RunOutcome(error=f"{type(error).__name__}: {error}")


def _publish(plan: Design, results: StudyResults, journal: Journal, folder: Path, source: Path | None) -> None:
    """Replace the folder's tables, report and scenarios. Until now it has held those of the earlier study."""
    from gridstage.pages import study_page

    page = study_page(results)
    stored_scenarios.store(plan.inputs, folder / SCENARIOS)
    journal.finish(plan.scenarios)
    results.write(folder, page)
    stored_scenarios.remove_others(plan.inputs, folder / SCENARIOS, source)
