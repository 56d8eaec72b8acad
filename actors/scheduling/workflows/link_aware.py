"""A planner that expects transfers to be in each other's way."""

from collections import defaultdict
from math import inf

import numpy as np

from actors.platform.links import Hop
from actors.platform.timeline import Timeline
from actors.plugin.registry import register
from actors.scheduling.workflows.board import Board
from actors.scheduling.workflows.contention import under_contention
from actors.scheduling.workflows.policies import Planner, upward_ranks
from director import tolerance

_Interval = tuple[float, float]


@register
class LinkAware(Planner):
    """Makes several HEFT plans, plays each on shared links, and keeps the one that ends first."""

    name = "link-aware"

    def plan(self, board: Board) -> Board:
        order = list(board.by_priority(upward_ranks(board).__getitem__))
        power = np.bincount(board.positions, [pool.cores * pool.speed for pool in board.pools])
        usable = np.unique(board.positions[np.min([*board.times.values()], axis=0) < inf]).tolist()
        strongest = sorted(usable, key=lambda position: -power[position])
        best, limit = board, inf
        for step in range((len(usable) - 1).bit_length(), -1, -1):
            for takes_turns in (False, True) if step else (False,):
                plan = _plan_on(board.blank(), order, np.isin(board.positions, strongest[: 2**step]), takes_turns)
                if fits := under_contention(plan, limit):
                    plan.taken = fits
                    best, limit = plan, plan.finish - tolerance(plan.finish)
        return best


def _plan_on(board: Board, order: list[int], allowed: np.ndarray, takes_turns: bool) -> Board:
    """Fill the board by HEFT on the allowed pools. Links count as idle, or as carrying one edge at a time."""
    links: dict[Hop, Timeline] = defaultdict(Timeline)
    for task in order:
        able = board.times[task] < inf
        able = able & allowed if (able & allowed).any() else able
        if not takes_turns:
            board.take(board.best(task, np.where(able, board.ready(task), inf)))
            continue
        sources, ready, uses = sorted(board.sources(task)), np.full(len(board.deployed), inf), {}
        for element in np.unique(board.positions[able]).tolist():
            ready[element], uses[element] = _bring(board, sources, element, links)
        fit = board.best(task, ready[board.positions])
        board.take(fit)
        for hop, interval in uses[board.pools[fit.pool].position]:
            links[hop].add(*interval, 1)
    return board


def _bring(
    board: Board, sources: list[tuple[float, int, int]], element: int, links: dict[Hop, Timeline]
) -> tuple[float, list[tuple[Hop, _Interval]]]:
    """Return when a task's data would all be at the element, and the intervals that it would take of each link."""
    ready = deployed = float(board.deployed[element])
    uses, own = [], dict[Hop, float]()
    for made, source, size in sources:
        route = board.costs.route(source, element)
        start = max(made, deployed + board.costs.delays(source).item(0, element))
        end = start + size / route.bandwidth
        for hop in route.hops if size else ():
            if hop.link.sharing != "none":
                length = size / hop.link.idle_bandwidth
                begin, _ = links[hop].first_gap(0, max(start, own.get(hop, 0.0)), length)
                own[hop], end = begin + length, max(end, begin + length)
                uses.append((hop, (begin, begin + length)))
        ready = max(ready, end + route.latency)
    return ready, uses
