"""The order of min-min and max-min: which of the tasks that are ready would finish first, or last."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

import numpy as np
from msgspec import Struct

from actors.platform.fitting import Column
from actors.scheduling.workflows.board import Board, Fit
from director import tolerance


class _Branch(Struct, eq=False):
    """A branch is one ready task, or two branches with the figures of an imagined task that none of theirs can beat."""

    first: int
    """The first listed of its tasks."""
    kind: tuple[int, int, bytes] | None
    """Tasks of one kind need as many cores, in the same pools. A mixed branch has None, and is always searched."""
    ready: Column
    times: Column
    halves: tuple[_Branch, ...] = ()
    fit: Fit | None = None
    """The best fit for those figures when that was last worked out."""


class Frontier:
    """A frontier yields the best fit of the ready task that would finish first or, with `latest`, last.

    A task is ready when its parents are placed, and ties go to the first listed. Take each fit before asking for more.

    Placing one task changes the best fit of most others, so working them all out again would take quadratic time.
    Instead the tasks are the leaves of a tree, sorted by length. A task never finishes earlier for being longer or for
    being ready later, so one fit of a branch's extreme figures shows whether the branch is worth searching.
    """

    def __init__(self, board: Board, *, latest: bool) -> None:
        self._board = board
        self._sign = 1 if latest else -1
        self._kinds = {
            task: (job.cores, job.memory * (job.cores > 1), (board.times[task] < inf).tobytes())
            for task, job in board.jobs.items()
        }
        order = sorted(board.jobs, key=lambda task: (self._kinds[task], -self._sign * board.mean_time(task), task))
        width = 1 << (len(order) - 1).bit_length()
        self._leaves = {task: width + position for position, task in enumerate(order)}
        self._tree: list[_Branch | None] = [None] * (2 * width)
        """The root is at position 1, and the halves of the branch at n are at 2n and 2n + 1."""

    def __iter__(self) -> Iterator[Fit]:
        board = self._board
        unplaced = {task: len(board.parents(task)) for task in board.jobs}
        self._update([task for task, parents in unplaced.items() if not parents])
        while root := self._tree[1]:
            fit = self._search(root)
            yield fit
            changed = [fit.task]
            for child, _ in board.children(fit.task):
                unplaced[child] -= 1
                changed += [child] * (not unplaced[child])
            self._update(changed)

    def _search(self, root: _Branch) -> Fit:
        best, stack = None, [root]
        while stack:
            branch = stack.pop()
            if best is not None and branch.kind is not None and not self._may_beat(branch, best):
                continue
            if branch.halves:
                stack += branch.halves[::-1]
            else:
                best = self._fit_of(branch)
        assert best is not None
        return best

    def _may_beat(self, branch: _Branch, best: Fit) -> bool:
        # Cores are only ever taken, so an outdated fit is too early if anything. That is enough for min-min.
        if self._sign < 0 and branch.fit is not None and not self._beats(branch.fit, best):
            return False
        return self._beats(self._fit_of(branch), best)

    def _beats(self, fit: Fit, best: Fit) -> bool:
        lead, slack = self._sign * (fit.finish - best.finish), tolerance(best.finish)
        return lead > slack or (lead >= -slack and fit.task < best.task)

    def _fit_of(self, branch: _Branch) -> Fit:
        """Return the best fit for a branch's figures. One that is still free is still the best."""
        if branch.fit is None or not self._board.is_free(branch.fit):
            branch.fit = self._board.best(branch.first, branch.ready, times=branch.times)
        return branch.fit

    def _update(self, tasks: list[int]) -> None:
        """Remove those of the tasks that have been placed, enter the others, and renew the branches above them."""
        board, tree = self._board, self._tree
        for task in tasks:
            is_placed = task in board.taken
            tree[self._leaves[task]] = (
                None if is_placed else _Branch(task, self._kinds[task], board.ready(task), board.times[task])
            )
        positions = {self._leaves[task] // 2 for task in tasks}
        while positions - {0}:
            for position in positions:
                tree[position] = self._joined(tree[2 * position], tree[2 * position + 1])
            positions = {position // 2 for position in positions}

    def _joined(self, one: _Branch | None, other: _Branch | None) -> _Branch | None:
        if one is None or other is None:
            return one or other
        extreme = np.maximum if self._sign > 0 else np.minimum
        ready, times = extreme(one.ready, other.ready), extreme(one.times, other.times)
        return _Branch(
            min(one.first, other.first), one.kind if one.kind == other.kind else None, ready, times, (one, other)
        )
