"""`--set KEY=VALUE`."""

from pathlib import Path
from typing import Any

from topologies import limits
from topologies.documents.files import relocate_inputs
from topologies.documents.tree import Map, Seq, find_key, tree_of
from topologies.documents.yaml_format import parse_yaml
from topologies.errors import Place, ScenarioError


def parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ScenarioError("write KEY=VALUE, as in policies.broker=fastest", Place(f"--set {text}"))
    return key.strip(), parse_yaml(value, f"--set {key}", numbered=False)


def overridden(document: Map, overrides: list[tuple[str, Any]]) -> Map:
    """A copy with each value at its dotted key. None removes the key. Paths count from the working directory."""
    result: Map = tree_of(document, document.place)
    for key, value in overrides:
        place, steps = Place(f"--set {key}"), key.split(".")
        limits.within(limits.NESTING, len(steps), "levels of nesting", place)
        if not all(steps) or steps[0].lower() == "include":
            raise ScenarioError("this key cannot be set; write a dotted path such as sites.ral.with.workers", place)
        _set(result, steps, tree_of(value, place), place)
    result = result.folded()
    relocate_inputs(result, Path.absolute)
    return result


def _set(node: Map | Seq, steps: list[str], value: Any, place: Place, of_sites: bool = False) -> None:
    key: Any
    key, rest = _first_step(node, steps, place, of_sites)
    exists = isinstance(node, Seq) or key in node
    if value is None and not exists:
        raise ScenarioError(f"there is no {key} to remove; to set it, give a value", place)
    if not rest:
        if value is None:
            del node[key], node.places[key]
        else:
            node[key], node.places[key] = value, place
        return
    if not exists or not isinstance(node[key], Map | Seq):
        inner = Map(place)
        if exists and node[key] is not None:
            inner.put("name", node[key], node.places[key])  # a policy's name, now to be given a setting
        node[key], node.places[key] = inner, place
    _set(node[key], rest, value, place, of_sites=key == "sites")


def _first_step(node: Map | Seq, steps: list[str], place: Place, of_sites: bool) -> tuple[str | int, list[str]]:
    if isinstance(node, Seq):
        if not (steps[0].isdecimal() and len(steps[0]) < 10 and int(steps[0]) < len(node)):
            raise ScenarioError(f"{steps[0]!r} is not a position in a list of {len(node)}, counted from 0", place)
        return int(steps[0]), steps[1:]
    for length in range(len(steps), 0, -1):  # a name may itself contain dots
        key = find_key(node, ".".join(steps[:length]))
        if key is not None:
            return key, steps[length:]
    # A platform's site is not in the file yet; its name ends where its actors begin.
    length = steps.index("actors", 1) if "actors" in steps[1:] and of_sites else 1
    return ".".join(steps[:length]), steps[length:]
