import pytest
from grids import ce, one_site, run, site, star, store_and_farm


def test_sites_links_and_hit_rates():
    # On one core: A arrives at 10 s, x and y run 10-20 and 20-30, and z runs 30-40 from the cache.
    jobs = {name: {"runtime": 10, "inputs": ["A"]} for name in "xyz"}
    jobs["z"]["submit"] = 15
    results = run(store_and_farm(jobs))
    store, farm = results.sites
    assert (farm.utilisation, farm.idle_core_seconds, farm.mean_queue, farm.max_queue) == (0.75, 10, (20 + 15) / 40, 2)
    assert (farm.hits, farm.joined, farm.misses, results.summary["cache_hit_rate"]) == (1, 1, 1, 1 / 3)
    assert (store.utilisation, store.hit_rate, store.bytes_out, farm.bytes_in) == (None, None, 1e9, 1e9)
    used = {(row.link, row.direction): row.utilisation for row in results.links}
    assert used == {
        ("store-backbone", "forward"): 0.25,
        ("store-backbone", "back"): 0,
        ("farm-backbone", "forward"): 0,
        ("farm-backbone", "back"): 0.25,
    }


def test_percentiles_interpolate_between_responses():
    summary = run(one_site({"j": {"count": 11, "runtime": 10}})).summary
    figures = [summary[key] for key in ("response_p50", "response_p90", "response_p95", "response_p99", "max_response")]
    assert figures == pytest.approx([60, 100, 105, 109, 110])


@pytest.mark.parametrize("target", ["a", "a.ce"])
def test_a_wait_that_a_failure_ends_counts_in_the_queue_length(target):
    """Two of three jobs run from 0 s. The third has waited 700 s when all are lost, and later waits 1,000 s more."""
    sites = {"home": {}, "a": site(ce=ce(workers=2))}
    failures = [{"target": target, "at": 700, "for": 200}]
    results = run(star(sites, {"j": {"count": 3, "runtime": 1000}}, failures=failures))
    assert results.abandoned_waits == [("j3", "a.ce", 0, 700)]
    assert results.sites[1].mean_queue == pytest.approx((700 + 1000) / results.summary["makespan"])
    assert results.audit().ok


def test_a_job_that_is_lost_in_the_queue_of_a_living_element_counts_too():
    """One job has both workers, and the other waits for them. Neither can go on when one worker fails at 40 s."""
    jobs = {"long": {"runtime": 100, "cores": 2}, "wide": {"runtime": 10, "cores": 2}}
    scenario = one_site(jobs, workers=2) | {"failures": [{"target": "a.ce", "workers": 1, "at": 40, "for": 10}]}
    results = run(scenario)
    assert results.abandoned_waits == [("wide", "a.ce", 0, 40)]
    later = sum(attempt.placed - attempt.arrived for attempt in results.attempts)
    assert results.sites[0].mean_queue == pytest.approx((40 + later) / results.summary["makespan"])
