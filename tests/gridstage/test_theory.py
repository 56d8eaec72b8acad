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
    present = waiting + sum(len(one.running) * (other.time - one.time) for one, other in pairwise(pushes)) / span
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
