"""Runs on the GUI's threading actor, without a browser."""

import time

import pykka
import pytest

import gridstage
import topologies
from actors import GridActor, register
from gridstage.gui.live_run import LiveRun

ENDLESS = {"workload.jobs.job.duration": "100 h"}


@pytest.fixture(autouse=True)
def _no_host_is_left():
    yield
    until(lambda: not pykka.ActorRegistry.get_all())


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_steps_follow_the_queue_and_leave_the_results_as_they_were():
    scenario = topologies.load("example:fifth-model", overrides={"workload.jobs.job.count": 100})
    run = LiveRun(scenario, paused=True)
    until(lambda: run.status.queue)
    for delivered in range(1, 20):
        first = run.status.queue[0]
        run.step()
        until(lambda delivered=delivered: run.status.delivered == delivered)
        assert (run.status.stepped[0][:4], run.status.now) == (first[:4], first.time)
    for order in (run.resume, run.pause, run.resume, run.resume):
        order()
    until(lambda: run.status.is_over)
    assert run.status.results.summary == gridstage.run(scenario).summary
    run.step()  # too late, and harmless


def test_stepping_past_the_last_token_ends_the_run():
    run = LiveRun(topologies.load("example:heft-paper"), paused=True)
    run.step(10_000)
    run.step()
    until(lambda: run.status.is_over)
    assert run.status.results.summary["makespan"] == 80


def test_a_paused_run_stands_still_and_a_cancelled_one_has_no_results():
    run = LiveRun(topologies.load("example:edgsim", overrides=ENDLESS), paused=False)
    until(lambda: run.status.delivered)
    run.pause()
    until(lambda: run.status.state == "paused")
    before = run.status.delivered
    run.step(3)
    run.cancel()
    until(lambda: run.status.is_over)
    assert (run.status.state, run.status.delivered, run.status.results) == ("cancelled", before + 3, None)


@pytest.mark.parametrize(
    ("method", "message"), [("__init__", "could not be created"), ("on_start", "failed on on_start")]
)
def test_a_failed_run_gives_its_message(method, message):
    def fail(self, **_):
        raise RuntimeError("out of order")

    register(type("Broken", (GridActor,), {method: fail}))
    run = LiveRun(topologies.load({"sites": {"a": {"actors": {"x": {"type": "Broken"}}}}}), paused=False)
    until(lambda: run.status.is_over)
    assert run.status.state == "failed"
    assert f"a.x {message}: RuntimeError: out of order" in run.status.message
