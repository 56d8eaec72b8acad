"""Knows the versions of the scenario format, and reads what earlier ones wrote."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from actors.plugin.settings import fold
from topologies.documents.tree import Map, find_key, tree_of

FORMAT = 2


def is_stored_by_format_1(path: Path) -> bool:
    """Say whether a file that names no format is the scenario of a stored run or study, and so of format 1.

    Later formats name themselves.
    """
    with suppress(OSError, ValueError, TypeError, KeyError):
        if path.name == "scenario.yaml":
            return bool(json.loads(path.with_name("summary.json").read_bytes())["format"] == 1)
        study = json.loads((path.resolve().parent.parent / "study.json").read_bytes())
        return f"{path.resolve().parent.name}/{path.name}" in study["scenarios"].values()
    return False


def is_format_1(document: Map) -> bool:
    return document.get("format") in (1, "1")


def imports_as_format_1(document: Map) -> bool:
    """Say whether logs, workflow files and graphs are to be read as format 1 read them.

    That includes its faults, and accepts what it failed to refuse. Its results did not record their jobs or their
    links, so they can be audited only against that reading.
    """
    return document.get("imports") in (1, "1")


def migrated(document: Map, model: Map) -> Map:
    """Return a document of format 1 with what it then meant written out in today's terms, and any other as it is."""
    if not is_format_1(document) or not isinstance(document.get("policies") or Map(document.place), Map):
        return document
    result: Map = tree_of(document, document.place)
    if "imports" not in result:
        result.put("imports", 1, document.place)
    policies = result.get("policies") or Map(document.place)
    has_reservations = "data_scheduler" in (model.get("policies") or ())
    if not has_reservations and "prefetch" not in policies:
        policies.put("prefetch", "eager", document.place)
    replication = policies.get("replication")
    # The period of mrd was then only the time within which a reserved copy was due, which is 100 s by default.
    if (
        isinstance(replication, Map)
        and fold(replication.get(find_key(replication, "name") or "")) == "mrd"
        and (key := find_key(replication, "period"))
        and (not has_reservations or replication[key] in ("100 s", 100))
    ):
        policies["replication"] = replication.without(key)
    result.put("policies", policies, document.places.get("policies", document.place))
    return result


def without_idle_settings(tree: Any, notes: list[str]) -> Any:
    """Return a model without the two settings that a WorkflowBooker once required and never used.

    Older model files still have them, and a remark on each is added to `notes`.
    """
    if isinstance(tree, Map):
        if fold(tree.get("type")) == fold("WorkflowBooker"):
            idle = [key for key in tree if fold(key) in ("dispatch", "reservation")]
            notes += [f"{tree.places[key]}: a WorkflowBooker has no use for {key}; remove it" for key in idle]
            return tree.without(*idle)
        for key, value in tree.items():
            tree[key] = without_idle_settings(value, notes)
    return tree
