"""From a scenario to a wired Director."""

from typing import cast

from actors import FAILURES, NETWORK, FailureInjector, GridActor, Network
from director import Director, SimulationError
from topologies.scenario import Scenario

# A burst of jobs is many tokens at one instant, and not a loop.
_TOKENS_AT_ONE_INSTANT = 1_000_000
_TOKENS_PER_JOB_OR_INPUT = 100


def build(scenario: Scenario) -> Director:
    """A new Director at time 0, to run, step, inspect and post to."""
    grid = scenario.grid
    burst = len(grid.jobs) + sum(len(job.inputs) for job in grid.jobs) + sum(len(each.edges) for each in grid.workflows)
    director = Director(
        scenario.seed,
        transport=grid.latency if grid.rules.detection is None else lambda one, other: network.delay(one, other),
        transport_varies=grid.rules.detection is not None,
        context=grid,
        patience=grid.rules.give_up,
        instant_limit=_TOKENS_AT_ONE_INSTANT + _TOKENS_PER_JOB_OR_INPUT * burst,
    )
    network = cast(Network, director.actors[director.add(NETWORK, Network)])
    if grid.rules.detection is not None:
        director.add(FAILURES, FailureInjector)
    for actor in scenario.layout.actors:
        try:
            # A GridActor validates its settings as a file gives them; any other takes them as plain arguments.
            as_text = issubclass(actor.type, GridActor)
            settings = actor.settings.model_dump(by_alias=True) if as_text else dict(actor.settings)
            director.add(actor.address, actor.type, **settings)
        except Exception as error:
            raise SimulationError(f"{actor.address} could not be created: {type(error).__name__}: {error}") from error
    return director
