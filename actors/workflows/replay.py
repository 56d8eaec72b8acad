"""What would become of a plan on links that its edges share, with nothing else on the grid."""

from collections import defaultdict
from heapq import heappop, heappush
from itertools import count
from math import inf

from actors.network.links import Route
from actors.network.sharing import max_min_rates
from actors.workflows.board import Board, Fit
from director import tolerance


class _Flows:
    """For each route, its flows by the bytes after which each is through."""

    def __init__(self) -> None:
        self._lanes: dict[Route, list[tuple[float, int]]] = {}
        self._sent: defaultdict[Route, float] = defaultdict(float)
        self._rates: dict[Route, float] | None = {}

    def add(self, route: Route, size: int, task: int) -> None:
        heappush(self._lanes.setdefault(route, []), (self._sent[route] + size, task))
        self._rates = None

    def advance(self, now: float, limit: float) -> tuple[float, list[tuple[Route, int]]]:
        """Until the limit or the first flow's end. Returns that time, and the flows that are through."""
        if self._rates is None:
            rates = max_min_rates(
                [(route.hops, len(own)) for route, own in self._lanes.items()], lambda hop: hop.link.idle_bandwidth
            )
            self._rates = dict(zip(self._lanes, rates, strict=True))
        rates_now, through = self._rates, []
        ends = (now + (self._lanes[route][0][0] - self._sent[route]) / rate for route, rate in rates_now.items())
        until = min(limit, min(ends, default=inf))
        for route, rate in rates_now.items():
            self._sent[route] += rate * (until - now)
            while (own := self._lanes.get(route)) and own[0][0] - self._sent[route] <= rate * tolerance(until):
                through.append((route, heappop(own)[1]))
                self._rates = None
                if not own:
                    del self._lanes[route]
        return until, through


def replayed(board: Board, limit: float) -> dict[int, Fit] | None:
    """Each task's fit with the times that it would really have; None if any would end after the limit."""
    events: list[tuple[float, int, int, Route | None, int]] = []
    order, flows, fits = count(), _Flows(), dict(board.taken)
    waits, followers = dict.fromkeys(fits, 1), defaultdict[int, list[tuple[int, int]]](list)

    def send(source: int, task: int, size: int, made: float) -> None:
        element = board.pools[fits[task].pool].position
        route = board.costs.routes(source)[element]
        start = max(made, float(board.deployed[element] + board.costs.delays(source)[0, element]))
        is_flow = size and route.bandwidth < inf
        heappush(
            events, (start if is_flow else start + route.latency, next(order), task, route if is_flow else None, size)
        )

    for task, before in board.turns().items():
        heappush(events, (board.not_before(fits[task]), next(order), task, None, 0))
        edges = [*zip(board.workflow.into[task], board.sources(task), strict=True)]
        waits[task] += len(edges) + len(before)
        for (parent, _, size), (made, source, _) in edges:
            if parent in fits:
                followers[parent].append((task, size))
            else:
                send(source, task, size, made)
        for other in before:
            followers[other].append((task, 0))
    now, left = 0.0, len(fits)
    while left:
        now, through = flows.advance(now, events[0][0] if events else inf)
        for ended, task in through:
            heappush(events, (now + ended.latency, next(order), task, None, 0))
        while events and events[0][0] <= now:
            _, _, task, route, size = heappop(events)
            if route is not None:
                flows.add(route, size, task)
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
