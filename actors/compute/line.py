"""Waiting jobs in a fixed order, in which the first one that is small or short enough is found without a scan."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Generator, Iterator
from itertools import chain
from typing import Generic, TypeAlias, TypeVar

from msgspec import Struct

from tokens import Job

_WIDTH = 24

Key: TypeAlias = tuple[float, int]
"""A job's rank in the queue's order, and then its place in order of arrival."""
Demand: TypeAlias = tuple[int, int, float, bool]
"""A job's cores, its memory for each, its time on the fastest cores, and whether that is longer on slower ones."""
Test: TypeAlias = Callable[[Demand], bool]
"""Whether a demand could be met. If it passes one, it must pass every demand that is nowhere larger."""


class QueueEntry(Struct, eq=False):
    """An entry holds a waiting `job`, the `key` that orders it, and the `demand` by which it can be searched for."""

    job: Job
    key: Key
    demand: Demand = (0, 0, 0.0, False)
    is_taken: bool = False
    """Whether it has been started. It stays in the line until nobody is going through that."""


E = TypeVar("E", bound=QueueEntry)


class _Node(Struct, Generic[E], eq=False):
    """This is a node of a B-tree. A leaf has `entries`, and any other node has `children`."""

    keys: list[Key] = []
    """The key of each entry or, for each child, one that is at most its first."""
    entries: list[E] = []
    children: list[_Node[E]] = []
    least: list[Demand] | None = None
    """Each entry below it demands at least as much as one of these. None until a search has needed them."""


class Line(Generic[E]):
    """A line keeps entries in order of their keys, in a B-tree whose nodes know the least demands below them.

    Backfilling asks for a fitting job at every decision, and mostly there is none. One look at the root says so.
    """

    def __init__(self) -> None:
        self._root: _Node[E] = _Node()

    def __bool__(self) -> bool:
        return bool(self._root.keys)

    def __iter__(self) -> Iterator[E]:
        return chain.from_iterable(_leaves(self._root)) if self._root.children else iter(self._root.entries)

    def add(self, entry: E) -> None:
        root = self._root
        if (other := _insert(root, entry)) is not None:
            self._root = _Node([root.keys[0], other.keys[0]], [], [root, other])

    def remove(self, entry: E) -> None:
        _delete(self._root, entry.key)
        while len(self._root.children) == 1:
            self._root = self._root.children[0]

    def passing(self, test: Test) -> Iterator[E]:
        """Yield in order the entries whose demands pass the test. The test may grow stricter between two entries."""
        return _search(self._root, test)


def _leaves(node: _Node[E]) -> Iterator[list[E]]:
    for child in node.children:
        if child.children:
            yield from _leaves(child)
        else:
            yield child.entries


def _insert(node: _Node[E], entry: E) -> _Node[E] | None:
    """Insert an entry below the node. Return the node's second half if it had to be split, and otherwise None."""
    if node.least is not None:
        node.least = _least_of([*node.least, entry.demand])
    index = bisect_right(node.keys, entry.key)
    if not node.children:
        node.keys.insert(index, entry.key)
        node.entries.insert(index, entry)
    else:
        if not index:
            index, node.keys[0] = 1, entry.key
        if (other := _insert(node.children[index - 1], entry)) is not None:
            node.keys.insert(index, other.keys[0])
            node.children.insert(index, other)
    if len(node.keys) <= _WIDTH:
        return None
    half = _WIDTH // 2
    second = _Node(node.keys[half:], node.entries[half:], node.children[half:], node.least)
    del node.keys[half:], node.entries[half:], node.children[half:]
    return second


def _delete(node: _Node[E], key: Key) -> None:
    """Remove the entry with this key. The least demands stay as they are, since they are still a lower bound."""
    if not node.children:
        index = bisect_left(node.keys, key)
        del node.keys[index], node.entries[index]
        return
    index = bisect_right(node.keys, key) - 1
    _delete(node.children[index], key)
    if not node.children[index].keys:
        del node.keys[index], node.children[index]


def _search(node: _Node[E], test: Test) -> Generator[E, None, bool]:
    """Yield the entries below a node that pass the test, and return whether there were any.

    The least demands are dear to work out, so that is done only where they have led the search astray.
    """
    if node.least is not None and not any(map(test, node.least)):
        return False
    has_found = False
    for entry in node.entries:
        if not entry.is_taken and test(entry.demand):
            has_found = True
            yield entry
    for child in node.children:
        has_found |= yield from _search(child, test)
    if node.least is None or not has_found:
        demands = [entry.demand for entry in node.entries if not entry.is_taken]
        node.least = _least_of(demands + [demand for child in node.children for demand in child.least or ()])
    return has_found


def _least_of(demands: list[Demand]) -> list[Demand]:
    """Return the least demands, so that each of the others is at least as large in every way as one of them."""
    least: list[Demand] = []
    for demand in sorted(demands):
        _, memory, time, scales = demand
        for other in reversed(least):
            if other[2] <= time and other[1] <= memory and other[3] <= scales:
                break
        else:
            least.append(demand)
    return least
