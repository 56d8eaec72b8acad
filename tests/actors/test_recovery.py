"""Polls go out at multiples of 30 s, and time out after 5 s."""

import pytest
from grids import audited, by_job, ce, link, one_site, run, se, site, star, store_and_farm

import topologies
from actors import FAILURES
from gridstage import Results
from tokens import Outage

MODELS = ["edgsim", "gridsim", "dgridsim-1", "dgridsim-2", "dgridsim-3", "dgridsim-4"]


def down(target, at, duration=None, **more):
    return {"target": target, "at": at, **({} if duration is None else {"for": duration}), **more}


def moves(results):
    return [(each.source, each.start, each.finish, each.bytes, each.status) for each in results.transfers]


def test_only_the_jobs_of_a_failed_worker_come_back_and_at_once():
    scenario = one_site({"j": {"count": 2, "runtime": 100}}, workers=2)
    results = audited(scenario, failures=[down("a.ce", 40, workers=[1])])
    assert [(job.finish, job.attempts) for job in results.jobs] == [(100, 1), (200, 2)]
    assert (results.losses.column("time"), results.summary["wasted_core_seconds"]) == ([40], 40)
    assert results.summary["availability"] == pytest.approx(1 - 160 / 400)


def test_back_off_grows_and_retries_run_out():
    failures = [down("a.ce", at, 0.5, workers=[0]) for at in (1, 20, 50)]
    scenario = {**one_site({"j": {"runtime": 100}}, workers=2), "failures": failures}
    results = audited(scenario, recovery={"backoff": 4, "factor": 3})
    assert results.attempts.column("start") == [0, 1 + 4, 20 + 12, 50 + 36]
    (job,) = audited(scenario, recovery={"backoff": 4, "retries": 2}).jobs
    assert (job.status, job.returned, job.attempts, "no retries left" in job.reason) == ("failed", 50, 3, True)


def test_a_checkpoint_carries_progress_to_a_slower_element():
    """At a: 20 s of work and 2 s of saving, twice, by 44 s. That is 40%, and b takes 120 s and 5 saves for the rest."""
    sites = {"a": site(ce=ce(speed="2000 MIPS")), "b": site(ce=ce())}
    results = audited(
        star(sites, {"j": {"length": "200000 MI"}}),
        failures=[down("a.ce", 50)],
        recovery={"checkpoint": {"interval": 20, "cost": 2}},
    )
    assert [(each.start, each.finish, each.resumed) for each in results.attempts] == [(0, 50, 0), (65, 195, 0.4)]
    assert (results.summary["checkpointed_core_seconds"], results.summary["wasted_core_seconds"]) == (44, 50 - 44)


@pytest.mark.parametrize("model", MODELS)
def test_a_job_waits_for_a_recovery_or_fails_with_a_reason(model):
    scenario = {**one_site({"j": {"runtime": 100}}), "model": model, "give_up": 5000}
    (job,) = audited(scenario, failures=[down("a.ce", 10, 990)]).jobs
    assert job.status == "done"
    assert 1000 <= job.start <= 1000 * 1.1 + 30
    (job,) = audited(scenario, failures=[down("a.ce", 10)]).jobs
    assert (job.status, job.returned, "5000 s" in job.reason) == ("failed", 35 + 5000, True)


def test_a_transfer_starts_again_from_another_holder():
    scenario = store_and_farm({"j": {"runtime": 1, "inputs": "A"}}, files="A")
    scenario["sites"]["spare"] = site(se=se())
    scenario["files"]["A"]["at"] = ["store", "spare"]
    results = audited(scenario, failures=[down("store.se", 4)])
    assert moves(results) == [("store", 0, 4, 4e8, "aborted"), ("spare", 9, 19, 1e9, "done")]


def triangle(**network):
    links = [link("store", "farm"), link("store", "r", "50 MB/s"), link("r", "farm")]
    scenario = store_and_farm({"j": {"runtime": 1, "inputs": "A"}})
    return {**scenario, "network": {"routers": ["r"], "links": links, **network}}


def test_a_transfer_starts_again_on_another_route():
    results = audited(triangle(), failures=[down("store-farm", 4)])
    assert moves(results) == [("store", 0, 4, 4e8, "aborted"), ("store", 9, 29, 1e9, "done")]


def test_a_declared_route_is_waited_for():
    scenario = triangle(routes=[{"from": "store", "to": "farm", "links": ["store-farm"]}])
    assert audited(scenario, failures=[down("store-farm", 4, 96)]).transfers[-1].start >= 100


