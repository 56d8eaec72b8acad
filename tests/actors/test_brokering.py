from collections import Counter

import pytest
from grids import ce, column, one_site, run, se, site, star, store_and_farm

from actors import BrokerPolicy, register
from director import SimulationError
from tokens import ComputeStatus


def placed(broker, jobs, files=None, period=30, **sites):
    sites = {name: site(ce=element, se=se()) for name, element in sites.items()}
    scenario = star(sites, jobs, files=files or {}, policies={"broker": broker}, information={"period": period})
    return "".join(column(scenario, "site").values())


def burst(count, **keys):
    return {"j": {"count": count, "length": "100000 MI", **keys}}


def test_round_robin_passes_over_elements_that_are_too_small():
    assert placed("round-robin", burst(4, cores=2), a=ce(cores=2), b=ce(), c=ce(cores=2)) == "acac"


def test_random_is_uniform():
    counts = Counter(placed("random", burst(900), a=ce(), b=ce(workers=50), c=ce()))
    assert [counts[name] for name in "abc"] == pytest.approx([300] * 3, abs=50)  # sd 14


def test_fastest_ignores_the_queue():
    assert placed("fastest", burst(3), a=ce(), b=ce(speed="2000 MIPS")) == "bbb"


def test_least_loaded_weighs_by_cores():
    assert placed("least-loaded", burst(8), a=ce(), b=ce(workers=3)) == "abbbabbb"


@pytest.mark.parametrize("broker", ["fastest", "least-loaded", "most-data", "earliest-finish"])
def test_a_burst_is_spread_over_equal_sites(broker):
    assert placed(broker, burst(6), a=ce(), b=ce(), c=ce()) == "abcabc"


def test_most_data_counts_bytes_and_replicas():
    files = {"x": {"size": "1 GB", "at": "a"}, "y": {"size": "1 GB", "at": "a"}, "z": {"size": "3 GB", "at": "b"}}
    jobs = {"first": {"runtime": 1, "inputs": "x, y, z"}, "later": {"submit": 99, "runtime": 1, "inputs": "x, z"}}
    jobs["third"] = {"submit": 200, "runtime": 1, "inputs": "x"}
    assert placed("most-data", jobs, files, b=ce(), a=ce()) == "bbb"


def test_earliest_finish_counts_the_queue():
    # b finishes at 40, 80, 120, 160 and a at 100, 200.
    assert placed("earliest-finish", burst(5), a=ce(), b=ce(speed="2500 MIPS")) == "bbabb"


@pytest.mark.parametrize(("size", "expected"), [("4 GB", "b"), ("6 GB", "a")])
def test_earliest_finish_counts_staging(size, expected):
    files = {"f": {"size": size, "at": "a"}}
    assert placed("earliest-finish", burst(1, inputs="f"), files, a=ce(), b=ce(speed="2000 MIPS")) == expected


def test_earliest_finish_counts_a_long_queue_that_it_knows_from_a_push():
    # At 500 s, b has 9,500 s of work left.
    jobs = {"old": {"count": 100, "runtime": 100, "site": "b"}}
    for at_a, expected in ((9500, "a"), (9700, "b")):
        new = {"new": {"submit": 500, "runtime": {"a": at_a, "b": 100}}}
        assert placed("earliest-finish", jobs | new, a=ce(), b=ce())[-1] == expected


@pytest.mark.parametrize(("period", "expected"), [(30, "ab"), (0, "aa")])
def test_the_view_is_as_stale_as_the_last_push(period, expected):
    jobs = {"short": {"runtime": 5}, "next": {"submit": 10, "runtime": 5}}
    assert placed("least-loaded", jobs, period=period, a=ce(), b=ce()) == expected


def test_a_push_does_not_hide_jobs_still_on_their_way():
    # The status that b sends at 10 s, with one job, arrives at 20 s, when three more are under way.
    jobs = {
        "first": {"runtime": 999, "site": "b"},
        "more": {"count": 3, "submit": 15, "runtime": 999, "site": "b"},
        "local": {"count": 2, "runtime": 999, "site": "a"},
        "probe": {"submit": 21, "runtime": 1},
    }
    scenario = star({name: site(ce=ce()) for name in "ab"}, jobs, policies={"broker": "least-loaded"})
    assert column(scenario, "site", network__star__latency=5)["probe"] == "a"


