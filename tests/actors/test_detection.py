"""Polls go out at multiples of 30 s, and time out after 5 s, unless a test says otherwise."""

from statistics import NormalDist

import pytest
from grids import ce, link, one_site, refusal, run, site, star

import topologies
from actors import Detector, register


def watched(failures, runtime=1000, **detection):
    """The job runs at a, and b only fails."""
    jobs = {"j": {"runtime": runtime, "site": "a"}}
    return star({"a": site(ce=ce()), "b": site(ce=ce())}, jobs, failures=failures, detection=detection)


def beliefs(results):
    return [(row.time, row.event) for row in results.detections]


@pytest.mark.parametrize("method", ["poll", "heartbeat"])
def test_silence_is_noticed_a_timeout_after_the_next_period_and_a_restart_at_once(method):
    results = run(watched([{"target": "b.ce", "at": 100, "for": 200}], method=method))
    assert beliefs(results) == [(125, "suspected"), (300, "cleared")]
    assert (results.summary["mean_detection_delay"], results.summary["false_suspicions"]) == (25, 0)


def test_an_outage_between_two_polls_goes_unnoticed():
    results = run(watched([{"target": "b.ce", "at": 95, "for": 20}]))
    assert (beliefs(results), results.summary["mean_detection_delay"]) == ([], None)


def test_a_job_lost_in_such_an_outage_is_missed_at_the_next_poll():
    results = run({**one_site({"j": {"runtime": 200}}), "failures": [{"target": "a.ce", "at": 95, "for": 20}]})
    assert (beliefs(results), results.jobs[0].finish) == ([(120, "missing")], 320)


@pytest.mark.parametrize("threshold", [1, 8])
def test_phi_accrual_waits_for_the_quantile_of_its_threshold(threshold):
    results = run(watched([{"target": "b.ce", "at": 100}], method="phi-accrual", threshold=threshold))
    assert beliefs(results) == [(pytest.approx(90 + NormalDist(30, 3).inv_cdf(1 - 10**-threshold)), "suspected")]


def test_phi_accrual_learns_to_bear_lost_heartbeats():
    def false_suspicions(method):
        last = {"workload.jobs.last": {"submit": 100_000, "runtime": 1}}
        results = run(watched([], runtime=0, method=method, loss=0.1), overrides=last)
        return results.summary["false_suspicions"]

    # One lost heartbeat is borne, and two in a row are ten times as rare.
    assert false_suspicions("phi-accrual") < false_suspicions("heartbeat") / 5


def test_a_poll_fails_if_it_or_its_answer_is_lost():
    """A suspicion begins when a failed poll follows an answered one."""
    results = run(watched([], runtime=300_000, loss=0.1) | {"recovery": {"retries": 10_000}})
    fails, polls = 1 - 0.9**2, 10_000
    suspicions = [row for row in results.detections if (row.target, row.event) == ("b.ce", "suspected")]
    assert len(suspicions) == pytest.approx(polls * fails * (1 - fails), rel=0.08)


def test_a_job_that_is_cut_off_runs_twice_and_counts_once():
    scenario = {
        "sites": {"home": site(), "a": site(ce=ce(speed="2000 MIPS")), "b": site(ce=ce())},
        "network": {"links": [link("home", "a"), link("home", "b")]},
        "workload": {"jobs": {"j": {"length": "200000 MI"}}},
        "failures": [{"target": "home-a", "at": 10, "for": 140}],
    }
    results = run(scenario)
    assert [(each.site, each.start, each.finish) for each in results.attempts] == [("a", 0, 100), ("b", 35, 150)]
    assert [(job.site, job.finish, job.returned, job.attempts) for job in results.jobs] == [("a", 100, 150, 2)]
    assert (results.summary["core_seconds"], results.summary["wasted_core_seconds"]) == (100, 115)
    assert results.audit()


def test_users_poll_at_their_own_period():
    scenario = {**one_site({"j": {"runtime": 500}}), "failures": [{"target": "a.ce", "at": 1, "for": 300}]}
    results = run({**scenario, "detection": {"user_period": 100}})
    assert [row.time for row in results.detections if row.event == "suspected"] == [35, 105]
    assert results.losses.column("time") == [105]


def test_a_detector_can_be_plugged_in():
    @register
    class Patient(Detector):
        name = "patient"

        def deadline(self, gaps, last, period):
            return last + 3 * period

    assert beliefs(run(watched([{"target": "b.ce", "at": 100}], method="patient"))) == [(180, "suspected")]


def test_a_setting_of_another_detector_is_refused():
    assert "threshold" in refusal(watched([], method="poll", threshold=3))


def test_a_poll_that_could_never_be_answered_in_time_is_refused():
    scenario = star({"a": {}, "b": site(ce=ce())}, {}) | {"network": {"links": [link("a", "b", latency=3)]}}
    assert "takes 6 s" in refusal(scenario | {"detection": {"timeout": 5}})
    assert topologies.load(scenario | {"detection": {"timeout": 6}})
