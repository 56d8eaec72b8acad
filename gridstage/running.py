"""Running a scenario to its end."""

from collections.abc import Callable

import topologies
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
    if not isinstance(scenario, Scenario):
        scenario = topologies.load(scenario, seed=seed, overrides=overrides)
    elif overrides or seed not in (None, scenario.seed):
        scenario = scenario.varied(overrides, seed=seed)
    director = topologies.build(scenario)
    tokens = Table(TraceRow)
    if trace:
        director.trace = lambda event: tokens.append(TraceRow(*event[:3], type(event.token).__name__, event.token))
    while director.step(_TOKENS_BETWEEN_REPORTS):
        if progress is not None:
            progress(len(director.records.get("jobs", ())), director.now)
    return Results.of(scenario, director, tokens if trace else None)
