"""min-min and max-min against their definitions, which work out every ready task's fit at every step."""

import random
from unittest.mock import patch

import pytest

from actors import Board
from actors.scheduling.workflows.policies import MaxMin, MinMin
from gridstage import testing

SITES = {"a": {"cores": 2}, "b": {"cores": 3, "speed": "2500 MIPS"}, "c": {"cores": 1, "speed": "4000 MIPS"}}


def drawn_workflow(seed):
    draw = random.Random(seed)
    tasks = {f"t{number}": {"length": f"{draw.randint(1, 6)}0 GI"} for number in range(30)}
    for task in tasks.values():
        task |= draw.choice([{}, {}, {}, {"cores": 2}, {"site": "a"}])
    pairs = {tuple(sorted(draw.sample(range(30), 2))) for _ in range(draw.choice([0, 10, 40]))}
    edges = [{"from": f"t{one}", "to": f"t{other}", "size": f"{draw.randint(0, 2)} GB"} for one, other in sorted(pairs)]
    return {"tasks": tasks, "edges": edges}


def placements(board):
    return [(fit.task, fit.cores, round(fit.start, 6)) for fit in board.taken.values()]


def by_definition(board, sign):
    while left := sorted(board.jobs.keys() - board.taken.keys()):
        fits = [board.best(task) for task in left if all(parent in board.taken for parent, _ in board.parents(task))]
        board.take(min(fits, key=lambda fit: round(sign * fit.finish, 6)))
    return board


@pytest.mark.parametrize(("planner", "sign"), [(MinMin, 1), (MaxMin, -1)])
@pytest.mark.parametrize("seed", range(12))
def test_tasks_are_placed_as_the_definition_says(planner, sign, seed):
    board = testing.board(drawn_workflow(seed), SITES)
    expected = by_definition(board.blank(), sign)
    assert placements(planner(None, None).plan(board)) == placements(expected)


@pytest.mark.parametrize("planner", [MinMin, MaxMin])
@pytest.mark.parametrize("length", ["10 GI", {"distribution": "exponential", "mean": "10 GI"}])
def test_a_task_of_a_large_bag_is_fitted_only_a_few_times(planner, length):
    board = testing.board({"tasks": {"t": {"count": 256, "length": length}}}, SITES)
    with patch.object(Board, "best", autospec=True, side_effect=Board.best) as best:
        planner(None, None).plan(board)
    assert len(board.taken) == 256
    assert best.call_count <= 256 * (1 + 8)  # Each step fits one task, and one branch at each of the tree's levels.
