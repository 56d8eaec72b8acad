"""Ordinary scenarios against queueing and caching theory. `pytest -s` prints the figures."""

from itertools import pairwise
from math import factorial

import numpy as np
import pytest
from grids import ce, one_site, run, se, site, star

from tokens import ComputeStatus

JOBS = 100_000
BATCHES = 30


def exponential(mean):
    return {"distribution": "exponential", "mean": mean}


def queue(interval, runtime, servers=1, jobs=JOBS):
    return one_site({"j": {"count": jobs, "interval": exponential(interval), "runtime": runtime}}, workers=servers)


def agree(name, observations, theory, precision):
    """Within four standard errors by batch means, which must be small enough to mean something."""
    means = np.reshape(observations, (BATCHES + 1, -1))[1:].mean(axis=1)  # the first batch is warm-up
    mean, error = means.mean(), means.std(ddof=1) / BATCHES**0.5
    print(f"\n{name}: {mean:.4g} +- {error:.2g}, theory {theory:.4g}")
    assert abs(mean - theory) < 4 * error < precision * theory


def waits(scenario):
    times = [job.start - job.submit for job in run(scenario).jobs]
    return times[len(times) % (BATCHES + 1) :]


@pytest.mark.parametrize(("servers", "interval"), [(1, 20), (4, 4)])
def test_waiting_in_m_m_c_follows_erlang_c(servers, interval):
    offered = 10 / interval
    all_busy = offered**servers / factorial(servers) / (1 - offered / servers)
    chance = all_busy / (all_busy + sum(offered**busy / factorial(busy) for busy in range(servers)))
    agree(f"M/M/{servers}", waits(queue(interval, exponential(10), servers)), chance * 10 / (servers - offered), 0.2)


@pytest.mark.parametrize(
    ("name", "runtime", "variance"),
    [
        ("constant", 10, 0),
        ("uniform", {"distribution": "uniform", "min": 0, "max": 20}, 400 / 12),
        ("hyperexponential", {"distribution": "hyperexponential", "mean": 10, "sd": 15}, 225),
    ],
)
def test_waiting_in_m_g_1_follows_pollaczek_khinchine(name, runtime, variance):
    agree(f"M/G/1 {name}", waits(queue(20, runtime)), (variance + 100) / 20 / (2 * (1 - 10 / 20)), 0.2)


def test_littles_law_holds_for_the_counts_that_the_element_reports():
    results = run({**queue(4, exponential(10), 3, jobs=3000), "information": {"period": 0}}, trace=True)
    pushes = [row.content for row in results.trace if isinstance(row.content, ComputeStatus) and row.sender == "a.ce"]
    span = results.summary["makespan"]
    waiting = sum(one.waiting_cores * (other.time - one.time) for one, other in pairwise(pushes)) / span
    present = waiting + sum(len([*one.running]) * (other.time - one.time) for one, other in pairwise(pushes)) / span
    print(f"\nLittle: {present:.6f} jobs present, rate x response {3000 / span * results.summary['mean_response']:.6f}")
    assert present == pytest.approx(3000 / span * results.summary["mean_response"], rel=1e-9)
    assert waiting == pytest.approx(3000 / span * results.summary["mean_wait"], rel=1e-9)
    assert (results.sites[0].mean_queue, results.sites[0].max_queue) == (
        pytest.approx(waiting),
        max(p.waiting_cores for p in pushes),
    )


@pytest.mark.parametrize(("exponent", "room"), [(0.8, 50), (1.2, 100)])
def test_lru_hits_under_zipf_follow_ches_approximation(exponent, room):
    popularity = np.arange(1, 501) ** -exponent
    popularity /= popularity.sum()
    low, high = 0, 1e6
    for _ in range(60):  # the time in which `room` different files are asked for
        time = (low + high) / 2
        low, high = (time, high) if (1 - np.exp(-popularity * time)).sum() < room else (low, time)
    inputs = {"among": "f", "popularity": "zipf", "exponent": exponent}
    scenario = star(
        {"store": site(se=se()), "farm": site(ce=ce(), se=se(f"{room} MB"))},
        {"j": {"count": 500 * (BATCHES + 1), "interval": 1, "runtime": 0.5, "inputs": inputs}},
        files={"f": {"count": 500, "size": "1 MB", "at": "store"}},
    )
    hits = [found == "hit" for found in run(scenario).inputs.column("found")]
    agree(f"LRU, Zipf {exponent}, room {room}", hits, (popularity * (1 - np.exp(-popularity * time))).sum(), 0.06)


def failing(target, time_to_failure, time_to_repair):
    return [{"target": target, "time_to_failure": time_to_failure, "time_to_repair": time_to_repair}]


def batches(observations):
    return observations[len(observations) % (BATCHES + 1) :]


@pytest.mark.parametrize("method", ["poll", "heartbeat"])
def test_detection_takes_half_a_period_and_the_timeout(method):
    """Each outage outlasts a period and a timeout, so all are noticed."""
    scenario = star({"a": site(ce=ce()), "b": site(ce=ce())}, {"j": {"runtime": 1, "submit": 600_000, "site": "a"}})
    results = run({**scenario, "failures": failing("b.ce", exponential(200), 100), "detection": method})
    noticed = [row.time for row in results.detections if row.event == "suspected"]
    delays = [time - start for time, start in zip(noticed, results.failures.column("start"), strict=False)]
    assert results.summary["mean_detection_delay"] == pytest.approx(np.mean(delays))
    agree(f"detection by {method}", batches(delays), 30 / 2 + 5, 0.06)


def test_availability_is_the_share_of_time_between_failures():
    scenario = {**one_site({"j": {"runtime": 0, "count": 2, "interval": 100_000}}), "detection": {"period": 1000}}
    scenario["failures"] = failing("a.ce", exponential(900), exponential(100))
    shares = [run(scenario, seed=seed).summary["availability"] for seed in range(BATCHES + 1)]
    agree("availability", shares, 900 / (900 + 100), 0.02)


def test_the_best_checkpoint_interval_is_near_youngs():
    """Young's is the root of 2 x 20 s x 4,000 s. The expected time is Daly's, for a loss that is seen at once."""
    cost, between, work, young = 20, 4000, 4_000_000, 400

    def time_for(interval):
        failures = [{**failing("a.ce", exponential(between), 0)[0], "workers": [0]}]
        recovery = {"retries": 10**6, "checkpoint": {"interval": interval, "cost": cost}}
        scenario = one_site({"j": {"runtime": work}}, workers=2)
        return (
            run({**scenario, "failures": failures, "recovery": recovery, "detection": {"period": 10**6}}).jobs[0].finish
        )

    times = {interval: time_for(interval) / work for interval in (100, 200, 400, 800, 1600)}
    theory = {interval: between * np.expm1((interval + cost) / between) / interval for interval in times}
    print("\ncheckpoints:", *(f"{each} s: {times[each]:.3f}, theory {theory[each]:.3f};" for each in times))
    assert min(times, key=times.get) == young
    assert times == pytest.approx(theory, rel=0.02)


def test_time_sharing_follows_m_g_1_ps():
    scenario = queue(20, {"distribution": "hyperexponential", "mean": 10, "sd": 15}, jobs=40_000)
    results = run(scenario, overrides={"sites.a.actors.ce.sharing": "time"})
    agree("M/G/1-PS", batches([job.finish - job.submit for job in results.jobs]), 10 / (1 - 0.5), 0.2)
