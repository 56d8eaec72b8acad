import pytest
from grids import one_site, run, store_and_farm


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