def test_a_flow_slows_down_when_one_of_two_parallel_links_fails():
    scenario = {**triangle(), "network": {"links": [link("store", "farm"), link("store", "farm")]}}
    assert moves(audited(scenario, failures=[down("store-farm#2", 2)])) == [("store", 0, 2 + 6, 1e9, "done")]


@pytest.mark.parametrize(("replicas", "found"), [("kept", "hit"), ("lost", "miss")])
def test_replicas_are_kept_or_lost(replicas, found):
    jobs = {"j": {"count": 2, "interval": 100, "runtime": 1, "inputs": "A"}}
    results = audited(store_and_farm(jobs), failures=[down("farm.se", 20, 10, replicas=replicas)])
    assert results.inputs.column("found") == ["miss", found]


def test_a_stale_catalog_costs_a_timeout():
    """The catalog lists the copy at near, which has died unnoticed."""
    jobs = {name: {"runtime": 1, "inputs": "A", "site": name, "submit": at} for name, at in (("near", 0), ("far", 41))}
    scenario = {
        "sites": {"store": site(se=se()), "near": site(ce=ce(), se=se()), "far": site(ce=ce())},
        "network": {"links": [link("store", "near", "50 MB/s"), link("near", "far")]},
        "files": {"A": {"size": "1 GB", "at": "store"}},
        "workload": {"jobs": jobs},
        "policies": {"source": "nearest"},
    }
    assert moves(audited(scenario, failures=[down("near.se", 40)]))[-1] == ("store", 46, 66, 1e9, "done")


def test_a_job_whose_input_never_comes_back_fails():
    scenario = store_and_farm({"j": {"runtime": 1, "inputs": "A"}}, give_up=1000)
    (job,) = audited(scenario, failures=[down("store.se", 4)]).jobs
    assert (job.status, "no source of A" in job.reason) == ("failed", True)


@pytest.mark.parametrize("model", MODELS[2:])
@pytest.mark.parametrize(("deadline", "status"), [(400, "done"), (150, "failed")])
def test_a_lost_reservation_is_cancelled_and_the_job_admitted_again_if_there_is_time(model, deadline, status):
    """A job is booked to end at its deadline. It is missed at 65 s, and b is then too late for 150 s."""
    sites = {"a": site(ce=ce(speed="1001 MIPS")), "b": site(ce=ce())}
    scenario = star(sites, {"j": {"length": "100000 MI", "deadline": deadline, "origin": "a"}}, model=model)
    results = audited(scenario, failures=[down("a.ce", 55)])
    assert (results.jobs[0].status, results.cancellations.column("time")) == (status, [65])
    assert results.reservations.column("resource") == ["a.ce/0", "b.ce/0"][: 1 + (status == "done")]


@pytest.mark.parametrize(
    ("failure", "moved"), [(down("store.se", 5), [("replica", "aborted")]), (down("store", 2.5), [])]
)
def test_a_reserved_read_does_not_start_if_its_file_never_reached_the_cache(failure, moved):
    scenario = store_and_farm({"j": {"runtime": 10, "deadline": 100, "inputs": "A"}}, model="dgridsim-3")
    scenario["sites"]["farm"]["actors"]["se"]["latency"] = 1
    scenario["sites"]["store"]["actors"]["ce"] = ce(speed="1 MIPS")
    scenario["workload"]["jobs"]["long"] = {"runtime": 500, "site": "store"}
    scenario["network"]["star"]["latency"] = 0.5
    results = audited(scenario, services="farm", failures=[failure], policies={"cache": True}, give_up=200)
    assert [(each.purpose, each.status) for each in results.transfers] == moved


def test_an_outage_can_be_posted_from_python():
    scenario = topologies.load({**one_site({"j": {"runtime": 100}}), "detection": "poll"})
    director = topologies.build(scenario)
    director.post(FAILURES, Outage("a.ce", 40), at=10)
    director.run()
    results = Results.of(scenario, director)
    assert (results.jobs[0].finish, bool(results.audit())) == (150, True)


def test_an_old_broken_transfer_does_not_count_against_a_later_job():
    jobs = {"j": {"runtime": 1, "inputs": "A"}, "k": {"runtime": 1, "inputs": "A", "submit": 100_000}}
    failures = [down("store.se", 4, 100), down("farm.ce", 20, 100), down("store.se", 100_004, 1)]
    results = audited(store_and_farm(jobs, cache=0, give_up=1000), failures=failures, recovery={"retries": 0})
    assert results.jobs.column("start") == [None, 100_004 + 5 + 10]


