"""Loading a scenario."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

from pydantic import BaseModel

from actors import InputFile, Platform
from actors.jobs.workload import Workload
from actors.plugin.policy import Chosen
from actors.plugin.registry import REGISTRY, Lineage, Registry, ancestry, load_entry_points
from director.garbage import rare_collections
from topologies.documents.files import input_files
from topologies.documents.includes import Includer
from topologies.documents.overrides import overridden
from topologies.documents.shapes import SCENARIO, tidied
from topologies.documents.tree import Map, place_of, tree_of
from topologies.errors import Place, ScenarioError
from topologies.expansion.layout import Layout, expand
from topologies.expansion.means import moved_means
from topologies.formats import is_stored_by_format_1, migrated, without_idle_settings
from topologies.model import read_model, with_defaults
from topologies.reading import require_file
from topologies.schema.scenario import ScenarioSpec
from topologies.schema.validation import validate
from topologies.shipped import scenario_path

Overrides: TypeAlias = Mapping[str, Any] | Iterable[tuple[str, Any]]
Source: TypeAlias = str | PathLike[str] | Mapping[str, Any]


class Scenario:
    """A scenario is valid, and written out for its seed. It never changes, so it can be built and run many times."""

    def __init__(self, document: Map, registry: Registry = REGISTRY) -> None:
        for holder, key in input_files(document):
            require_file(Path(holder[key]), place_of(holder, key))
        self.document = document
        self.registry = registry
        self._notes: list[str] = []
        self.model = without_idle_settings(read_model(document), self._notes)
        self._meant = migrated(document, self.model)
        context = SimpleNamespace(registry=registry, distributions=[])
        self.spec = validate(ScenarioSpec, with_defaults(self._meant, self.model), "", document.place, context)
        self._notes += moved_means(context.distributions)
        self.inputs = {Path(holder[key]): Path(holder[key]).read_bytes() for holder, key in input_files(document)}
        """The files it refers to as they were read, since they may change before results are saved."""
        if registry is REGISTRY:  # One that is only read, beside its stored results, need draw nothing.
            self.layout = self._expand()
            self._require_files_among_inputs()

    def _require_files_among_inputs(self) -> None:
        """Refuse an `InputFile` that a model, a default or a parameter names, since it would not be saved or sent."""
        for settings in (self.spec.policies, self.spec.detection, *(actor.settings for actor in self.layout.actors)):
            for named in _files_in(settings):
                if Path(named) not in self.inputs:
                    cause = f"the scenario itself must name the file {named.file}, as {{file: PATH}} in one piece"
                    raise ScenarioError(cause, self.document.place)

    @cached_property
    def layout(self) -> Layout:
        return self._expand()

    @rare_collections()
    def _expand(self) -> Layout:
        return expand(self.spec, self._meant, self.model, self.registry, list(self._notes))

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def seed(self) -> int:
        return self.spec.seed

    @property
    def grid(self) -> Platform:
        return self.layout.grid

    @property
    def workload(self) -> Workload:
        return self.layout.workload

    @property
    def notes(self) -> tuple[str, ...]:
        """What was skipped or repaired in the files it refers to, and other remarks on it."""
        return self.layout.notes

    def varied(self, overrides: Overrides = (), *, seed: int | None = None) -> Scenario:
        """Return the same scenario with other values at some dotted keys."""
        return Scenario(overridden(self.document, _pairs(overrides, seed)), self.registry)

    def counts(self) -> dict[str, int]:
        """Return the numbers of sites, workers, cores, routers, links, files, jobs and edges."""
        grid = self.grid
        return {
            "sites": len(grid.sites),
            "workers": sum(element.workers for element in grid.compute.values()),
            "cores": sum(element.cores for element in grid.compute.values()),
            "routers": self.layout.routers,
            "links": self.layout.links,
            "files": len(grid.files) + len(self.workload.data.coming if self.workload.data else ()),
            "jobs": len(self.workload),
            "edges": sum(edge.parent is not None for workflow in self.workload.workflows for edge in workflow.edges),
        }

    def plugins(self) -> dict[str, dict[str, Lineage]]:
        """Return the plug-ins it uses, by kind and name, each with the built-in actor type that it extends."""
        settings = [self.spec, self.spec.policies, *(actor.settings for actor in self.layout.actors)]
        policies = [value.policy for each in settings for _, value in each if isinstance(value, Chosen)]
        return ancestry(list(dict.fromkeys([*(actor.type for actor in self.layout.actors), *policies])))

    def __repr__(self) -> str:
        return f"<Scenario {self.name}, seed {self.seed}>"


def load(source: Source, *, seed: int | None = None, overrides: Overrides = ()) -> Scenario:
    """Read a YAML or XML file, `example:NAME`, or a mapping with the same keys. Raises `ScenarioError`."""
    load_entry_points()
    return Scenario(overridden(read_source(source), _pairs(overrides, seed)))


def load_without_plugins(path: Path, plugins: Mapping[str, Mapping[str, Lineage]]) -> Scenario:
    """Load a scenario to read but not to run. `plugins` is what `Scenario.plugins` gave when they were loaded."""
    return Scenario(read_source(path), REGISTRY.with_stand_ins(plugins))


def read_source(source: Source) -> Map:
    """Read a scenario's document with its includes merged, without validating it. Raises ScenarioError."""
    if isinstance(source, Mapping):
        document, name = Includer().complete(tidied(tree_of(source, Place("scenario")), SCENARIO), Path()), "scenario"
    else:
        path = scenario_path(source if isinstance(source, str) else Path(source))
        document, name = Includer().read(path), path.stem
        if "format" not in document and is_stored_by_format_1(path):
            document.put("format", 1, document.place)
    named = Map(document.place)
    named.put("name", name, document.place)
    for key, value in document.items():
        named.put(key, value, document.places[key])
    return named


def _files_in(setting: object) -> Iterator[InputFile]:
    if isinstance(setting, InputFile):
        yield setting
    elif isinstance(setting, Chosen | BaseModel):
        yield from _files_in(vars(setting))
    elif isinstance(setting, dict | list | tuple):
        for inner in setting.values() if isinstance(setting, dict) else setting:
            if not isinstance(inner, str | float | int | None):
                yield from _files_in(inner)


def _pairs(overrides: Overrides, seed: int | None) -> list[tuple[str, Any]]:
    pairs = list(overrides.items() if isinstance(overrides, Mapping) else overrides)
    return pairs if seed is None else [*pairs, ("seed", seed)]
