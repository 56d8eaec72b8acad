"""Whether one resource could have met a set of demands, however it was shared."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from math import inf
from typing import Any


@dataclass(order=True)
class Demand:
    """An amount that was needed between two readings of all that the resource had offered."""

    due: float
    ready: float
    left: float
    row: Any = field(compare=False)


def overdue(demands: list[Demand]) -> Iterator[Any]:
    """Serve the earliest due first. If that misses one, so does every other way of sharing."""
    waiting: list[Demand] = []
    now = -inf
    for demand in [*sorted(demands, key=lambda each: each.ready), None]:
        until = inf if demand is None else demand.ready
        while waiting and now < until:
            first = waiting[0]
            if now + first.left > first.due:
                yield heappop(waiting).row
            elif now + first.left <= until:
                now += heappop(waiting).left
            else:
                first.left -= until - now
                break
        if demand is not None:
            now = until
            heappush(waiting, demand)