def test_state_is_pushed_only_on_change_and_at_most_once_a_period():
    jobs = {"j": {"count": 4, "interval": 10, "runtime": 1}, "late": {"submit": 500, "runtime": 100}}
    trace = run(one_site(jobs), trace=True).trace
    pushes = [row.time for row in trace if isinstance(row.content, ComputeStatus) and row.sender == "a.ce"]
    assert pushes == [0, 30, 60, 500, 600]


def test_a_job_without_inputs_does_not_overtake_one_being_looked_up():
    scenario = store_and_farm({"first": {"runtime": 1, "inputs": ["A"]}, "second": {"runtime": 1}})
    assert column(scenario, "start") == {"first": 10, "second": 11}


def test_a_pinned_job_that_cannot_fit_is_rejected_with_the_reason():
    sites = {"small": site(ce=ce()), "large": site(ce=ce(cores=8))}
    reasons = column(star(sites, {"j": {"runtime": 1, "cores": 8, "site": "small"}}), "reason")
    assert reasons == {"j": "no compute element at small can give 8 cores"}


def test_a_policy_may_wait_for_news_until_give_up():
    @register
    class OnlyIdle(BrokerPolicy):
        name = "only-idle"

        def choose(self, job, offers):
            return next((offer for offer in offers if offer.load == 0), None)

    jobs = {"j": {"count": 3, "runtime": 100}}
    results = run({**one_site(jobs), "policies": {"broker": "only-idle"}, "give_up": 150})
    assert [(job.status, job.returned) for job in results.jobs] == [("done", 100), ("done", 200), ("failed", 150)]
    assert "only-idle" in results.jobs[2].reason


def test_a_policy_that_returns_something_else_stops_the_run():
    @register
    class Confused(BrokerPolicy):
        name = "confused"

        def choose(self, job, offers):
            return "a"

    with pytest.raises(SimulationError, match="confused returned 'a'"):
        run({**one_site({"j": {"runtime": 1}}), "policies": {"broker": "confused"}})


@pytest.mark.parametrize("period", [0, 30])
def test_a_queue_is_not_expected_to_drain_behind_an_overdue_job(period):
    jobs = {
        "overrun": {"runtime": 5000, "estimate": 10, "site": "a"},
        "queued": {"count": 3, "runtime": 100, "site": "a"},
        "early": {"submit": 5, "length": "10000 MI"},
        "late": {"submit": 1000, "length": "10000 MI"},
    }
    assert placed("earliest-finish", jobs, period=period, a=ce(), b=ce(speed="500 MIPS")) == "aaaabb"


def test_a_job_that_waits_for_its_input_is_expected_to_keep_its_core():
    jobs = {"stager": {"runtime": 10, "site": "a", "inputs": "f"}, "next": {"submit": 100, "length": "10000 MI"}}
    assert placed("earliest-finish", jobs, {"f": {"size": "100 GB", "at": "b"}}, a=ce(), b=ce(speed="500 MIPS")) == "ab"


def test_a_column_that_is_not_one_for_each_offer_stops_the_run():
    @register
    class Filtering(BrokerPolicy):
        name = "filtering"

        def choose(self, job, offers):
            return offers.least(offers.run[1:])

    scenario = star({"a": site(ce=ce()), "b": site(ce=ce())}, {"j": {"runtime": 1}}, policies={"broker": "filtering"})
    with pytest.raises(SimulationError, match="one value for each of the 2 offers"):
        run(scenario)


def test_steady_arrivals_do_not_leave_a_standing_queue_at_the_fast_site():
    """Each job for itself would queue at the fast site for up to 500 s, and all would then take about 600 s."""
    sites = {"fast": site(ce=ce(cores=8, speed="6000 MIPS"), se=se()), "slow": site(ce=ce(cores=50), se=se())}
    jobs = {"j": {"count": 600, "interval": 10, "length": "600000 MI", "inputs": "f"}}
    results = run(star(sites, jobs, files={"f": {"size": 0, "at": ["fast", "slow"]}}))
    assert results.summary["mean_response"] < 450
