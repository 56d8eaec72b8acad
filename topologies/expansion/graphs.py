"""The shapes of generated workflows, and the order of any."""

from collections.abc import Sequence
from heapq import heappop, heappush

from tokens import Edge
from topologies.expansion.draws import Draws
from topologies.schema.workflows import GeneratorSpec
from topologies.schema.workload import Pick


def task_count(spec: GeneratorSpec) -> int:
    return spec.layers * spec.width + (spec.layers + 1) * (spec.shape == "fork-join")


def parent_counts(spec: GeneratorSpec, draws: Draws) -> list[int]:
    """Return the number of parents of each task of a layered graph after its first layer."""
    return [
        min(each, spec.width) for each in draws.values("parents", spec.parents or 2, (spec.layers - 1) * spec.width)
    ]


def generated_pairs(spec: GeneratorSpec, draws: Draws) -> list[tuple[int, int]]:
    """Return the parent and the child of each edge of a generated graph, by their numbers."""
    width = spec.width
    if spec.shape == "fork-join":
        forks = range(0, task_count(spec) - 1, width + 1)
        return [
            pair
            for fork in forks
            for n in range(fork + 1, fork + width + 1)
            for pair in ((fork, n), (n, fork + width + 1))
        ]
    chosen = draws.picks("edges", Pick(among=["layer"]), range(width), parent_counts(spec, draws))
    return [(index - index % width + each, index + width) for index, own in enumerate(chosen) for each in sorted(own)]


def parents_first(names: Sequence[str], edges: Sequence[Edge]) -> tuple[int, ...]:
    """Order the tasks so that parents come first, and otherwise as listed.

    Raises ValueError with the tasks on a cycle.
    """
    children: list[list[int]] = [[] for _ in names]
    waits = [0] * len(names)
    for parent, child, *_ in edges:
        if parent is not None:
            children[parent].append(child)
            waits[child] += 1
    order, ready = [], [task for task, count in enumerate(waits) if not count]
    while ready:
        order.append(task := heappop(ready))
        for child in children[task]:
            waits[child] -= 1
            if not waits[child]:
                heappush(ready, child)
    if len(order) == len(names):
        return tuple(order)
    # Each task that is left has a parent that is left, so going up must come round.
    above = {child: parent for parent, child, *_ in edges if parent is not None and waits[parent]}
    seen, task = dict[int, int](), next(iter(above))
    while task not in seen:
        seen[task], task = len(seen), above[task]
    cycle = [names[each] for each in (task, *reversed(list(seen)[seen[task] :]))]
    raise ValueError(f"its edges form a cycle: {' -> '.join(cycle if len(cycle) < 30 else [*cycle[:28], '...'])}")
