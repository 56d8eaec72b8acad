"""Playing a plan on links that its edges share, with nothing else on the grid."""

from collections import defaultdict
from heapq import heappop, heappush
from itertools import count
from math import inf

from actors.network.sharing import Traffic
from actors.platform.links import Route
from actors.scheduling.workflows.board import Board, Fit
from director import tolerance


def under_contention(board: Board, limit: float) -> dict[int, Fit] | None:
    """Return each task's fit with the times that it would really have, or None if any would end after `limit`."""
    events: list[tuple[float, int, int, Route | None, int]] = []
    order, flows, fits = count(), Traffic[int](lambda hop: hop.link.idle_bandwidth), dict(board.taken)
    waits, followers = dict.fromkeys(fits, 1), defaultdict[int, list[tuple[int, int]]](list)

    def send(source: int, task: int, size: int, made: float) -> None:
        element = board.pools[fits[task].pool].position
        route = board.costs.route(source, element)
        start = max(made, float(board.deployed[element] + board.costs.delays(source)[0, element]))
        is_flow = size and route.bandwidth < inf
        heappush(
            events, (start if is_flow else start + route.latency, next(order), task, route if is_flow else None, size)
        )

    for task, before in board.turns().items():
        heappush(events, (board.not_before(fits[task]), next(order), task, None, 0))
        edges = [*zip(board.workflow.into[task], board.sources(task), strict=True)]
        waits[task] += len(edges) + len(before)
        for (parent, _, size, _), (made, source, _) in edges:
            if parent in fits:
                followers[parent].append((task, size))
            else:
                send(source, task, size, made)
        for other in before:
            followers[other].append((task, 0))
    now, left = 0.0, len(fits)
    while left:
        flows.reshare()
        until = min(now + flows.soonest(), events[0][0] if events else inf)
        flows.advance(until - now)
        for ended, task in flows.take_finished(tolerance(now := until)):
            heappush(events, (now + ended.latency, next(order), task, None, 0))
        while events and events[0][0] <= now:
            _, _, task, route, size = heappop(events)
            if route is not None:
                flows.add(route, size, task, task)
                continue
            waits[task] -= 1
            if not waits[task]:
                fit, left = fits[task], left - 1
                fit = fits[task] = fit._replace(start=now, finish=now + float(board.times[task][fit.pool]))
                if fit.finish > limit:
                    return None
                for follower, size in followers[task]:
                    send(board.pools[fit.pool].position, follower, size, fit.finish)
    return fits
