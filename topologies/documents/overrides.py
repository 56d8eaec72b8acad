"""Changes single values of a document, as `--set KEY=VALUE` does."""

from pathlib import Path
from typing import Any

from actors.plugin.settings import fold
from topologies import limits
from topologies.documents.files import relocate_inputs
from topologies.documents.shapes import SCENARIO, Shape, tidied
from topologies.documents.tree import Map, Seq, tree_of
from topologies.documents.yaml_format import parse_yaml
from topologies.errors import Place, ScenarioError


def parse_override(text: str) -> tuple[str, Any]:
    """Split `KEY=VALUE` into the dotted key and the value, which is read as YAML."""
    key, equals, value = text.partition("=")
    if not equals:
        raise ScenarioError("write KEY=VALUE, as in policies.broker=fastest", Place(f"--set {text}"))
    return key.strip(), parse_yaml(value, f"--set {key}", numbered=False)


def overridden(document: Map, overrides: list[tuple[str, Any]], folder: Path = Path()) -> Map:
    """Return a copy of the document with each value at its dotted key.

    None removes the key. Paths count from `folder`. Raises `ScenarioError` for a key that cannot be set or removed.
    """
    result: Map = tree_of(document, document.place)
    for key, value in overrides:
        place, steps = Place(f"--set {key}"), key.split(".")
        limits.within(limits.NESTING, len(steps), "levels of nesting", place)
        if not all(steps) or steps[0].lower() == "include":
            raise ScenarioError("this key cannot be set; write a dotted path such as sites.ral.with.workers", place)
        if [fold(step) for step in steps] == ["workload", "table"] and hasattr(value, "to_dict"):
            _replace_table(result, tree_of(value, place), place)
            continue
        _set(result, steps, tree_of(value, place), place, SCENARIO)
    relocate_inputs(result, folder.absolute().joinpath)
    return result


def _replace_table(document: Map, jobs: Map, place: Place) -> None:
    """Put the rows of a DataFrame in place of `workload.table`.

    A DataFrame has no file, so its rows join the listed jobs, and are stored with them.
    """
    _set(document, ["workload", "table"], "", place, SCENARIO)
    _set(document, ["workload", "table"], None, place, SCENARIO)
    listed = document["workload"].get("jobs") or Map(place)
    for name, keys in jobs.items():
        listed.add(name, keys, place)
    _set(document, ["workload", "jobs"], listed, place, SCENARIO)


def _set(node: Map | Seq, steps: list[str], value: Any, place: Place, shape: Shape) -> None:
    """Set or remove the value that the steps lead to, in place, and make any mappings that are missing on the way."""
    key: Any
    key, rest = _first_step(node, steps, place, shape)
    exists = isinstance(node, Seq) or key in node
    if value is None and not exists:
        raise ScenarioError(f"there is no {key} to remove; to set it, give a value", place)
    if not rest:
        if value is None:
            del node[key], node.places[key]
        else:
            node[key], node.places[key] = tidied(value, shape.inner(key)), place
        return
    if not exists or not isinstance(node[key], Map | Seq):
        inner = Map(place)
        if exists and node[key] is not None:
            inner.put("name", node[key], node.places[key])  # a policy's name, now to be given a setting
        node[key], node.places[key] = inner, place
    _set(node[key], rest, value, place, shape.inner(key))


def _first_step(node: Map | Seq, steps: list[str], place: Place, shape: Shape) -> tuple[str | int, list[str]]:
    """Split a dotted key's steps into the key or position within `node`, and the steps that remain."""
    if isinstance(node, Seq):
        if not (steps[0].isdecimal() and len(steps[0]) < 10 and int(steps[0]) < len(node)):
            raise ScenarioError(f"{steps[0]!r} is not a position in a list of {len(node)}, counted from 0", place)
        return int(steps[0]), steps[1:]
    if shape.keywords is not None:
        return fold(steps[0]), steps[1:]
    # A name may contain dots. It is the longest that is there, or else it ends where its own keywords begin.
    names = [".".join(steps[:length]) for length in range(1, len(steps) + 1)]
    known = [length for length, name in enumerate(names, 1) if name in node]
    ending = [length for length in range(1, len(steps)) if steps[length] in (shape.inner("").keywords or ())]
    length = (known[-1:] or ending or [1])[0]
    return names[length - 1], steps[length:]
