"""The `Planner` policies, which say where and in what order a workflow's tasks run."""

from math import inf
from typing import ClassVar

import numpy as np

from actors.plugin.policy import Policy
from actors.plugin.registry import register
from actors.scheduling.workflows.board import Board
from actors.scheduling.workflows.frontier import Frontier
from director import tolerance


class Planner(Policy):
    """A planner says where and in what order the tasks of a workflow run. Define `plan`, which fills a `Board`."""

    kind = "planner"
    plans_ahead: ClassVar[bool] = True
    """Whether it makes a plan at all. If not, each task goes to the broker when its parents have finished."""
    needs_sites: ClassVar[bool] = False
    """Whether the scenario must give every task a site."""

    def plan(self, board: Board) -> Board:
        """Place every task with `board.take`, parents first, and return the board."""
        raise NotImplementedError


def upward_ranks(board: Board) -> dict[int, float]:
    """Return for each task the longest way from its start to the workflow's end, in mean times, as HEFT does."""
    ranks: dict[int, float] = {}
    for task in reversed(list(board.jobs)):
        after = (board.mean_transfer(size) + ranks[child] for child, size in board.children(task))
        ranks[task] = board.mean_time(task) + max(after, default=0.0)
    return ranks


def first_with_most(values: dict[int, float]) -> int:
    """Return the lowest of the keys whose value is the greatest, rounding aside."""
    most = max(values.values())
    return min(key for key, value in values.items() if value >= most - tolerance(abs(most)))


@register
class Heft(Planner):
    """Puts each task where it would finish first, beginning with those that have the longest way to the end."""

    name = "heft"

    def plan(self, board: Board) -> Board:
        for task in board.by_priority(upward_ranks(board).__getitem__):
            board.take(board.best(task))
        return board


@register
class Cpop(Planner):
    """Puts the critical path on the cores that are fastest for all of it, and other tasks where they finish first."""

    name = "cpop"

    def plan(self, board: Board) -> Board:
        up, down = upward_ranks(board), dict[int, float]()
        for task in board.jobs:
            before = (
                down[each] + board.mean_time(each) + board.mean_transfer(size) for each, size in board.parents(task)
            )
            down[task] = max(before, default=0.0)
        path = [first_with_most({task: up[task] for task in board.jobs if not board.parents(task)})]
        while children := board.children(path[-1]):
            path.append(first_with_most({each: board.mean_transfer(size) + up[each] for each, size in children}))
        totals = np.sum([board.times[task] for task in path], axis=0)
        critical = set(path) if totals.min() < inf else set()
        others = np.where(np.arange(len(totals)) == (totals <= totals.min() * (1 + 1e-12)).argmax(), 0.0, inf)
        for task in board.by_priority(lambda task: up[task] + down[task]):
            board.take(board.best(task, board.ready(task) + others if task in critical else None))
        return board


@register
class MinMin(Planner):
    """Always places next the task that could finish first, of those whose parents are placed."""

    name = "min-min"

    def plan(self, board: Board) -> Board:
        for fit in Frontier(board, latest=False):
            board.take(fit)
        return board


@register
class MaxMin(Planner):
    """Always places next the task whose best finish is latest, of those whose parents are placed."""

    name = "max-min"

    def plan(self, board: Board) -> Board:
        for fit in Frontier(board, latest=True):
            board.take(fit)
        return board


@register
class Given(Planner):
    """Puts each task at the site that the scenario gives it, in the order listed."""

    name = "given"
    needs_sites = True

    def plan(self, board: Board) -> Board:
        for task in board.jobs:
            board.take(board.best(task, insert=False))
        return board


@register
class Dynamic(Planner):
    """Makes no plan, and hands each task to the model's broker when its parents have finished."""

    name = "dynamic"
    plans_ahead = False
