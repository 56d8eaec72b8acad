"""From a scenario to a wired Director."""

from typing import cast

from actors import FAILURES, NETWORK, FailureInjector, GridActor, Network
from actors.data.catalog import ReplicaCatalog
from actors.data.nic import NIC
from actors.data.replication import ReplicationService
from actors.failures.element import Element
from actors.jobs.production import Production
from actors.jobs.sources import Source, Submitter, share_out, submitter_at
from actors.platform.grid import PRODUCTION
from director import Director, SimulationError
from tokens import Address
from topologies.scenario import Scenario

# A burst of jobs is many tokens at one instant, and not a loop.
_TOKENS_AT_ONE_INSTANT = 1_000_000
_TOKENS_PER_JOB_OR_INPUT = 100
_PASS_ON_NO_JOBS = Element, NIC, ReplicaCatalog, ReplicationService


def build(scenario: Scenario) -> Director:
    """Return a new Director at time 0, to run, step, inspect and post to.

    Raises SimulationError if an actor cannot be created.
    """
    grid, workload = scenario.grid, scenario.workload
    can_fail = grid.rules.detection is not None

    def crosses_links(sender: Address, receiver: Address) -> bool:
        return len({grid.site_of(sender), grid.site_of(receiver)} - {None}) == 2

    edges = sum(len(each.edges) for each in workload.workflows)
    burst = len(workload) + sum(map(len, workload.column("inputs"))) + edges
    if (plan := workload.data) is not None:
        burst += len(plan.coming) + sum(rule.copies * len(unit.files) for rule in plan.rules for unit in rule.units)
    director = Director(
        scenario.seed,
        transport=lambda sender, receiver: network.delay(sender, receiver),
        transport_varies=can_fail and crosses_links,
        context=grid,
        patience=grid.rules.give_up,
        instant_limit=_TOKENS_AT_ONE_INSTANT + _TOKENS_PER_JOB_OR_INPUT * burst,
    )
    network = cast(Network, director.actors[director.add(NETWORK, Network)])
    if can_fail:
        first = min(workload.column("submit"), default=None)
        hubs = {actor.site for actor in scenario.layout.actors if not issubclass(actor.type, _PASS_ON_NO_JOBS)}
        director.add(FAILURES, FailureInjector, sources=scenario.layout.failures, first_submission=first, hubs=hubs)
    for actor in scenario.layout.actors:
        try:
            # A GridActor validates its settings as a file gives them; any other takes them as plain arguments.
            as_text = issubclass(actor.type, GridActor)
            settings = actor.settings._as_arguments() if as_text else dict(actor.settings)
            director.add(actor.address, actor.type, **settings)
        except Exception as error:
            raise SimulationError(f"{actor.address} could not be created: {type(error).__name__}: {error}") from error
    _add_sources(director, scenario)
    return director


def _add_sources(director: Director, scenario: Scenario) -> None:
    grid, workload = scenario.grid, scenario.workload
    shares = share_out(grid, workload)
    for site in dict.fromkeys([*workload.column("origin"), *grid.users.values(), *map(grid.site_of, shares)]):
        if site is not None:
            director.add(submitter_at(site), Submitter)
    if workload.data is not None:
        director.add(PRODUCTION, Production, workload=workload)
    # There is always a source, even of nothing, so that actors which poll cannot keep an empty run going.
    receivers = [actor.address for actor in scenario.layout.actors if actor.address in shares] or [NETWORK]
    for number, receiver in enumerate(receivers, 1):
        director.add(f"#source{number}", Source, receiver=receiver, work=shares.get(receiver, []))
