"""Finding which of some tasks of a workflow come before another."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

LatestOf: TypeAlias = Callable[[Iterable[int]], int | None]


def ancestors(
    edges: list[tuple[int, int]], askers: Collection[int], wanted: Collection[int]
) -> Iterator[tuple[int, LatestOf]]:
    """Yield each asker with a function that picks its latest ancestor among some wanted tasks, if it has one there.

    A graph with a cycle gives nothing, since it is refused later with the tasks on the cycle.
    """
    parents: dict[int, list[int]] = {task: [] for task in askers}
    for parent, child in edges if askers else ():
        parents.setdefault(child, []).append(parent)
    try:
        order = list(TopologicalSorter(parents).static_order())
    except CycleError:
        return
    bits = {task: bit for bit, task in enumerate(task for task in order if task in wanted)}
    children_left = Counter(parent for parent, _ in edges)
    # A task's wanted ancestors are the bits of one number, which is kept only until its last child has been seen.
    lineages: dict[int, int] = {}
    for task in order:
        lineage = 0
        for parent in parents.get(task, ()):
            children_left[parent] -= 1
            lineage |= lineages[parent] if children_left[parent] else lineages.pop(parent)
        if task in askers:
            yield task, partial(_latest, lineage, bits)
        if children_left[task]:
            lineages[task] = lineage | (1 << bits[task] if task in bits else 0)


def _latest(lineage: int, bits: dict[int, int], candidates: Iterable[int]) -> int | None:
    return max(
        (task for task in candidates if task in bits and lineage >> bits[task] & 1), key=bits.__getitem__, default=None
    )
