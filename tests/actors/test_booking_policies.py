"""Each policy of the DGridSim models, on a grid that tells it from its neighbours."""

from collections import Counter

import pytest
from grids import ce, column, link, run, se, site, star

from tokens import LoadLevel

SLOW_WITH_DATA = {"slow": site(ce=ce(), se=se()), "fast": site(ce=ce(speed="2000 MIPS"))}


def outcome(model, broker, jobs, sites=SLOW_WITH_DATA, size="1 GB"):
    files = {"f": {"size": size, "at": "slow"}} if "slow" in sites else {}
    return column(star(sites, jobs, files=files, model=f"dgridsim-{model}", policies={"broker": broker}), "site")


def reader(deadline):
    return {"j": {"length": "100000 MI", "inputs": "f", "deadline": deadline}}


@pytest.mark.parametrize(
    ("model", "broker", "size", "deadline", "expected"),
    [
        (1, "mctf", "8 GB", 200, "fast"),
        (1, "mctf", "8 GB", 110, None),
        (1, "mctf-wdp", "1 GB", 200, "slow"),
        (1, "mctf-wdp", "1 GB", 90, "fast"),
        (1, "rt-mctf-wds", "1 GB", 200, "fast"),
        (1, "rt-mctf-wds", "8 GB", 200, "slow"),
        (1, "most-data", "1 GB", 200, "slow"),
        (2, "facef", "1 GB", 200, "fast"),
        (2, "facef", "8 GB", 110, None),
        (3, "facef", "8 GB", 110, "slow"),
        (2, "facef-wdp", "1 GB", 200, "slow"),
        (3, "facef-wdp", "1 GB", 90, "fast"),
    ],
)
def test_speed_against_data(model, broker, size, deadline, expected):
    assert outcome(model, broker, reader(deadline), size=size) == {"j": expected}


def test_random_takes_any_site_with_cores():
    sites = {"none": {}, "a": site(ce=ce()), "b": site(ce=ce(speed="9000 MIPS"))}
    counts = Counter(outcome(1, "random", {"j": {"count": 400, "interval": 9, "runtime": 1}}, sites).values())
    assert counts == pytest.approx({"a": 200, "b": 200}, abs=40)


@pytest.mark.parametrize("interval", [0, 0.001])
def test_completion_is_that_of_the_earliest_fit_and_a_burst_is_placed_as_a_trickle_is(interval):
    # fast has windows at 110, 60 and 10 s; after two, its earliest fit still ends at 50 s.
    jobs = {"j": {"count": 4, "interval": interval, "length": "100000 MI", "deadline": 160}}
    assert list(outcome(1, "mctf", jobs).values()) == ["fast", "fast", "fast", "slow"]


def test_a_lax_job_does_not_hide_the_core_from_an_urgent_one():
    jobs = {"lax": {"runtime": 100, "deadline": 1000}, "urgent": {"runtime": 100, "deadline": 150}}
    assert outcome(1, "mm-wdp", jobs, {"a": site(ce=ce())}) == {"lax": "a", "urgent": "a"}


def test_load_counts_all_that_is_booked():
    jobs = {"j": {"count": 6, "interval": 1, "runtime": 100}}
    assert "".join(outcome(1, "least-loaded", jobs, {name: site(ce=ce()) for name in "ab"}).values()) == "ababab"


# One core from 10 s. Whoever is booked first leaves no room for the others.
RIVALS = {
    "first": {"submit": 1, "runtime": 90, "deadline": 119},
    "urgent": {"submit": 2, "runtime": 80, "deadline": 98},
    "short": {"submit": 3, "runtime": 70, "deadline": 107},
}


@pytest.mark.parametrize(
    ("model", "broker", "winner"),
    [
        (1, "mctf", "first"),
        (1, "edf", "urgent"),
        (1, "mm-wdp", "short"),
        (1, "rt-mm-wds", "short"),
        (2, "facef-wdp", "first"),
        (2, "bfacef-wdp", "urgent"),
        (3, "bfacef-wdp", "urgent"),
    ],
)
def test_the_order_of_a_batch(model, broker, winner):
    assert [job for job, at in outcome(model, broker, RIVALS, {"a": site(ce=ce())}).items() if at] == [winner]


def test_the_two_min_mins_differ_in_how_they_see_data():
    assert [outcome(1, broker, reader(200))["j"] for broker in ("mm-wdp", "rt-mm-wds")] == ["slow", "fast"]


def test_a_batch_waits_for_its_period():
    jobs = {"j": {"submit": 1, "runtime": 1}}
    scenario = star({"a": site(ce=ce())}, jobs, model="dgridsim-1", policies={"broker": {"name": "edf", "period": 25}})
    assert column(scenario, "start") == {"j": 25}


def test_rt_max_max_takes_the_latest_window_and_not_the_fastest_core():
    jobs = {"j": {"count": 2, "length": "60000 MI", "deadline": 100}}
    sites = {"a": site(ce=ce(groups=[{}, {"speed": "1500 MIPS"}]))}
    assert column(star(sites, jobs, model="dgridsim-1"), "start") == {"j1": 60, "j2": 40}
    assert column(star(sites, jobs, model="dgridsim-2"), "start") == {"j1": 60, "j2": 20}


def buddies(jobs, **settings):
    sites = {name: site(ce=ce()) for name in "abc"}
    return star(sites, jobs, model="dgridsim-4", policies={"site_scheduler": {"name": "rt-min-max", **settings}})


