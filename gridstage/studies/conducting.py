"""Running a study to its end."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from director import SimulationError
from gridstage.results.folders import OutputError
from gridstage.results.study import SCENARIOS, StudyResults, prepare_folder
from gridstage.studies import engines
from gridstage.studies.concluding import conclude
from gridstage.studies.design import Design, design
from gridstage.studies.journal import Journal, open_journal
from gridstage.studies.series import Series
from gridstage.studies.worker import Outcome, Run
from topologies import Scenario, ScenarioError
from topologies.scenario import Overrides, Source

Progress: TypeAlias = Callable[[int, int], object]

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
    progress: Progress | None = None,
) -> StudyResults:
    """Run every combination of the varied values on shared seeds, and compare them.

    `source` is a study file, or anything that `gridstage.run` takes. With `out`, each run is stored as it ends, and the
    same call again resumes. `progress` gets the runs done and those expected so far; if it raises, the study stops.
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
        # Further values and runs extend a study, but other keys make another one.
        fingerprints = {"what is varied": repr(sorted(plan.columns)), **plan.parcel.fingerprints}
        if not force and (changed := journal.changed(fingerprints)):
            mend = "choose another folder, or discard them with --force"
            raise OutputError(f"{changed[0]} has changed since the runs in {folder} were made; {mend}")
        with engines.cluster(plan.parcel, scheduler) if scheduler else engines.local(plan.parcel, workers) as engine:
            if folder is not None:
                prepare_folder(folder, afresh=force)
                plan.parcel.unpack(folder / SCENARIOS)
            journal.begin(fingerprints, afresh=force)
            names = [metric.name for metric in plan.metrics]
            series = [Series(plan.rule, names, plan.seed, journal.outcomes(name)) for name in plan.parcel.scenarios]
            _complete(plan, series, engine, journal, progress or (lambda *_: None))
        results = conclude(plan, series, folder)
        if folder is not None:
            from gridstage.pages import study_page

            results.write(folder, study_page(results))
    return results


def _complete(plan: Design, series: list[Series], engine: engines.Engine, journal: Journal, progress: Progress) -> None:
    running: dict[Future[Outcome], Run] = {}
    while True:
        progress(sum(each.done for each in series), sum(each.expected for each in series))
        if all(each.is_over for each in series):
            return
        for _ in range(engine.room() - len(running)):
            if waiting := [(urgency, cell) for cell, each in enumerate(series) if (urgency := each.urgency())]:
                cell = min(waiting)[1]
                run = Run(cell, series[cell].take_seed())
                running[engine.submit(run)] = run
        for future in wait(running, _SECONDS_BETWEEN_REPORTS, FIRST_COMPLETED).done:
            run, outcome = running.pop(future), _outcome(future)
            if not outcome.error:  # a failed run is tried again when the study is resumed
                journal.add(plan.parcel.scenarios[run.cell], run.seed, outcome)
            series[run.cell].add(run.seed, outcome)


def _outcome(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except CancelledError:
        raise SimulationError("the scheduler was lost; run the study again to resume") from None
    except ModuleNotFoundError as error:
        raise ScenarioError(f"a Dask worker lacks {error.name}; install Gridstage there") from None
    except ScenarioError:
        raise
    except Exception as error:  # Dask gives up on a run that several workers died with
        return Outcome({}, error=f"{type(error).__name__}: {error}")
