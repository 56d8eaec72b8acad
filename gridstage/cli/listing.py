"""`gridstage list`: all that a scenario can name."""

import inspect
from typing import Any

import topologies
from actors import Settings
from actors.plugin.registry import ACTOR, METRIC, REGISTRY, load_entry_points, settings_of
from gridstage.results.formatting import columns
from topologies.documents.files import read_document


def listing() -> str:
    """Return the text that lists the examples, the models, and each actor type and policy with its settings."""
    load_entry_points()
    sections = [
        [title, *columns((name, read_document(path).get("description", "")) for name, path in shipped.items())]
        for title, shipped in (("Examples (example:NAME)", topologies.examples()), ("Models", topologies.models()))
    ]
    for kind in REGISTRY.kinds():
        lines = [{ACTOR: "Actor types", METRIC: "Metrics"}.get(kind, f"Policies for {kind}")]
        for name, cls in REGISTRY.of_kind(kind).items():
            lines.append(f"  {name}: {inspect.cleandoc(cls.__doc__ or '').partition(chr(10))[0]}")
            lines += [f"    {line}" for line in columns(_settings(settings_of(cls)))]
        sections.append(lines)
    return "\n\n".join("\n".join(section) for section in sections)


def _settings(declared: type[Settings]) -> list[tuple[str, str, str, str]]:
    schema = declared.model_json_schema()
    defaults = declared.defaults()
    rows = []
    for key, setting in schema.get("properties", {}).items():
        default = "required" if key in schema.get("required", ()) else "optional"
        default = f"default {defaults[key]}" if key in defaults else default
        rows.append((key, _kind(setting), default, setting.get("description", "")))
    return rows


def _kind(schema: dict[str, Any]) -> str:
    if "x-unit" in schema:
        return str(schema["x-unit"])
    if "enum" in schema or "const" in schema:
        return "|".join(map(str, schema.get("enum") or [schema["const"]]))
    if "anyOf" in schema:
        return " or ".join(_kind(option) for option in schema["anyOf"] if option.get("type") != "null")
    return {"array": "list", "string": "text", "object": "keys", None: "keys"}.get(schema.get("type")) or schema["type"]
