"""Reads and changes a document by the path to one of its values. A change makes a copy, and leaves the old one."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from topologies.documents.tree import Map, Seq, dotted
from topologies.errors import Place

KeyPath: TypeAlias = tuple[str | int, ...]
"""A key path lists the names and positions that lead from the top of a document to one of its values."""

Document: TypeAlias = dict[str, Any]

ABSENT: Any = object()
"""This stands for no value at all. None cannot, since it is a value: it removes a composite's actor."""


def value_at(tree: Any, key: KeyPath) -> Any:
    """Return the value at `key`, or ABSENT if there is none."""
    for step in key:
        there = step in tree if isinstance(tree, dict) else isinstance(tree, list) and step in range(len(tree))
        tree = tree[step] if there else ABSENT
    return tree


def mapping_at(tree: Any, key: KeyPath = ()) -> dict[str, Any]:
    """Return the mapping at `key`, or an empty one if the draft has anything else there."""
    value = value_at(tree, key)
    return value if isinstance(value, dict) else {}


def children(value: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the names and values of a mapping, or the positions and values of a list."""
    yield from value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()


def with_value(tree: Any, key: KeyPath, value: Any) -> Any:
    """Return a copy that has `value` at `key`. ABSENT removes the key."""
    if not key:
        return value
    step, old = key[0], value_at(tree, key[:1])
    if value is ABSENT and old is ABSENT:
        return tree
    if isinstance(tree, list) and isinstance(step, str):
        raise ValueError(f"a list stands where {step} should be; mend that first")
    copy: Any = tree.copy() if isinstance(tree, dict | list) else {}
    copy[step] = with_value(old, key[1:], value)
    if copy[step] is ABSENT:
        del copy[step]
    return copy


def with_entries(tree: Any, key: KeyPath, entries: list[tuple[Any, Any]]) -> Any:
    """Return a copy in which these names and values stand where the entry at `key` did. A list ignores the names."""
    holder = value_at(tree, key[:-1])
    spliced = [new for old in children(holder) for new in (entries if old[0] == key[-1] else [old])]
    return with_value(tree, key[:-1], dict(spliced) if isinstance(holder, dict) else [value for _, value in spliced])


def is_same(one: object, other: object) -> bool:
    """Say whether two values are the same. They are compared as text, since order matters and 1 is not true."""
    return one is other or repr(one) == repr(other)


def is_within(key: KeyPath, outer: KeyPath) -> bool:
    """Say whether `key` is `outer`, or leads to something inside it."""
    return key[: len(outer)] == outer


def last_first(keys: Iterable[KeyPath]) -> list[KeyPath]:
    """Sort keys so that removing each in turn shifts no position in a list that a later one relies on."""
    return sorted(keys, key=lambda key: [str(step).zfill(9) for step in key], reverse=True)


class Places:
    """This gives each value of a document a place that stands for its key, where a file would give a line.

    An error's place can then be traced back to its field.
    """

    def __init__(self) -> None:
        self._keys: dict[Place | None, KeyPath] = {}

    def tree(self, value: Any, key: KeyPath = ()) -> Any:
        """Copy a document into a tree with such places."""
        place = self._place(key)
        if isinstance(value, dict):
            mapping = Map(place)
            for name, item in value.items():
                mapping.put(name, self.tree(item, (*key, name)), self._place((*key, name)))
            return mapping
        if isinstance(value, list):
            sequence = Seq(place)
            for index, item in enumerate(value):
                sequence.add(self.tree(item, (*key, index)), self._place((*key, index)))
            return sequence
        return value

    def key_of(self, place: Place | None) -> KeyPath | None:
        """Return the key that a place stands for, or None for a place in another file."""
        return self._keys.get(place)

    def _place(self, key: KeyPath) -> Place:
        place = Place(dotted(key) or "the scenario")
        self._keys[place] = key
        return place
