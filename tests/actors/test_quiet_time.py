"""Polls and heartbeats whose outcome is certain are not played, and every table is as if they had been."""

import pytest
from grids import ce, link, run, site, star
from hypothesis import given, settings
from hypothesis import strategies as st
from meddlers import commander
from random_grids import pick, scenarios

import gridstage
from actors import Detector, register
from actors.failures.detectors import Heartbeat
from tokens import MoveJob

METHODS = ["poll", "heartbeat", "phi-accrual"]
NEVER = 1e-300
"""With any chance of loss every poll is played, and with this one none is lost."""


def with_loss(scenario, loss):
    return scenario | {"detection": scenario["detection"] | {"loss": loss}}


def assert_as_if_played(scenario):
    skipped, played = (run(with_loss(scenario, loss)) for loss in (0, NEVER))
    assert {name: list(table) for name, table in skipped.tables.items()} == {
        name: list(table) for name, table in played.tables.items()
    }
    return skipped, played


@settings(max_examples=settings().max_examples // 5)
@given(scenarios(must_fail=True))
def test_random_grids_give_the_tables_of_playing_every_poll(scenario):
    assert_as_if_played(scenario)


@st.composite
def long_runs(draw):
    """Watches have time to rest between failures, which fall on and around the legs of a round."""
    latency = draw(pick(0, 0.1, 0.25, 0.5, 1))
    moment = st.builds(
        lambda round, late: 10 * round + late, st.integers(2, 25), pick(0, 0.2, 0.3, 0.5, 1, 1.5, 2, 3, 4, 7)
    )
    links = [link(*ends, latency=latency) for ends in (("home", "r"), ("r", "a"), ("r", "b"), ("b", "c"))]
    links += [link("a", "c", latency=3 * latency)] * draw(pick(0, 1))
    targets = pick("a.ce", "b.ce", "c.ce", "a", "b", "home", "home-r", "r-a", "r-b", "b-c")
    failure = st.fixed_dictionaries({"target": targets, "at": moment, "for": pick(0, 0.25, 1, 6, 10, 45)})
    job = st.fixed_dictionaries({"submit": moment, "runtime": pick(1, 9, 60, 300)}, optional={"site": pick(*"abc")})
    tasks = {name: {"runtime": draw(pick(5, 40, 120)), "site": draw(pick(*"abc"))} for name in "xyz"}
    edges = [{"from": parent, "to": "z", "size": "100 MB"} for parent in "xy"]
    return {
        "model": draw(pick("edgsim", "edgsim", "gridsim", "dgridsim-1", "dgridsim-3", "dgridsim-4")),
        "sites": {"home": site(), **{name: site(ce=ce(workers=2)) for name in "abc"}},
        "network": {"routers": ["r"], "links": links},
        "workload": {
            "jobs": dict(zip("jklmno", draw(st.lists(job, min_size=1, max_size=6)), strict=False)),
            "workflows": {"w": {"submit": draw(moment), "tasks": tasks, "edges": edges}} if draw(st.booleans()) else {},
        },
        "failures": draw(st.lists(failure, min_size=1, max_size=4)),
        "detection": {"method": draw(pick(*METHODS)), "period": 10, "timeout": draw(pick(6, 8, 25))},
        "give_up": 2000,
    }


@given(long_runs())
def test_failures_during_a_round_give_the_tables_of_playing_every_poll(scenario):
    assert_as_if_played(scenario)


def test_a_job_that_is_lost_between_two_elements_is_missed():
    """The dead link lies on no route of the services, but on the declared one by which the job is moved."""
    commander((100, "a.ce", MoveJob("j2", "b.ce")))
    scenario = {
        "sites": {"home": site(boss={"type": "Commander"}), "a": site(ce=ce()), "b": site(ce=ce(speed="1 MIPS"))},
        "network": {
            "links": [link("home", "a"), link("home", "b"), link("a", "b", name="short")],
            "routes": [{"from": "a", "to": "b", "links": ["short"]}],
        },
        "workload": {"jobs": {"j": {"count": 2, "length": "500000 MI"}}},
        "failures": [{"target": "short", "at": 50}],
        "detection": {"period": 30},
    }
    skipped, _ = assert_as_if_played(scenario)
    assert [(row.time, row.job) for row in skipped.losses] == [(120, "j2")]


def two_farms(method, runtime, failures):
    sites = {"home": site(), "a": site(ce=ce()), "b": site(ce=ce())}
    scenario = star(sites, {"j": {"runtime": runtime, "site": "a"}}, failures=failures, detection={"method": method})
    scenario["network"]["star"]["latency"] = 0.5
    return scenario


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("target", ["b.ce", "b", "b-backbone"])
def test_a_longer_quiet_time_takes_no_more_tokens(method, target):
    failures = [{"target": target, "at": 100, "for": 60}]
    # Both runs outlast give_up, at which the tracker looks once for jobs that its broker has not answered.
    short, long = (run(two_farms(method, runtime, failures) | {"give_up": 5000}).summary for runtime in (1e4, 1e7))
    assert short["tokens"] == long["tokens"]
    assert long["failures"] == 1


def test_a_dead_site_leaves_the_polls_of_the_others_unplayed():
    results = gridstage.run(two_farms("poll", 3000, [{"target": "b", "at": 100}]), trace=True)
    assert [row.time for row in results.trace if (row.token, row.receiver) == ("Poll", "a.ce")] == [31, 31]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("time", [3000, 3000.5, 3001, 3001.5, 3002])
def test_a_failure_without_notice_meets_the_round_that_is_under_way(method, time):
    def tables(loss):
        what_if = gridstage.WhatIf(with_loss(two_farms(method, 5000, []), loss))
        what_if.run(until=time)
        what_if.fail("a.ce", duration=100)
        return what_if.compare().changed.tables

    assert tables(0) == tables(NEVER)


@pytest.mark.parametrize(("time", "suspected"), [(3000.5, 3005), (3001.5, 3035)])
def test_a_poll_is_answered_if_it_has_arrived_before_the_failure(time, suspected):
    """The round at 3,000 s takes 1 s to reach the element."""
    results = run(two_farms("poll", 5000, [{"target": "a.ce", "at": time, "for": 100}]))
    assert results.losses.column("time") == [suspected]


@pytest.mark.parametrize("base", [Detector, Heartbeat])
def test_the_heartbeats_of_a_detector_with_its_own_deadline_are_all_played(base):
    @register
    class Moody(base):
        name = "moody"

        def deadline(self, gaps, last, period):
            return last + period * (0.5 if len(gaps) == 20 else 2)

    skipped, _ = assert_as_if_played(two_farms("moody", 1000, []))
    assert skipped.summary["false_suspicions"] > 0
