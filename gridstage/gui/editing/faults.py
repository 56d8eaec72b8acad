"""Finds all that is wrong with a draft, where loading a scenario would stop at the first stage that fails."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NamedTuple

from pydantic_core import ErrorDetails

from actors import Settings
from actors.plugin.registry import REGISTRY, settings_of
from actors.plugin.settings import suggest
from gridstage.gui.editing.declared import declared
from gridstage.gui.editing.keys import Document, KeyPath, Places, mapping_at
from gridstage.gui.editing.labels import reworded
from gridstage.gui.editing.names import DefinedNames
from gridstage.gui.editing.references import DATA, Reference, references
from topologies import ScenarioError
from topologies.documents.tree import Map, dotted
from topologies.errors import Place, Problem
from topologies.expansion.sites import ActorEntry, DrawingContext, SiteExpansion
from topologies.model import read_model, with_defaults
from topologies.schema.scenario import ScenarioSpec
from topologies.schema.validation import check_partly

_MOST_FAULTS = 200
_FAULTS_AT_A_TIME = 10


class Fault(NamedTuple):
    """A fault is one error in the draft, with the key of the field at which it is shown."""

    key: KeyPath
    """This is empty if no field is to blame, as when the fault is in another file."""
    message: str


def fault_of(problem: Problem, places: Places) -> Fault:
    """Trace a problem that loading reported back to its field, and reword it for the GUI."""
    key = places.key_of(problem.place)
    if not key:
        return Fault((), reworded(str(problem if key is None else problem._replace(place=None))))
    cause = problem.cause
    for depth in range(len(key), 0, -1):
        cause = cause.removeprefix(f"{dotted(key[:depth])}: ")
    missing = problem.missing or (cause.partition(" is missing")[0] if " is missing; " in cause else None)
    return Fault((*key, missing) if missing and missing.isidentifier() else key, reworded(cause))


def all_faults(first: list[Fault], document: Document, whole: Map, places: Places, names: DefinedNames) -> list[Fault]:
    """Return the `first` faults, which loading found, with those that are wrong whatever becomes of the first."""
    problems = [*_in_settings(whole), *_in_actors(whole)]
    further = [*(fault_of(problem, places) for problem in problems), *_undefined(document, names), *_cut_off(names)]
    # Loading blames a whole entry for a name in it that is not defined, and here its field is known.
    vague = {
        (fault.key[:depth], fault.message.partition(";")[0]) for fault in further for depth in range(len(fault.key))
    }
    faults: dict[object, Fault] = {}
    for fault in (*(each for each in first if (each.key, each.message.partition(";")[0]) not in vague), *further):
        faults.setdefault(fault.key or fault, fault)
    return list(faults.values())[:_MOST_FAULTS]


def _in_settings(whole: Map) -> Iterator[Problem]:
    """Yield the problems in the scenario's own settings, with the model's defaults filled in."""
    with suppress(ScenarioError):  # Loading has reported a model that cannot be read.
        tree = with_defaults(whole, read_model(whole))
        yield from _problems(ScenarioSpec, tree, "", whole.place, SimpleNamespace(registry=REGISTRY), set())


def _in_actors(whole: Map) -> Iterator[Problem]:
    """Yield the problems in the sites' actors. Each site is expanded alone, so that its fault hides no other's."""
    for name, keys in mapping_at(whole, ("sites",)).items() if "platform" not in whole else ():
        alone = whole.without("sites")
        alone.put("sites", Map(whole.place), whole.place)
        alone["sites"].put(name, keys, whole["sites"].places[name])
        try:
            actors = SiteExpansion(alone, None, 1, REGISTRY).actors
        except ScenarioError as error:
            yield from error.problems
            continue
        for actor in (each for each in actors if each.site == actors[0].site):
            yield from _in_actor(actor)


def _in_actor(actor: ActorEntry) -> Iterator[Problem]:
    """Yield the problems in one actor's settings.

    The model may supply a service's settings and an actor's peers, so those are not reported as missing.
    """
    settings, is_service = settings_of(actor.type), actor.type.__module__.startswith("actors.")
    excused = {(each.key,) for each in declared(settings) if each.holds_names or (is_service and not each.quantity)}
    context = DrawingContext(1, actor.address, REGISTRY)
    yield from _problems(settings, actor.settings, actor.address, actor.place, context, excused)


def _problems(
    settings: type[Settings], tree: Any, where: str, place: Place, context: Any, may_be_missing: set[tuple[str]]
) -> Iterator[Problem]:
    """Yield the problems that validating `tree` finds.

    Validation reports only so many errors at once, so it is asked again for those that it has not yet told.
    """
    told: set[object] = set()
    batch: list[object] = []

    def can_wait(error: ErrorDetails) -> bool:
        if (error["type"] == "missing" and error["loc"] in may_be_missing) or error["loc"] in told:
            return True
        batch.append(error["loc"])
        return len(batch) > _FAULTS_AT_A_TIME

    while len(told) < _MOST_FAULTS:
        try:
            check_partly(settings, tree, where, place, context, can_wait)
            return
        except ScenarioError as error:
            yield from error.problems
        told.update(batch[:_FAULTS_AT_A_TIME])
        batch.clear()


def _undefined(document: Document, names: DefinedNames) -> Iterator[Fault]:
    """Yield a fault for each name that the draft uses but does not define."""
    for reference in references(document, names.composites):
        if reference.key[0] not in ("positions", "composites") and "rename" not in reference.key:
            for written in reference.names(document):
                if noun := _noun_if_undefined(written, reference, names):
                    known = names.of(reference.kinds, reference.key)
                    yield Fault(reference.key, f"there is no {noun} {written!r}; {suggest(written, known)}")


def _noun_if_undefined(written: str, reference: Reference, names: DefinedNames) -> str | None:
    """Return what a name should have been, such as `site`, or None if it is defined or cannot be judged."""
    kinds = reference.kinds
    if kinds == ("user",) or kinds == DATA:
        return None if names.entry_in(written, kinds) else kinds[0]
    if "site" not in kinds or not names.sketch.is_whole or names.site_in(written):
        return None
    if written in names.of(kind for kind in kinds if kind in ("router", "link")):
        return None
    return "site or router" if "router" in kinds else "site, element or link" if "link" in kinds else "site"


def _cut_off(names: DefinedNames) -> Iterator[Fault]:
    """Yield a fault for each site that no links join to the first."""
    sketch = names.sketch
    if sketch.is_whole and not sketch.names("missing"):
        for site in sketch.cut_off():
            yield Fault(sketch.nodes[site].key, f"no route leads from {sketch.names('site')[0]} to {site}; draw a link")
