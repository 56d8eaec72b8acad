from collections import Counter

import pytest
from grids import audited, ce, column, link, one_site, refusal, run, se, site, star, store_and_farm
from probes import Do, Probe

import topologies
from director import handles
from tokens import Cancel, Job, JobEnded, PlaceJob, Query, Reservation, Reserve

MODELS = [f"dgridsim-{number}" for number in (1, 2, 3, 4)]


def test_a_service_reserves_all_or_nothing_and_cancels():
    core, memory = ("a.ce/0", "cores"), ("a.ce/0", "memory")
    seen = []

    async def client(actor):
        async def reserve(name, *wanted):
            request = Reserve(name, "", tuple(Reservation(*each, name) for each in wanted))
            seen.append(bool((await actor.ask("a.reservation", request)).refusal))

        await reserve("first", (core, 10, 20, 1))
        await reserve("clash", (memory, 0, 99, 1), (core, 19, 30, 1))
        await reserve("next", (core, 20, 30, 1))
        await actor.ask("a.reservation", Cancel("first"))
        await reserve("again", (core, 0, 20, 1))

    async def observer(actor):
        net, page = Counter(), await actor.ask("a.reservation", Query())
        while page is not None:
            for reservation, sign in page.changes:
                net[reservation.resource, reservation.start, reservation.end] += sign * reservation.amount
            page = page.previous
        seen.append(+net)

    director = topologies.build(topologies.load({**one_site({}, memory="1 GB"), "model": "dgridsim-2"}))
    director.post(director.add("a.client", Probe), Do(client))
    director.post(director.add("a.observer", Probe), Do(observer), at=1)
    director.run()
    assert seen == [False, True, False, False, {(core, 0, 20): 1, (core, 20, 30): 1}]


@pytest.mark.parametrize("model", MODELS)
def test_a_window_is_the_latest_and_its_data_comes_just_in_time(model):
    results = run(store_and_farm({"j": {"runtime": 60, "deadline": 100, "inputs": "A"}}, model=model))
    assert (results.jobs[0].start, results.jobs[0].finish) == (40, 100)
    assert (results.transfers[0].start, results.transfers[0].finish) == (0, 40)
    assert {row.amount for row in results.reservations if row.aspect != "cores"} == {25e6}


@pytest.mark.parametrize("model", MODELS)
def test_without_a_deadline_a_job_is_booked_as_early_as_it_can_be(model):
    jobs = {"x": {"runtime": 5, "inputs": "A"}, "y": {"runtime": 5, "inputs": "B"}, "gap": {"submit": 1, "runtime": 9}}
    assert column(store_and_farm(jobs, model=model), "start") == pytest.approx({"x": 10, "y": 20, "gap": 1})


@pytest.mark.parametrize("model", MODELS)
def test_a_rejection_says_why_and_leaves_nothing(model):
    jobs = {
        "slow": {"runtime": 9, "deadline": 8},
        "far": {"runtime": 10, "deadline": 25, "inputs": ["A", "B"]},
        "wide": {"runtime": 1, "cores": 2},
    }
    results = run(store_and_farm(jobs, model=model))
    assert [job.reason.partition(":")[0] for job in results.jobs] == ["no core", "no path", "no core"]
    assert {row.booking for row in results.reservations} == set(results.cancellations.column("booking"))


@pytest.mark.parametrize("model", MODELS)
def test_wide_jobs_and_memory(model):
    jobs = {
        "large": {"runtime": 10, "deadline": 100, "memory": "4 GB"},
        "wide": {"runtime": 20, "deadline": 100, "cores": 3, "memory": "3 GB"},
        "rest": {"runtime": 20, "deadline": 90, "cores": 2},
    }
    scenario = {**one_site(jobs, workers=2, cores=2, memory="4 GB"), "model": model}
    assert column(scenario, "start") == {"large": 90, "wide": 70, "rest": 50}


def test_a_reservation_covers_an_overrun_and_is_given_back_after_an_early_finish():
    jobs = {
        "over": {"runtime": 10, "estimate": 1, "deadline": 10},
        "under": {"runtime": 5, "estimate": 100},
        "next": {"submit": 20, "runtime": 1},
    }
    assert column({**one_site(jobs), "model": "dgridsim-2"}, "finish") == {"over": 10, "under": 15, "next": 21}


def test_storage_read_bandwidth_is_reserved_too():
    jobs = {"j": {"count": 2, "runtime": 10, "deadline": 40, "inputs": "A"}}
    scenario = store_and_farm(jobs, workers=2, model="dgridsim-1")
    assert list(column(scenario, "status").values()) == ["done", "done"]
    assert list(column(scenario, "status", sites__store__actors__se__bandwidth="50 MB/s").values()) == [
        "done",
        "rejected",
    ]


