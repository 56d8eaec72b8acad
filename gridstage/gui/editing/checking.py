"""Validates a draft, and finds which fields are wrong, what empty ones stand for, and which policies fit."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from actors.plugin.policy import Chosen
from actors.plugin.registry import REGISTRY
from gridstage.gui.editing.declared import Setting, declared
from gridstage.gui.editing.faults import Fault, all_faults, fault_of
from gridstage.gui.editing.keys import Document, KeyPath, Places
from gridstage.gui.editing.labels import whereabouts
from gridstage.gui.editing.names import DefinedNames
from gridstage.gui.editing.sketch import Sketch, sketch_of
from gridstage.gui.editing.workspace import Workspace
from topologies import Scenario, ScenarioError
from topologies.documents.shapes import SCENARIO, tidied
from topologies.documents.tree import Map, plain, tree_of
from topologies.expansion.combinations import refuse_mismatches
from topologies.expansion.sites import section
from topologies.model import read_model, with_defaults
from topologies.schema.scenario import PoliciesSpec


@dataclass
class Check:
    """A check holds all that was found out about one `document`. It has a `scenario` only if that is valid."""

    document: Document
    scenario: Scenario | None = None
    faults: list[Fault] = field(default_factory=list)
    inherited: dict[str, Any] = field(default_factory=dict)
    """This has the values that the included files and the model give where the draft says nothing."""
    offered: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    """This has the choices that fit for each key under `policies`. It is empty while the model is unknown."""
    names: DefinedNames = field(default_factory=lambda: DefinedNames({}, Sketch()))
    files: dict[Path, object] = field(default_factory=dict)
    """This maps each file that the draft names to its times and size, by which a change is noticed."""

    @property
    def sketch(self) -> Sketch:
        return self.names.sketch

    def choices_differ(self, other: Check) -> bool:
        """Say whether the other check offers other policies, or other defaults for them."""
        return (self.offered, self.inherited.get("policies")) != (other.offered, other.inherited.get("policies"))

    def files_have_changed(self) -> bool:
        return any(_state_of(path) != state for path, state in self.files.items())

    def where(self, key: KeyPath, known: int = 0) -> str:
        """Return the path to a field in words, without its first `known` steps."""
        return whereabouts(key, self.names.entry_keys, known)

    def describe(self, fault: Fault, known: int = 0) -> str:
        """Return a fault's message with the path to its field before it, without the path's first `known` steps."""
        return ": ".join(filter(None, [self.where(fault.key, known), fault.message]))


def check(workspace: Workspace, document: Document, folder: Path, name: str) -> Check:
    """Validate a document whose paths count from `folder`.

    Errors become the check's faults, and are not raised. The scenario is called `name` unless it has a name of its own.
    """
    result, places = Check(document), Places()
    watching = workspace.watched(lambda path: result.files.setdefault(path, _state_of(path)))
    whole = places.tree(document)
    try:
        own = whole = tidied(whole, SCENARIO)
        result.inherited = {"name": name, **plain(watching.complete(_only(own, "include"), folder))}
        if "name" not in own:
            own.put("name", result.inherited["name"], own.place)
        chosen = watching.complete(_only(own, "include", "model"), folder)
        whole = watching.complete(own, folder)
        result.inherited |= _model_defaults(chosen, section(own, "policies"))
        with suppress(ScenarioError):  # a model that needs more of a grid offers all policies until the draft is valid
            result.offered = _fitting(_smallest(chosen, "workflows" in section(own, "workload")))
        result.scenario = Scenario(whole)
        result.offered = _fitting(result.scenario)
    except ScenarioError as error:
        result.faults = list(dict.fromkeys(fault_of(problem, places) for problem in error.problems))
    except Exception as error:  # from a plug-in's validator; the draft must stay editable
        result.scenario, result.faults = None, [Fault((), f"{type(error).__name__}: {error}")]
    is_confined = _is_confined(workspace, whole)
    drawn = whole if is_confined else _only(whole, "sites", "seed")
    result.names = DefinedNames(plain(whole), sketch_of(drawn, places))
    if result.faults and is_confined:
        with suppress(Exception):  # as above
            result.faults = all_faults(result.faults, document, whole, places, result.names)
    return result


def _is_confined(workspace: Workspace, whole: Map) -> bool:
    """Say whether its includes are merged and all its files may be read. If not, none of them may be opened."""
    try:
        workspace.require_inputs(whole)
    except ScenarioError:
        return False
    return "include" not in whole


def _state_of(path: Path) -> object:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return None


def _only(tree: Map, *keys: str) -> Map:
    return tree.without(*tree.keys() - keys)


def _model_defaults(chosen: Map, own: Map) -> dict[str, Any]:
    """Return the defaults of `policies` and `information`, from the model and the included files.

    Each policy's default is worked out with the draft's `own` other choices, since it can depend on them, as the source
    does on replication.
    """
    model = read_model(chosen)
    policies = {}
    for key in PoliciesSpec.model_fields:
        others = tree_of({"policies": {**section(chosen, "policies"), **own.without(key)}}, own.place)
        if key in (given := with_defaults(others, model)["policies"]):
            policies[key] = plain(given[key])
    return {"policies": policies, "information": plain(with_defaults(chosen, model)["information"])}


def _smallest(chosen: Map, has_workflows: bool) -> Scenario:
    """Return a tiny valid scenario of the chosen model, to ask in place of a draft that is not valid."""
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
    """Return, for each key under `policies`, the choices that the scenario would accept."""
    return {
        setting.key: tuple(choice for choice in setting.choices if _fits(scenario, setting, choice))
        for setting in declared(PoliciesSpec)
    }


def _fits(scenario: Scenario, setting: Setting, choice: Any) -> bool:
    """Say whether the scenario would be accepted with this choice for one key under `policies`."""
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
