"""Reads and writes a document in the format that its file's name gives, and finds the other files that it names."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from actors.plugin.settings import as_list
from topologies.documents.shapes import MODEL, SCENARIO, tidied
from topologies.documents.tree import Map, find_key, text_of
from topologies.documents.yaml_format import parse_yaml, write_yaml
from topologies.errors import Place, ScenarioError
from topologies.reading import read_bytes

_YAML = (".yaml", ".yml")
_INPUT_KEYS = (("model",), ("platform",), ("network", "file"), ("workload", "table"), ("workload", "trace", "file"))


def is_document(path: Path) -> bool:
    """Say whether the path has the suffix of a YAML or XML file."""
    return path.suffix.lower() in (*_YAML, ".xml")


def read_document(path: Path, kind: str = "scenario") -> Map:
    """Read a `scenario` or a `model`, with its keywords in standard form. Raises `ScenarioError`."""
    if path.suffix.lower() == ".xml":
        from topologies.documents.xml_format import parse_xml

        document = parse_xml(path, kind)
    else:
        document = parse_yaml(read_bytes(path), str(path))
    if not isinstance(document, Map):
        cause = "the file is empty" if document is None else "expected keys with values, such as sites:"
        raise ScenarioError(cause, Place(str(path)))
    tidy: Map = tidied(document, MODEL if kind == "model" else SCENARIO)
    return tidy


def document_text(document: Any, path: Path) -> str:
    """Return the document as YAML or XML, by the suffix of `path`. Raises `ScenarioError` for any other suffix."""
    if not is_document(path):
        raise ScenarioError(f"cannot tell the format of {path}; end its name in .yaml or .xml")
    if path.suffix.lower() in _YAML:
        return write_yaml(document)
    from topologies.documents.xml_format import write_xml

    return write_xml(document)


def input_files(document: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield each mapping and key whose value is the path of an input file. Includes are not among them."""
    for *sections, key in _INPUT_KEYS:
        holder = document
        for section in sections:
            holder = holder.get(section) if isinstance(holder, dict) else None
        named = isinstance(holder, dict) and isinstance(holder.get(key), str | int | float)
        if named and (key != "model" or is_document(Path(text_of(holder[key])))):
            yield holder, key
    workload = document.get("workload")
    workflows = workload.get("workflows") if isinstance(workload, dict) else None
    for workflow in workflows.values() if isinstance(workflows, dict) else ():
        if isinstance(workflow, dict) and isinstance(workflow.get("file"), str | int | float):
            yield workflow, "file"
    for failure in as_list(document.get("failures")):
        if (own := find_key(failure, "trace")) is not None and isinstance(failure[own], str | int | float):
            yield failure, own
    for setting in _plugin_settings(document):
        yield from _files_within(setting)


def _plugin_settings(document: Any) -> Iterator[Any]:
    """Yield each value that can reach the settings of an actor or a policy."""
    for policy in (*_values(document.get("policies")), document.get("detection")):
        yield from _values(policy)
    for part in (*_values(document.get("sites")), *_values(document.get("composites"))):
        yield from _part_settings(part, is_actor=False)


def _part_settings(part: Any, *, is_actor: bool) -> Iterator[Any]:
    for key, value in part.items() if isinstance(part, dict) else ():
        if key == "actors":
            for inner in _values(value):
                yield from _part_settings(inner, is_actor=True)
        elif key in ("with", "parameters"):
            yield from _values(value)
        elif is_actor:
            yield value


def _files_within(setting: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield the mapping and key of each `{file: PATH}` in a setting.

    An `InputFile` is known by that form alone, so a scenario's inputs can be found without its plug-ins.
    """
    if isinstance(setting, dict) and len(setting) == 1 and (key := find_key(setting, "file")) is not None:
        if isinstance(setting[key], str | int | float) and not text_of(setting[key]).startswith("$"):
            yield setting, key
    else:
        for inner in setting if isinstance(setting, list) else _values(setting):
            yield from _files_within(inner)


def _values(mapping: Any) -> Iterable[Any]:
    return mapping.values() if isinstance(mapping, dict) else ()


def relocate_inputs(document: Any, move: Callable[[Path], Path]) -> None:
    """Replace the path of each input file in the document, in place, with what `move` returns for it."""
    for holder, key in input_files(document):
        holder[key] = move(Path(text_of(holder[key]))).as_posix()
