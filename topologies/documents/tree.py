"""Defines mappings and lists that know where each of their values was written."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from actors.plugin.registry import registered_name
from actors.plugin.settings import fold
from topologies.documents.frames import frame_entries
from topologies.documents.graphs import workflow_keys
from topologies.errors import Place, ScenarioError, blaming


class Map(dict[str, Any]):
    """This dict knows the `place` where it was written, and the `places` of its values."""

    __slots__ = ("draws_as", "place", "places")

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place
        self.places: dict[str, Place] = {}
        self.draws_as: str | None = None
        """For a distribution that is passed as a parameter, this names the random stream that all its uses share."""

    def put(self, key: str, value: Any, place: Place) -> None:
        """Set a value and its place, replacing any that is there."""
        self[key], self.places[key] = value, place

    def add(self, key: str, value: Any, place: Place) -> None:
        """Add a value and its place. Raises `ScenarioError` if the key is there already."""
        if key in self:
            raise ScenarioError(f"{key!r} is given twice, first at {self.places[key]}; rename or remove one", place)
        self.put(key, value, place)

    def without(self, *keys: str) -> "Map":
        """Return a shallow copy that lacks these keys. With none given, it is a plain copy."""
        rest = Map(self.place)
        for key, value in self.items():
            if key not in keys:
                rest.put(key, value, self.places[key])
        return rest


class Seq(list[Any]):
    """This list knows the `place` where it was written, and the `places` of its items."""

    __slots__ = ("place", "places")

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place
        self.places: list[Place] = []

    def add(self, value: Any, place: Place) -> None:
        self.append(value)
        self.places.append(place)


def scalar(text: str) -> str | int | float | bool:
    """Return the number or truth value that a text stands for, or else the text.

    It is converted only if it would be written back the same, so `007`, `1e3` and `NO` remain names.
    """
    if text in ("true", "false"):
        return text == "true"
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and repr(float(text)) == text:
        return float(text)
    return text


def text_of(value: object) -> str:
    """Write a plain value as a scenario spells it, with `null`, `true` and `false`."""
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def tree_of(value: Any, place: Place) -> Any:
    """Copy nested values into `Map`s and `Seq`s. Those that have no place yet get `place`.

    It also takes numpy values, DataFrames, networkx graphs and registered classes, and turns each into what a scenario
    file would say. Any other object becomes its text.
    """
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, type):
        with blaming(place, value.__name__):
            value = registered_name(value)
    elif hasattr(value, "to_dict") and hasattr(value, "columns"):  # a pandas DataFrame, likewise without an import
        with blaming(place, "DataFrame"):
            value = frame_entries(value)
    if hasattr(value, "is_directed"):  # a networkx graph; importing networkx to ask would slow every start
        if not value.is_directed():
            raise ScenarioError("a workflow's graph must be directed", place)
        value = workflow_keys(value)
    if isinstance(value, Mapping):
        mapping = Map(getattr(value, "place", place))
        for key, item in value.items():
            inner = place_of(value, key) or place
            mapping.add(text_of(key), tree_of(item, inner), inner)
        return mapping
    if isinstance(value, list | tuple):
        sequence = Seq(getattr(value, "place", place))
        for index, item in enumerate(value):
            inner = place_of(value, index) or place
            sequence.add(tree_of(item, inner), inner)
        return sequence
    return value if value is None or type(value) in (str, int, float, bool) else str(value)


def plain(value: Any) -> Any:
    """Copy a tree into ordinary dicts and lists, without its places."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def find_key(mapping: Any, key: object) -> str | None:
    """Return the key as the mapping spells it, in whatever letter case, or None if it is not there."""
    if not isinstance(mapping, Mapping):
        return None
    return str(key) if key in mapping else next((own for own in mapping if fold(own) == fold(key)), None)


def place_of(tree: Any, *path: str | int) -> Place | None:
    """Return where the value at `path` was written or, failing that, the nearest value that encloses it."""
    place: Place | None = getattr(tree, "place", None)
    for step in path:
        if isinstance(tree, Map) and (key := find_key(tree, step)) is not None:
            tree, place = tree[key], tree.places[key]
        elif isinstance(tree, Seq) and isinstance(step, int) and step < len(tree):
            tree, place = tree[step], tree.places[step]
        else:
            break
    return place


def all_places(tree: Any) -> Iterator[Place]:
    """Yield the place of every value in a tree."""
    if isinstance(tree, Map | Seq):
        yield from tree.places.values() if isinstance(tree, Map) else tree.places
        for item in tree.values() if isinstance(tree, Map) else tree:
            yield from all_places(item)


def dotted(path: Iterable[str | int]) -> str:
    """Join the steps of a path with dots, as in `sites.ral.with`."""
    return ".".join(str(step) for step in path if step != "")