def test_jobs_that_queue_for_one_lost_input_do_not_each_wait_in_full():
    scenario = store_and_farm({"j": {"count": 5, "runtime": 1, "inputs": "A"}}, give_up=1000)
    assert max(audited(scenario, failures=[down("store.se", 4)]).jobs.column("returned")) < 1500


def test_a_restart_at_the_instant_of_a_dispatch_leaves_the_new_job_its_inputs():
    scenario = store_and_farm({"j": {"runtime": 1, "inputs": "A"}})
    assert audited(scenario, failures=[down("farm.ce", 0, 0)]).jobs[0].finish == 11


@pytest.mark.parametrize("model", MODELS[2:])
def test_what_is_left_of_parallel_links_can_be_reserved(model):
    scenario = store_and_farm({"j": {"runtime": 1, "inputs": "A"}}, model=model)
    scenario["network"] = {"links": [link("store", "farm"), link("store", "farm")]}
    scenario["files"]["A"]["size"] = "10 GB"
    results = audited(scenario, failures=[down("store-farm", 2)])
    assert (results.jobs[0].status, results.transfers[-1].finish) == ("done", pytest.approx(2 + 5 + 100))


@pytest.mark.parametrize("model", MODELS[2:])
@pytest.mark.parametrize(("duration", "status"), [(100, "done"), (450, "rejected")])
def test_a_job_with_a_deadline_waits_for_a_recovery_while_there_is_time(model, duration, status):
    scenario = one_site({"j": {"submit": 50, "runtime": 100, "deadline": 500}})
    assert audited(scenario, model=model, failures=[down("a.ce", 10, duration)]).jobs[0].status == status


def test_checkpoints_that_nobody_resumed_from_are_waste():
    failures, recovery = [down("a.ce", 50)], {"retries": 0, "checkpoint": {"interval": 20}}
    summary = audited(one_site({"j": {"runtime": 100}}), failures=failures, recovery=recovery).summary
    assert (summary["checkpointed_core_seconds"], summary["wasted_core_seconds"]) == (0, 50)


def test_a_job_whose_input_is_out_of_reach_gives_its_core_to_the_next():
    scenario = store_and_farm({"reader": {"runtime": 1, "inputs": "A"}, "other": {"runtime": 20}}, services="farm")
    results = audited(scenario, failures=[down("store.se", 0, 100)])
    assert (by_job(results, "start")["other"], by_job(results, "attempts")["reader"]) == (5, 1)
    assert [row.status for row in results.attempts if row.job == "reader"] == ["requeued", "done"]


def test_a_scheduler_hears_of_a_links_repair_only_by_a_token():
    """The flow that succeeds cannot be booked before news of the repair has crossed 3 s of latency."""
    sites = {"hq": {}, "store": site(se=se()), "farm": site(ce=ce())}
    links = [link("hq", "store", latency=3), link("store", "farm"), link("hq", "farm", "1 kB/s", latency=4)]
    network = {"links": links, "routes": [{"from": "store", "to": "farm", "links": ["store-farm"]}]}
    scenario = store_and_farm({"j": {"runtime": 1, "inputs": "A"}}) | {"sites": sites, "network": network}
    results = audited(scenario, model="dgridsim-2", detection={"timeout": 20}, failures=[down("store-farm", 15, 200)])
    assert results.jobs[0].status == "done"
    assert max(row.time for row in results.reservations if row.resource == "store-farm") >= 215 + 3


def test_each_job_waits_its_own_give_up_for_a_broker_that_never_hears_from_the_catalog():
    jobs = {"j": {"count": 3, "submit": 10, "interval": 7, "runtime": 1, "user": "u", "inputs": "f"}}
    sites, files = {"hub": site(), "home": site(ce=ce(), se=se())}, {"f": {"size": "1 GB", "at": "home"}}
    scenario = star(sites, jobs, model="gridsim", give_up=100, files=files, failures=[{"target": "hub", "at": 1}])
    scenario["workload"]["users"] = {"u": {"site": "home"}}
    endings = [(job.returned, job.reason) for job in run(scenario).jobs]
    assert endings == [(time, "nothing could serve it for 100 s") for time in (110, 117, 124)]
