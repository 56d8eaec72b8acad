"""Writing a scenario back to a file."""

import os
from pathlib import Path
from typing import Any

from actors.plugin.registry import ACTOR, settings_of
from actors.plugin.settings import fold
from topologies.documents.files import document_text, relocate_inputs
from topologies.documents.tree import plain
from topologies.expansion.sites import entries, section
from topologies.formats import FORMAT
from topologies.scenario import Scenario


def converted(scenario: Scenario, path: Path) -> str:
    """Return the scenario as written, with its includes merged, as the text of a YAML or XML file at `path`."""
    document = plain(scenario.document)
    relocate_inputs(document, lambda named: Path(os.path.relpath(named.resolve(), path.parent.resolve())))
    return document_text(document, path)


def save_resolved(scenario: Scenario, services: str, folder: Path) -> None:
    """Write `scenario.yaml` with all defaults filled in, and copy the files it refers to into `inputs/`."""
    document = scenario.spec.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"sites", "composites"})
    document = {
        key: document.pop(key) for key in ("format", "name", "description", "model", "seed") if key in document
    } | {
        "format": FORMAT,
        "services": services,
        "composites": plain(scenario.document.get("composites") or {}),
        "sites": plain(scenario.document.get("sites") or {}),
        **document,
    }
    roles = [
        keys["type"]
        for level in ("grid", "site", "vo", "user")
        for _, keys, _ in entries(section(scenario.model, level))
    ]
    service_types = tuple(scenario.registry.find(ACTOR, role) for role in roles)
    for part in (*document["composites"].values(), *({} if scenario.spec.platform else document["sites"]).values()):
        _fill_defaults(part, scenario, service_types)

    def copy(source: Path) -> Path:
        target = Path("inputs", source.name)
        while (folder / target).exists():
            target = target.with_name(f"_{target.name}")
        (folder / "inputs").mkdir(exist_ok=True)
        (folder / target).write_bytes(scenario.inputs[source])
        return target

    relocate_inputs(document, copy)
    (folder / "scenario.yaml").write_text(document_text(document, Path("scenario.yaml")), encoding="utf-8")


def _fill_defaults(part: Any, scenario: Scenario, services: tuple[type, ...]) -> None:
    """Write the default settings into the entries of a site's actors.

    A model, a composite and a platform give defaults of their own, so what amends those is left alone.
    """
    if not part or "use" in part or not isinstance(part.get("actors"), dict):
        return
    types = {fold(name): cls for name, cls in scenario.registry.of_kind(ACTOR).items()}
    for entry in filter(lambda entry: isinstance(entry, dict), part["actors"].values()):
        _fill_defaults(entry, scenario, services)
        actor_type = types.get(fold(entry.get("type")))
        if actor_type is not None and not issubclass(actor_type, services):
            defaults = plain(settings_of(actor_type).defaults())
            entry.update({name: value for name, value in defaults.items() if fold(name) not in entry})
