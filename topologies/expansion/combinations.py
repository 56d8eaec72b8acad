"""Refusing what would mean nothing in the model. The actors say what they follow, so no model is named here."""

from actors import GridActor, InformationService, Platform, ResourceBroker, WorkflowManager
from actors.compute.settings import ComputeSettings
from actors.information.service import watched_by
from actors.jobs.tracker import JobTracker
from actors.jobs.workload import Workload
from actors.plugin.policy import Mismatch
from director import not_after
from topologies.documents.tree import Map, place_of
from topologies.errors import ScenarioError
from topologies.expansion.sites import section
from topologies.expansion.wiring import PlacedActor

_MODEL_SPECIFIC = ("broker", "site_scheduler", "data_scheduler", "source", "prefetch", "replication")


def refuse_mismatches(grid: Platform, workload: Workload, actors: list[PlacedActor], document: Map, model: Map) -> None:
    """Raise ScenarioError for a policy, a queue or a workflow that no actor of the model would follow."""
    followed: set[str] = set()
    for actor in actors:
        try:
            followed.update(actor.type.consults(actor.settings, grid) if issubclass(actor.type, GridActor) else ())
        except Mismatch as mismatch:
            path = ["policies", mismatch.key] if hasattr(grid.rules, mismatch.key) else mismatch.key.split(".")
            raise ScenarioError(f"{'.'.join(path)}: {mismatch}", place_of(document, *path)) from None
    if workload.workflows and not any(issubclass(actor.type, WorkflowManager) for actor in actors):
        cause = "this model has no WorkflowManager to run them"
        raise ScenarioError(f"workload.workflows: {cause}", place_of(document, "workload", "workflows"))
    for task in (task for task in workload.tasks() if task.site is None and grid.rules.planner.policy.needs_sites):
        cause = f"it needs a site for every task, and {task.name} has none; see placement"
        raise ScenarioError(f"policies.planner: {cause}", place_of(document, "policies", "planner"))
    for key, is_set in (
        ("planner", grid.rules.planner.policy.name != "heft"),
        ("handoff", grid.rules.handoff != "direct"),
    ):
        if is_set and not workload.workflows and key not in section(model, "policies"):
            raise ScenarioError(
                f"policies.{key}: it has no effect without workflows", place_of(document, "policies", key)
            )
    for key in _MODEL_SPECIFIC:
        chosen = getattr(grid.rules, key)
        if (
            key not in followed
            and chosen is not None
            and getattr(getattr(chosen, "policy", None), "level", "") is not None
        ):
            others = ", ".join(sorted(followed))
            cause = f"no service of this model follows such a policy, so it would have no effect; they follow {others}"
            raise ScenarioError(f"policies.{key}: {cause}", place_of(document, "policies", key))
    if not any(issubclass(actor.type, ResourceBroker) for actor in actors) and "data_scheduler" in followed:
        for user in grid.user_vos:
            cause = f"this model offers every user every site, so the vo of {user} would have no effect"
            raise ScenarioError(f"workload.users: {cause}", place_of(document, "workload", "users"))
        for actor in actors:
            if isinstance(own := actor.settings, ComputeSettings) and (own.has_own_queue or own.sharing == "time"):
                cause = (
                    "in this model jobs have cores reserved and never queue, so it takes no queue and no time sharing"
                )
                raise ScenarioError(f"{actor.address}: {cause}", actor.place)


def refuse_hopeless_polls(grid: Platform, actors: list[PlacedActor], document: Map) -> None:
    """Raise ScenarioError if an element's answer to a poll could never be back by the timeout."""
    timeout = grid.rules.timeout
    if grid.rules.detection is None or timeout is None or not grid.rules.detection.policy.polls:
        return
    watched = {}
    for actor in actors:
        if issubclass(actor.type, InformationService):
            watched[actor.site, grid.scope_of(actor.address)] = actor.address, watched_by(grid, actor.address)
        elif issubclass(actor.type, JobTracker):
            watched[actor.site, "jobs"] = actor.address, list(grid.compute)
    pairs = ((watcher, element) for watcher, elements in watched.values() for element in elements)
    trip, watcher, element = max(((grid.round_trip(*pair), *pair) for pair in pairs), default=(0.0, "", ""))
    if not not_after(trip, timeout):
        cause = f"a poll from {watcher} to {element} and back takes {trip:g} s, so each would fail; allow longer"
        raise ScenarioError(f"detection.timeout: {cause}", place_of(document, "detection", "timeout"))
