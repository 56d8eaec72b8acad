"""Refusing what would mean nothing in the model. The actors say what they follow, so no model is named here."""

from actors import ComputeElement, Grid, GridActor, ResourceBroker, WorkflowManager
from actors.platform.grid import Mismatch
from topologies.documents.tree import Map, place_of
from topologies.errors import ScenarioError
from topologies.expansion.sites import section
from topologies.expansion.wiring import PlacedActor

_MODEL_SPECIFIC = ("broker", "site_scheduler", "data_scheduler", "source", "replication")


def refuse_mismatches(grid: Grid, actors: list[PlacedActor], document: Map, model: Map) -> None:
    followed: set[str] = set()
    for actor in actors:
        try:
            followed.update(actor.type.consults(actor.settings, grid) if issubclass(actor.type, GridActor) else ())
        except Mismatch as mismatch:
            path = ["policies", mismatch.key] if hasattr(grid.rules, mismatch.key) else mismatch.key.split(".")
            raise ScenarioError(f"{'.'.join(path)}: {mismatch}", place_of(document, *path)) from None
    if grid.workflows and not any(issubclass(actor.type, WorkflowManager) for actor in actors):
        cause = "this model has no WorkflowManager to run them"
        raise ScenarioError(f"workload.workflows: {cause}", place_of(document, "workload", "workflows"))
    for key, is_set in (
        ("planner", grid.rules.planner.policy.name != "heft"),
        ("handoff", grid.rules.handoff != "direct"),
    ):
        if is_set and not grid.workflows and key not in section(model, "policies"):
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
            if issubclass(actor.type, ComputeElement) and (
                dict(actor.settings)["queue"].policy.name != "fcfs" or dict(actor.settings)["sharing"] == "time"
            ):
                cause = (
                    "in this model jobs have cores reserved and never queue, so it takes no queue and no time sharing"
                )
                raise ScenarioError(f"{actor.address}: {cause}", actor.place)