def test_an_output_shares_what_reservations_leave():
    # 75 of 100 MB/s are reserved from b to a until 20 s, so 500 MB go by then and 500 MB in 5 s more.
    jobs = {
        "in": {"site": "a", "runtime": 1, "deadline": 21, "inputs": "f"},
        "out": {"site": "b", "runtime": 0, "output": "1 GB"},
    }
    sites = {"a": site(ce=ce()), "b": site(ce=ce(), se=se())}
    scenario = star(sites, jobs, files={"f": {"size": "1.5 GB", "at": "b"}}, model="dgridsim-2")
    assert column(scenario, "returned")["out"] == pytest.approx(25)


def test_reservations_leave_room_for_the_highest_background_load():
    scenario = store_and_farm({"j": {"runtime": 1, "inputs": "A"}}, model="dgridsim-2")
    varying = {"load": {"distribution": "uniform", "min": 0, "max": 0.75}, "period": 5}
    assert column(scenario, "start", network__background=varying) == {"j": pytest.approx(40)}
    unbounded = {"load": {"distribution": "exponential", "mean": 0.1}, "period": 5}
    assert "how high" in refusal(scenario, overrides={"network.background": unbounded})


@pytest.mark.parametrize("model", MODELS)
def test_with_caching_on_a_fetched_file_stays_unless_there_is_no_room(model):
    jobs = {
        name: {"submit": time, "runtime": 10, "deadline": 50, "inputs": "A"} for name, time in (("x", 0), ("y", 100))
    }
    for room, found in (("1 GB", ["miss", "hit"]), ("0 B", ["miss", "miss"])):
        results = run(store_and_farm(jobs, cache=room, model=model, policies={"cache": True}))
        assert results.inputs.column("found") == found


def test_a_stale_view_gets_a_refusal():
    # The site reserves all of its storage's link for a read; the grid's data scheduler last heard of it before that.
    jobs = {
        "first": {"site": "a", "runtime": 1, "deadline": 2},
        "local": {"site": "a", "submit": 1, "runtime": 10, "deadline": 30, "inputs": "f"},
        "remote": {"site": "b", "submit": 2, "runtime": 10, "deadline": 40, "inputs": "f"},
    }
    sites = {"a": site(ce=ce(), se=se(bandwidth="50 MB/s")), "b": site(ce=ce())}
    scenario = star(sites, jobs, files={"f": {"size": "1 GB", "at": "a"}}, model="dgridsim-1")
    assert "cannot be brought" in column(scenario, "reason")["remote"]
    assert column(scenario, "reason", information__period=60)["remote"] == "no path: a.se was taken meanwhile"


def test_a_data_period_gathers_the_requests_of_many_jobs():
    jobs = {"j": {"count": 3, "submit": 1, "interval": 1, "runtime": 10, "deadline": 100, "inputs": "A"}}
    scenario = store_and_farm(jobs, workers=3, model="dgridsim-2", policies={"data_scheduler": {"period": 20}})
    assert run(scenario).transfers.column("start") == [20, 20, 20]


@pytest.mark.parametrize(
    ("model", "key", "value", "words"),
    [
        ("dgridsim-2", "replication", "mrd", "is distributed"),
        ("dgridsim-3", "replication", "rt-diw", "is distributed"),
        ("dgridsim-1", "broker", "facef", "chooses a site and not a core"),
        ("dgridsim-2", "broker", "mctf", "choose from bfacef-wdp, facef, facef-wdp"),
        ("dgridsim-2", "broker", "best-fit", "and then asks for data"),
        ("dgridsim-4", "broker", "mctf", "no effect"),
        ("dgridsim-4", "site_scheduler", "rt-max-max", "passes jobs to buddies"),
        ("dgridsim-1", "site_scheduler", "rt-min-max", "has no buddies"),
        ("dgridsim-3", "site_scheduler", "rt-max-max", "no effect"),
        ("dgridsim-3", "data_scheduler", {"period": 5}, "no period of its own"),
        ("dgridsim-1", "source", "master", "no effect"),
        ("dgridsim-1", "start", "first-input", "all its inputs"),
        ("edgsim", "broker", "mctf", "no reservations"),
        ("edgsim", "data_scheduler", "kdp-bsmp", "no effect"),
    ],
)
def test_a_combination_that_means_nothing_is_refused(model, key, value, words):
    message = refusal({**one_site({}), "model": model, "policies": {key: value}})
    assert f"policies.{key}" in message
    assert words in message


