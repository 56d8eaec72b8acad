"""Whether one resource could have met a set of demands, however it was shared."""

from collections.abc import Iterator
from heapq import heappop, heappush, heapreplace
from math import inf
from operator import attrgetter
from typing import Any

from msgspec import Struct


class Demand(Struct):
    """An amount that was needed between two readings of all that the resource had offered."""

    due: float
    ready: float
    amount: float
    row: Any


def overdue(demands: list[Demand]) -> Iterator[Any]:
    """Serve the earliest due first. If that misses one, so does every other way of sharing."""
    coming = sorted(demands, key=attrgetter("ready"))
    waiting: list[tuple[float, int, float]] = []
    now = -inf
    for number, demand in enumerate([*coming, None]):
        until = inf if demand is None else demand.ready
        while waiting and now < until:
            due, first, left = waiting[0]
            if now + left > due:
                heappop(waiting)
                yield coming[first].row
            elif now + left <= until:
                heappop(waiting)
                now += left
            else:
                heapreplace(waiting, (due, first, left - (until - now)))
                break
        if demand is not None:
            now = until
            heappush(waiting, (demand.due, number, demand.amount))