BUSY = {"runtime": 100, "deadline": 101}


@pytest.mark.parametrize(("loaded", "expected"), [("b", "c"), ("c", "b")])
def test_a_job_goes_to_the_least_loaded_buddy(loaded, expected):
    jobs = {"own": {"origin": "a", **BUSY}, "later": {"origin": loaded, "runtime": 1, "deadline": 900}}
    assert column(buddies({**jobs, "j": {"origin": "a", "submit": 1, **BUSY}}), "site")["j"] == expected


def test_thresholds_decide_who_is_told_and_who_is_sent_nothing():
    jobs = {name: {"origin": name, "runtime": 1, "deadline": 900} for name in "bc"}
    jobs |= {"own": {"origin": "a", **BUSY}, "j": {"origin": "a", "submit": 1, **BUSY}}
    assert column(buddies(jobs), "status")["j"] == "done"
    assert column(buddies(jobs, high=1), "status")["j"] == "rejected"
    trace = run(buddies(jobs, low=5, high=9), trace=True).trace
    assert not [row for row in trace if isinstance(row.content, LoadLevel)]


@pytest.mark.parametrize(
    ("settings", "done"), [({}, 3), ({"hops": 1, "low": 9, "high": 9}, 2), ({"buddies": 1, "hops": 1}, 2)]
)
def test_buddy_sets_and_hops_bound_how_far_a_job_goes(settings, done):
    assert (
        run(buddies({"j": {"count": 3, "interval": 1, "origin": "a", **BUSY}}, **settings)).summary["jobs_done"] == done
    )


def test_a_job_that_its_origin_could_never_run_finds_a_site_that_can():
    scenario = buddies({"j": {"count": 5, "origin": "a", "runtime": {"c": 1}}}, buddies=1)
    assert set(column(scenario, "site").values()) == {"c"}


def two_ways(policy, sizes, **more):
    """From store to farm in 10 s: 1 GB fits the quick way, and 600 MB the slow one."""
    links = [link("store", "farm"), link("store", "r", "60 MB/s", latency="1 us"), link("r", "farm", "60 MB/s")]
    return run(
        {
            "model": "dgridsim-2",
            "services": "farm",
            "sites": {"store": site(se=se()), "farm": site(ce=ce())},
            "network": {"routers": ["r"], "links": links},
            "files": {f"f{index}": {"size": f"{size} MB", "at": "store"} for index, size in enumerate(sizes)},
            "workload": {"jobs": {"j": {"runtime": 1, "deadline": 11, "inputs": [f"f{i}" for i in range(len(sizes))]}}},
            "policies": {"data_scheduler": policy},
        }
    )


def ways(results):
    first_link = {row.route: row.link for row in reversed(results.routes)}
    return sorted((round(row.bytes / 1e6), first_link[row.route]) for row in results.transfers)


def test_min_delay_takes_the_quickest_path_with_room_and_moff_moves_the_largest():
    assert ways(two_ways("min-delay-fpf", [550, 300, 300])) == [
        (300, "store-farm"),
        (300, "store-r"),
        (550, "store-farm"),
    ]
    assert ways(two_ways("min-delay-fpf-moff", [550, 300, 300])) == [
        (300, "store-farm"),
        (300, "store-farm"),
        (550, "store-r"),
    ]


def test_kdp_splits_by_free_bandwidth_and_reserves_all_or_none():
    assert ways(two_ways("kdp-bsmp", [800])) == [(300, "store-r"), (500, "store-farm")]
    assert ways(two_ways({"name": "kdp-bsmp", "k": 1}, [800])) == [(800, "store-farm")]
    too_much = two_ways("kdp-bsmp", [1700])
    assert (too_much.jobs[0].status, too_much.reservations.column("aspect")) == ("rejected", ["cores"])


@pytest.mark.parametrize(("shared", "status"), [("x", "rejected"), ("store", "done")])
def test_kdp_paths_may_share_a_sites_link_but_no_core_link(shared, status):
    links = [link(shared, "y", "1 GB/s"), *(link(*ends, "60 MB/s") for r in "pq" for ends in (("y", r), (r, "farm")))]
    scenario = {
        "model": "dgridsim-2",
        "sites": {"store": site(se=se()), "farm": site(ce=ce())},
        "network": {"routers": list("xypq"), "links": [link("store", "x", "1 GB/s"), *links]},
        "files": {"f": {"size": "1 GB", "at": "store"}},
        "workload": {"jobs": {"j": {"runtime": 1, "deadline": 11, "inputs": "f"}}},
        "policies": {"data_scheduler": "kdp-bsmp"},
    }
    assert column(scenario, "status") == {"j": status}


def test_best_fit_keeps_off_a_link_that_is_filling():
    sites = {"store": site(se=se()), "busy": site(ce=ce(workers=2, speed="1100 MIPS")), "quiet": site(ce=ce())}
    jobs = {
        "first": {"site": "busy", "runtime": 10, "deadline": 110, "inputs": "large"},
        "j": {"length": "1000 MI", "deadline": 100, "inputs": "f"},
    }
    files = {"large": {"size": "7 GB", "at": "store"}, "f": {"size": "1 GB", "at": "store"}}
    scenario = star(sites, jobs, files=files, model="dgridsim-3")
    assert [column(scenario, "site", policies__broker=name)["j"] for name in ("facef-wdp", "best-fit")] == [
        "busy",
        "quiet",
    ]
