"""The JSON Schema of a scenario, for editors. It covers the plug-ins that are loaded."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from actors.plugin.distributions import Distribution
from actors.plugin.registry import ACTOR, REGISTRY, load_entry_points, settings_of
from topologies.schema.scenario import ScenarioSpec
from topologies.schema.sites import PartSpec, SiteKeys

_PARAMETER = {"type": "string", "pattern": r"\$"}


class _AsWritten(GenerateJsonSchema):
    """This allows what the loader does: a name that looks like a number, and one item or plain text for a list."""

    def str_schema(self, schema: Any) -> dict[str, Any]:
        return {**super().str_schema(schema), "type": ["string", "number"]}

    def list_schema(self, schema: Any) -> dict[str, Any]:
        own = super().list_schema(schema)
        return {"anyOf": [own, own["items"], {"type": "string"}]}

    def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}


def json_schema() -> dict[str, Any]:
    """Return the JSON Schema of scenario files, with the actor types and policies that are registered now."""
    load_entry_points()
    types = {name: settings_of(cls) for name, cls in REGISTRY.of_kind(ACTOR).items()}
    models: dict[Any, None] = dict.fromkeys([ScenarioSpec, PartSpec, SiteKeys, *types.values()])
    references, whole = models_json_schema([(model, "validation") for model in models], schema_generator=_AsWritten)
    definitions = whole["$defs"]

    def definition(model: Any) -> dict[str, Any]:
        found: dict[str, Any] = definitions[references[model, "validation"]["$ref"].rpartition("/")[2]]
        return found

    drawn = {
        "type": "object",
        "properties": dict.fromkeys(Distribution.model_fields, True),
        "required": ["distribution"],
    }
    count = {"anyOf": [{"type": "integer", "minimum": 1}, _PARAMETER, drawn]}
    rules = []
    for name, settings in types.items():
        own = definition(settings).get("properties", {})
        lenient = {key: {"anyOf": [value, _PARAMETER, drawn], **_notes(value)} for key, value in own.items()}
        if "groups" in own:  # their values may be parameters and distributions too
            lenient["groups"]["anyOf"].append({"type": "array", "items": {"type": "object"}})
        allowed = {"properties": {"type": True, "count": count, **lenient}, "additionalProperties": False}
        rules.append({"if": {"properties": {"type": {"const": name}}, "required": ["type"]}, "then": allowed})
    definitions["Actor"] = {
        "type": "object",
        "properties": {"type": {"anyOf": [{"enum": list(types)}, _PARAMETER]}},
        "allOf": rules,
    }
    actors = {"type": ["object", "null"], "additionalProperties": {"$ref": "#/$defs/Actor"}}
    part = definition(PartSpec)
    part["properties"] |= {"actors": actors, "count": count, **definition(SiteKeys)["properties"]}
    definitions["CompositeSpec"]["properties"]["actors"] = actors

    # The model and the file's name fill these in, and an included file may hold any part.
    top = definition(ScenarioSpec)
    for filled in (top, definitions["PoliciesSpec"], definitions["InformationSpec"]):
        filled.pop("required")
    top["properties"]["sites"] = {"type": "object", "additionalProperties": {"anyOf": [part, {"type": "null"}]}}
    top["properties"]["include"] = {"type": ["array", "string"], "items": {"type": "string"}}
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Gridstage scenario"}
    return {**top, **header, "$defs": definitions}


def _notes(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: schema[key] for key in ("description", "default") if key in schema}
