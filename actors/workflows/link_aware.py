"""A planner that expects transfers to be in each other's way."""

from bisect import bisect_right, insort
from math import inf

import numpy as np

from actors.network.links import Hop
from actors.registry import register
from actors.workflows.board import Board
from actors.workflows.planners import Planner, upward_ranks

_Interval = tuple[float, float]


@register
class LinkAware(Planner):
    """HEFT with links that carry one edge at a time. It tries 1, 2, 4... of the elements, and keeps the best plan."""

    name = "link-aware"

    def plan(self, board: Board) -> Board:
        order = list(board.by_priority(upward_ranks(board).__getitem__))
        power = np.bincount(board.positions, [pool.cores * pool.speed for pool in board.pools])
        usable = np.unique(board.positions[np.min([*board.times.values()], axis=0) < inf]).tolist()
        strongest = sorted(usable, key=lambda position: -power[position])
        counts = [2**step for step in range((len(usable) - 1).bit_length() + 1)]
        plans = (_plan_on(board.blank(), order, np.isin(board.positions, strongest[:count])) for count in counts)
        return min(plans, key=lambda plan: plan.finish)


def _plan_on(board: Board, order: list[int], allowed: np.ndarray) -> Board:
    links: dict[Hop, list[_Interval]] = {}
    for task in order:
        able = board.times[task] < inf
        elements = np.unique(board.positions[able & allowed if (able & allowed).any() else able]).tolist()
        sources, ready, uses = sorted(board.sources(task)), np.full(len(board.deployed), inf), {}
        for element in elements:
            ready[element], uses[element] = _bring(board, sources, element, links)
        fit = board.best(task, ready[board.positions])
        board.take(fit)
        for hop, interval in uses[board.pools[fit.pool].position]:
            insort(links.setdefault(hop, []), interval)
    return board


def _bring(
    board: Board, sources: list[tuple[float, int, int]], element: int, links: dict[Hop, list[_Interval]]
) -> tuple[float, list[tuple[Hop, _Interval]]]:
    """When a task's data would all be at the element, and the time that it would take of each link."""
    ready = deployed = float(board.deployed[element])
    uses, own = [], dict[Hop, float]()
    for made, source, size in sources:
        route = board.costs.routes(source)[element]
        start = max(made, deployed + board.costs.delays(source)[0, element])
        end = start + size / route.bandwidth
        for hop in route.hops if size else ():
            if hop.link.sharing != "none":
                length = size / (hop.link.bandwidth * (1 - (hop.link.load or 0.0)))
                begin = _first_gap(links.get(hop, []), max(start, own.get(hop, 0.0)), length)
                own[hop], end = begin + length, max(end, begin + length)
                uses.append((hop, (begin, begin + length)))
        ready = max(ready, end + route.latency)
    return ready, uses


def _first_gap(taken: list[_Interval], start: float, length: float) -> float:
    for index in range(max(bisect_right(taken, (start, inf)) - 1, 0), len(taken)):
        if start + length <= taken[index][0]:
            break
        start = max(start, taken[index][1])
    return start
