"""Running a scenario to its end."""

import traceback
from collections.abc import Callable

import topologies
from director import SimulationError
from gridstage.results import Results, TraceRow
from gridstage.tables import Table
from topologies import Scenario
from topologies.scenario import Overrides, Source

_TOKENS_BETWEEN_REPORTS = 20_000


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
    tokens = Table(TraceRow)
    if trace:
        director.trace = lambda event: tokens.append(TraceRow(*event[:3], type(event.token).__name__, event.token))
    while director.step(_TOKENS_BETWEEN_REPORTS):
        if progress is not None:
            progress(len(director.records.get("jobs", ())), director.now)
    return Results.of(scenario, director, tokens if trace else None)


def resolved(scenario: Scenario | Source, seed: int | None, overrides: Overrides) -> Scenario:
    if not isinstance(scenario, Scenario):
        return topologies.load(scenario, seed=seed, overrides=overrides)
    return scenario.varied(overrides, seed=seed) if overrides or seed not in (None, scenario.seed) else scenario


def describe_failure(error: Exception) -> str:
    """The message, and the last frames of the code that caused it."""
    is_ours = isinstance(error, SimulationError | topologies.ScenarioError)
    cause = error.__cause__ if is_ours else error
    frames = traceback.extract_tb(cause.__traceback__) if cause else []
    where = "".join(f"\n  in {frame.name}, {frame.filename}:{frame.lineno}" for frame in frames[-3:])
    return f"{error}{where}" if is_ours else f"{type(error).__name__}: {error}{where}"
