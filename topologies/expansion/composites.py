"""Checking the composites that no site uses."""

from collections.abc import Collection

from pydantic_core import ErrorDetails

from actors.plugin.registry import Registry, settings_of
from actors.plugin.settings import suggest
from topologies.documents.tree import Map, find_key
from topologies.errors import Place, ScenarioError
from topologies.expansion.sites import DrawingContext, actor_entry, entries, section
from topologies.schema.validation import check_partly


def check_unused_composites(document: Map, used: Collection[str], seed: int, registry: Registry) -> None:
    """Raise ScenarioError for a fault in a composite that no site uses.

    Such a composite may leave settings out, since a site could add them.
    """
    composites = {name: keys for name, keys, _ in entries(section(document, "composites"))}

    def check(address: str, keys: Map, place: Place) -> None:
        if "type" in keys and "$" not in str(keys["type"]):
            entry = actor_entry("", address, keys, place, registry)
            declared = settings_of(entry.type)
            own = entry.settings if find_key(declared.model_fields, "count") else entry.settings.without("count")
            check_partly(declared, own, address, place, DrawingContext(seed, address, registry), _could_be_mended)
        elif "type" not in keys:
            if "use" in keys and "$" not in (name := str(keys["use"])) and name not in composites:
                cause = f"{address}: there is no composite {name!r}; {suggest(name, composites)}"
                raise ScenarioError(cause, keys.places["use"])
            for name, inner, inner_place in entries(section(keys, "actors")):
                check(f"{address}.{name}", inner, inner_place)

    for name, keys in composites.items():
        if name not in used:
            check(f"composites.{name}", keys, keys.place)


def _could_be_mended(error: ErrorDetails) -> bool:
    """Say whether a parameter's value or a site's own settings could put the fault right."""
    if error["type"] == "bad_key" and error["msg"].startswith("unknown key"):
        return False
    return error["type"] == "missing" or not error["loc"] or "$" in str(error["input"])
