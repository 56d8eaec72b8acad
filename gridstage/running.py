"""Running a scenario to its end, and what can be done with its results."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import topologies
from director import Director, SimulationError
from director.garbage import rare_collections
from gridstage.analysis.assembling import assemble
from gridstage.analysis.migrating import load_results
from gridstage.analysis.text_report import text_report
from gridstage.results.run import RunData, TraceRow
from gridstage.results.tables import Table
from gridstage.results.writing import REPORT, store
from topologies import Scenario
from topologies.scenario import Overrides, Source

if TYPE_CHECKING:
    from gridstage.audit import Audit

_TOKENS_BETWEEN_REPORTS = 20_000


class Results(RunData):
    """This holds a run's summary and tables, each of which is also an attribute. Times are seconds and sizes bytes."""

    @classmethod
    def of(cls, scenario: Scenario, director: Director, trace: Table[TraceRow] | None = None) -> Results:
        """Return the results of a Director that `topologies.build(scenario)` made, and that has run to its end.

        This stops the Director, so that what is still under way is recorded as unfinished.
        """
        return cls(scenario, *assemble(scenario, director), trace)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Results:
        """Read stored results, without their trace. No plug-in is needed, so `scenario` may not be runnable."""
        run = load_results(Path(folder))
        return cls(run.scenario, run.summary, run.tables, None, run.stored_platform)

    def audit(self) -> Audit:
        """Check that the run was physically possible, from its records alone."""
        from gridstage.audit import audit_of

        with rare_collections():
            return audit_of(self)

    def report(self) -> str:
        """Return the text of report.txt."""
        return text_report(self)

    def save(self, folder: str | PathLike[str], *, force: bool = False, parquet: bool = False) -> None:
        """Write the result files, with the audit's verdict in the report: all of them or none.

        `force` replaces earlier results, and never other files. `parquet` writes each table as Parquet too.
        """
        from gridstage.pages import run_page

        def reports() -> dict[str, str]:
            return {"report.txt": self.report(), REPORT: run_page(self)}

        with rare_collections():
            store(self, Path(folder), force, reports, parquet=parquet)


@rare_collections()
def run(
    scenario: Scenario | Source,
    *,
    seed: int | None = None,
    overrides: Overrides = (),
    trace: bool = False,
    progress: Callable[[int, float], object] | None = None,
) -> Results:
    """Run a `Scenario`, or anything that `topologies.load` takes.

    `progress` is called now and then with the number of jobs ended and the simulated time.
    Raises `topologies.ScenarioError` for bad input and `director.SimulationError` if the run fails.
    """
    scenario = resolved(scenario, seed, overrides)
    director = topologies.build(scenario)
    tokens: list[TraceRow] = []
    if trace:
        director.trace = lambda event: tokens.append(TraceRow(*event[:3], type(event.token).__name__, event.token))
    while director.step(_TOKENS_BETWEEN_REPORTS):
        if progress is not None:
            progress(len(director.records.get("jobs", ())), director.now)
    return Results.of(scenario, director, Table(TraceRow, tokens) if trace else None)


def resolved(scenario: Scenario | Source, seed: int | None, overrides: Overrides) -> Scenario:
    """Return the scenario with this seed and these overrides, and load it first if it is only a source."""
    if not isinstance(scenario, Scenario):
        return topologies.load(scenario, seed=seed, overrides=overrides)
    return scenario.varied(overrides, seed=seed) if overrides or seed not in (None, scenario.seed) else scenario


def describe_failure(error: Exception) -> str:
    """Return the error's message, followed by the last frames of the code that caused it."""
    is_ours = isinstance(error, SimulationError | topologies.ScenarioError)
    cause = error.__cause__ if is_ours else error
    frames = traceback.extract_tb(cause.__traceback__) if cause else []
    where = "".join(f"\n  in {frame.name}, {frame.filename}:{frame.lineno}" for frame in frames[-3:])
    return f"{error}{where}" if is_ours else f"{type(error).__name__}: {error}{where}"
