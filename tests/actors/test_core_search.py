"""The searches for free cores, against trying every second on every worker."""

import random
from contextlib import ExitStack
from math import inf
from unittest.mock import patch

import pytest

from actors import ComputeSpec, WorkerGroup
from actors.scheduling.reserved.cores import Cores
from actors.scheduling.reserved.view import View
from tokens import Job, Tables

HORIZON = 600
SHORT_LIMITS = {
    "cores._FEW_WORKERS": 0,
    "cores._FEW_CORES": 0,
    "cores.BATCH": 2,
    "shortlist.BATCH": 2,
    "gap_index._LONGEST_LOG": 12,
}


class Seconds:
    """This counts the cores and the memory that are taken on each worker in each second."""

    def __init__(self, element):
        self.groups = [element.group_of(number) for number in range(element.workers)]
        self.fastest_first = sorted(range(element.workers), key=lambda number: -self.groups[number].speed)
        self.cores = [[0] * HORIZON for _ in self.groups]
        self.memory = [[0] * HORIZON for _ in self.groups]

    def take(self, job, window, sign):
        for number, cores in window.shares:
            for second in range(int(window.start), int(window.end)):
                self.cores[number][second] += sign * cores
                self.memory[number][second] += sign * cores * job.memory // job.cores

    def room(self, job, number, start, end):
        group = self.groups[number]
        cores = group.cores - max(self.cores[number][start:end])
        if job.memory and group.memory:
            return min(cores, (group.memory - max(self.memory[number][start:end])) // (job.memory // job.cores))
        return cores

    def first_window(self, job, team, starts):
        """Return the shares, start and end for the first of the starts at which the team has enough cores."""
        duration = int(job.length / self.groups[team[-1]].speed)
        for start in starts(duration):
            cores = [number for number in team for _ in range(self.room(job, number, start, start + duration))]
            if len(taken := cores[: job.cores]) == job.cores:
                return tuple((each, taken.count(each)) for each in dict.fromkeys(taken)), start, start + duration
        return None

    def windows(self, job, starts):
        if job.cores == 1:
            teams = [[number] for number in self.fastest_first]
        else:
            speeds = sorted({group.speed for group in self.groups}, reverse=True)
            teams = [[each for each in self.fastest_first if self.groups[each].speed >= speed] for speed in speeds]
        return list(filter(None, [self.first_window(job, team, starts) for team in teams]))

    def earliest(self, job, now):
        windows = self.windows(job, lambda duration: range(now, HORIZON - duration))
        return min(windows, key=lambda window: window[2], default=None)

    def latest(self, job, now, deadline, any_speed):
        def merit(window):
            ((number, _), *_), start, end = window
            return 0 if any_speed else start - end, start, -max(self.cores[number][start:end])

        windows = self.windows(job, lambda duration: range(deadline - duration, now - 1, -1))
        return max(windows, key=merit, default=None)


@pytest.fixture(params=[{}, SHORT_LIMITS], ids=["visiting each worker", "through the index"])
def limits(request):
    with ExitStack() as stack:
        for name, value in request.param.items():
            stack.enter_context(patch(f"actors.scheduling.reserved.{name}", value))
        yield


@pytest.mark.usefixtures("limits")
@pytest.mark.parametrize("seed", range(25))
def test_each_search_finds_the_window_that_trying_every_second_does(seed):
    draw = random.Random(seed)
    groups = [
        WorkerGroup(draw.randint(1, 3), draw.choice([1, 1, 3]), draw.choice([2, 3, 4, 6]), draw.choice([None, 100]))
        for _ in range(draw.randint(1, 5))
    ]
    element, view = ComputeSpec("s.ce", "s", tuple(groups)), View()
    cores, seconds, booked, now = Cores(element, view), Seconds(element), [], 0
    for version in range(1, 60):
        now += draw.random() < 0.3
        width = draw.choice([1, 1, 1, 2, 4])
        job = Job("j", length=12 * draw.randint(1, 3), cores=width, memory=width * draw.choice([0, 0, 33, 35, 60]))
        if (search := draw.choice(["earliest", "latest", "fastest"])) == "earliest":
            window, expected = cores.earliest(job, now), seconds.earliest(job, now)
            if expected is not None:
                assert cores.earliest_end(job, now, before=expected[2] + 1) == expected[2]
                assert cores.earliest_end(job, now, before=expected[2] - 1) in (expected[2], inf)
        else:
            deadline, any_speed = now + draw.randint(5, 30), search == "latest"
            window = cores.best(job, now, deadline, any_speed=any_speed)
            expected = seconds.latest(job, now, deadline, any_speed)
        assert (window and (window.shares, window.start, window.end)) == expected
        changes = []
        if window is not None:
            booked.append((job, window, cores.reservations(job, window)))
            seconds.take(job, window, 1)
            changes += [(each, 1) for each in booked[-1][2]]
        if booked and draw.random() < 0.2:
            job, window, reservations = booked.pop(draw.randrange(len(booked)))
            seconds.take(job, window, -1)
            changes += [(each, -1) for each in reservations]
        view.learn(Tables("s.reservation", version, now, tuple(changes), (), None))


@pytest.mark.usefixtures("limits")
@pytest.mark.parametrize("width", [1, 2])
def test_a_gap_that_is_too_short_only_by_rounding_is_used(width):
    view = View()
    cores = Cores(ComputeSpec("s.ce", "s", (WorkerGroup(4, 1, 1.0),)), view)
    blocker = Job("blocker", runtime=5.0, cores=4)
    view.plan(cores.reservations(blocker, cores.earliest(blocker, 0.3)))
    assert 0.1 + 0.2 > 0.3
    window = cores.earliest(Job("j", runtime=0.2, cores=width), 0.1)
    assert (window.start, window.end) == (0.1, 0.3)


def test_two_searches_that_share_a_view_both_see_what_is_planned():
    element, view, job = ComputeSpec("s.ce", "s", (WorkerGroup(2, 1, 1.0),)), View(), Job("j", runtime=5.0, cores=2)
    one, other = Cores(element, view), Cores(element, view)
    assert (one.earliest(job, 0.0).start, other.earliest(job, 0.0).start) == (0, 0)
    view.plan(one.reservations(job, one.earliest(job, 0.0)))
    assert (one.earliest(job, 0.0).start, other.earliest(job, 0.0).start) == (5, 5)