def test_a_queue_policy_is_refused_where_nothing_queues():
    assert "never queue" in refusal({**one_site({}, queue="easy"), "model": "dgridsim-1"})


@pytest.mark.parametrize("model", MODELS)
def test_reads_spread_over_a_sites_copies_and_its_workers_links(model):
    jobs = {"j": {"count": 2, "interval": 1, "runtime": 100, "deadline": 112, "inputs": "f"}}
    disk = se(bandwidth="100 MB/s")
    sites = {"a": site(ce=ce(workers=2, cores=2, bandwidth="100 MB/s"), one=disk, two=disk)}
    scenario = star(sites, jobs, files={"f": {"size": "1 GB", "at": ["a.one", "a.two"]}}, model=model)
    assert run(scenario).summary["jobs_done"] == 2


@pytest.mark.parametrize("model", MODELS)
def test_a_distant_copy_that_is_not_used_costs_no_time(model):
    scenario = {
        "model": model,
        "sites": {"a": site(ce=ce()), "b": site(se=se()), "c": site(se=se())},
        "network": {"links": [link("a", "b"), link("a", "c", latency=0.2)]},
        "files": {"f": {"size": "1 GB", "at": ["b", "c"]}},
        "workload": {"jobs": {"j": {"runtime": 100, "deadline": 110.1, "inputs": "f"}}},
    }
    assert column(scenario, "status") == {"j": "done"}


def test_without_a_deadline_a_job_reckons_with_the_links_that_are_reserved():
    # At a, the first job finishes after 10 + 83 s, and a second would only after 20 + 83 s.
    sites = {"a": site(ce=ce(workers=9, speed="1200 MIPS")), "b": site(ce=ce(workers=9), se=se())}
    jobs = {"j": {"count": 3, "interval": 1, "length": "100000 MI", "inputs": "f"}}
    scenario = star(sites, jobs, files={"f": {"size": "1 GB", "at": "b"}}, model="dgridsim-3")
    assert "".join(column(scenario, "site").values()) == "abb"
    assert "".join(column(scenario, "site", model="dgridsim-2").values()) == "abb"


def test_a_file_on_its_way_to_one_cache_is_not_brought_to_another():
    jobs = {"j": {"count": 2, "interval": 1, "runtime": 1, "deadline": 99, "inputs": "A"}}
    scenario = store_and_farm(jobs, workers=2, model="dgridsim-2", policies={"cache": True})
    assert run(scenario, overrides={"sites.farm.actors.second": se()}).transfers.column("purpose") == [
        "replica",
        "scratch",
    ]


def test_nothing_is_reserved_in_the_past_after_the_site_has_hung_on_dead_storage():
    scenario = store_and_farm({"j": {"runtime": 1, "inputs": "A"}}, model="dgridsim-3", policies={"cache": True})
    scenario["sites"]["farm"]["actors"] |= {"se": se(bandwidth="1 GB/s"), "other": se("1 B")}
    results = run(scenario | {"failures": [{"target": "farm.other", "at": 0}]})
    assert [row for row in results.reservations if row.start < row.time] == []
    assert results.jobs[0].status == "done"


@pytest.mark.parametrize("model", MODELS)
def test_a_file_that_cannot_come_to_the_cache_is_not_read_there_until_its_link_is_repaired(model):
    scenario = store_and_farm({"j": {"runtime": 5, "inputs": "A"}}, model=model, policies={"cache": True})
    scenario["sites"]["farm"]["actors"]["se"]["bandwidth"] = "100 MB/s"
    results = audited(scenario, services="farm", failures=[{"target": "store-backbone", "at": 4, "for": 1000}])
    (job,) = results.jobs
    assert job.status == "done"
    assert job.start >= 1004 + 10 + 10  # The repair, the way to the cache, and the read from there.


def test_a_scheduler_fetches_from_every_submission_service_that_calls_it():
    scenario = one_site({}, workers=2) | {"model": "dgridsim-2"}
    scenario["sites"]["a"]["actors"]["second"] = {"type": "SubmissionService", "scheduler": "broker"}
    director, ended = topologies.build(topologies.load(scenario)), []

    async def submit(actor):
        for name, service in (("x", actor.context.service("grid_job_submission", None)), ("y", "a.second")):
            actor.send(service, PlaceJob(Job(name, runtime=9, deadline=8), actor.address))

    class Client(Probe):
        @handles(JobEnded)
        def on_job_ended(self, news):
            ended.append((news.job.name, news.status))

    director.post(director.add("a.client", Client), Do(submit))
    director.run()
    assert ended == [("x", "rejected"), ("y", "rejected")]
