"""Validating a draft: what is wrong at which field, what empty fields stand for, and which policies fit."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from actors.plugin.policy import Chosen
from actors.plugin.registry import REGISTRY
from gridstage.gui.declared import Setting, declared
from gridstage.gui.draft import Key
from gridstage.gui.workspace import Workspace
from topologies import Scenario, ScenarioError
from topologies.documents.shapes import SCENARIO, tidied
from topologies.documents.tree import Map, Seq, dotted, plain, tree_of
from topologies.errors import Place, Problem
from topologies.expansion.combinations import refuse_mismatches
from topologies.expansion.sites import section
from topologies.model import read_model, with_defaults
from topologies.schema.scenario import PoliciesSpec


class Fault(NamedTuple):
    key: Key
    """Empty if no field is to blame, as when the fault is in another file."""
    message: str

    def __str__(self) -> str:
        return f"{dotted(self.key)}: {self.message}" if self.key else self.message


@dataclass
class Check:
    document: dict[str, Any]
    scenario: Scenario | None = None
    faults: list[Fault] = field(default_factory=list)
    inherited: dict[str, Any] = field(default_factory=dict)
    """What the included files and the model give where the draft says nothing."""
    offered: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    """For each key under `policies`, the choices that fit. Empty while the model is unknown."""

    def choices_differ(self, other: Check) -> bool:
        return (self.offered, self.inherited.get("policies")) != (other.offered, other.inherited.get("policies"))


def check(workspace: Workspace, document: dict[str, Any], folder: Path, name: str) -> Check:
    result = Check(document)
    keys: dict[Place | None, Key] = {}
    try:
        own = tidied(_placed(document, (), keys), SCENARIO)
        result.inherited = {"name": name, **plain(workspace.complete(_only(own, "include"), folder))}
        chosen = workspace.complete(_only(own, "include", "model"), folder)
        result.inherited |= _model_defaults(chosen, section(own, "policies"))
        if "name" not in own:
            own.put("name", result.inherited["name"], own.place)
        with suppress(ScenarioError):  # a model that needs more of a grid offers all policies until the draft is valid
            result.offered = _fitting(_smallest(chosen, "workflows" in section(own, "workload")))
        result.scenario = Scenario(workspace.complete(own, folder))
        result.offered = _fitting(result.scenario)
    except ScenarioError as error:
        result.faults = list(dict.fromkeys(_fault(problem, keys) for problem in error.problems))
    except Exception as error:  # from a plug-in's validator; the draft must stay editable
        result.scenario, result.faults = None, [Fault((), f"{type(error).__name__}: {error}")]
    return result


def _only(tree: Map, *keys: str) -> Map:
    return tree.without(*tree.keys() - keys)


def _placed(value: Any, key: Key, keys: dict[Place | None, Key]) -> Any:
    """A tree in which each value's place is its own key, as a line would be in a file."""
    place = _place(key)
    keys[place] = key
    if isinstance(value, dict):
        mapping = Map(place)
        for name, item in value.items():
            mapping.put(name, _placed(item, (*key, name), keys), _place((*key, name)))
        return mapping
    if isinstance(value, list):
        sequence = Seq(place)
        for index, item in enumerate(value):
            sequence.add(_placed(item, (*key, index), keys), _place((*key, index)))
        return sequence
    return value


def _place(key: Key) -> Place:
    return Place(dotted(key) or "the scenario")


def _fault(problem: Problem, keys: dict[Place | None, Key]) -> Fault:
    key = keys.get(problem.place)
    if not key:
        return Fault((), str(problem if key is None else problem._replace(place=None)))
    cause = problem.cause.removeprefix(f"{dotted(key)}: ")
    return Fault(key if problem.missing is None else (*key, problem.missing), cause)


def _model_defaults(chosen: Map, own: Map) -> dict[str, Any]:
    """One policy's default can depend on another's choice, as the source does on replication."""
    model = read_model(chosen)
    policies = {}
    for key in PoliciesSpec.model_fields:
        others = tree_of({"policies": {**section(chosen, "policies"), **own.without(key)}}, own.place)
        if key in (given := with_defaults(others, model)["policies"]):
            policies[key] = plain(given[key])
    return {"policies": policies, "information": plain(with_defaults(chosen, model)["information"])}


def _smallest(chosen: Map, has_workflows: bool) -> Scenario:
    """A valid scenario of the chosen model, to ask in place of a draft that is not valid."""
    grid = {
        **_only(chosen, "model"),
        "name": "smallest",
        "sites": {"site": {"actors": {"ce": {"type": "ComputeElement", "speed": "1 MIPS"}}}},
        "workload": {"workflows": {"one": {"tasks": {"task": {"runtime": 1, "site": "site"}}}}}
        if has_workflows
        else {},
    }
    return Scenario(tree_of(grid, chosen.place))


def _fitting(scenario: Scenario) -> dict[str, tuple[Any, ...]]:
    return {
        setting.key: tuple(choice for choice in setting.choices if _fits(scenario, setting, choice))
        for setting in declared(PoliciesSpec)
    }


def _fits(scenario: Scenario, setting: Setting, choice: Any) -> bool:
    if setting.policy is not None:
        policy = REGISTRY.find(setting.policy.kind, choice)
        try:
            choice = Chosen(policy, policy.Settings())
        except ValidationError:  # it has a required setting, which its form will ask for
            choice = Chosen(policy, policy.Settings.model_construct())
    grid = replace(scenario.grid, rules=replace(scenario.grid.rules, **{setting.key: choice}))
    try:
        refuse_mismatches(grid, scenario.workload, list(scenario.layout.actors), scenario.document, scenario.model)
    except ScenarioError:
        return False
    return True
