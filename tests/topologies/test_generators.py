from collections import Counter

import networkx
import pytest
from grids import ce, link, refusal, se, site, star

import topologies

FARM = site(ce=ce(), se=se())
UNIFORM = {"distribution": "uniform", "min": "1 MB", "max": "9 MB"}


def ends(network, **sites):
    scenario = {"sites": {name: {"count": count} for name, count in sites.items()}, "network": network}
    return [each.ends for each in topologies.load(scenario).grid.topology.links]


def test_a_star_takes_the_sites_that_have_no_link():
    network = {"links": [link("a", "backbone")], "star": {"bandwidth": "1 Gb/s"}}
    assert ends(network, a=1, b=2) == [("a1", "backbone"), ("b1", "backbone"), ("b2", "backbone")]


def test_tiers_take_their_parents_in_turn():
    tiers = [{"sites": "top"}, {"sites": "mid", "bandwidth": "1 Gb/s"}, {"sites": "low", "bandwidth": "1 Mb/s"}]
    expected = [("mid1", "top1"), ("mid2", "top1"), ("low1", "mid1"), ("low2", "mid2"), ("low3", "mid1")]
    assert ends({"tiers": tiers}, top=1, mid=2, low=3) == expected


@pytest.mark.parametrize("links", [7, 12, 28])
def test_a_random_network_is_connected_and_has_the_links_asked_for(links):
    graph = networkx.Graph(ends({"random": {"routers": 8, "links": links, "bandwidth": "1 Gb/s"}}, s=5))
    assert (networkx.is_connected(graph), len(graph), graph.number_of_edges()) == (True, 13, links + 5)


@pytest.mark.parametrize(
    ("network", "words"),
    [
        ({"random": {"routers": 8, "links": 6, "bandwidth": "1 Gb/s"}}, "take 7 to 28 links"),
        ({"links": [link("a", "c")]}, "no site or router 'c'"),
        ({"links": [link("a", "a")]}, "two different ends"),
        ({"links": [link("a", "b", name="x"), link("a", "b", name="x")]}, "'x' is used twice"),
        ({"links": [link("a", "b"), link("a", "b", sharing="none")]}, "must agree"),
        ({"links": [link("a", "b")], "default_bandwidth": "1 Gb/s"}, "there is none"),
        ({"links": [link("a", "b")], "star": {"bandwidth": "1 Gb/s"}}, "has a link already"),
        ({"links": [link("a", "b")], "background": {"load": 0.1, "period": 5}}, "no effect"),
        ({"links": [link("a", "b")], "routes": [{"from": "a", "to": "b", "links": "a-b, a-b"}]}, "end at a"),
    ],
)
def test_network_refusals(network, words):
    assert words in refusal({"sites": {"a": {}, "b": {}}, "network": network})


def generated(job, files=None, **overrides):
    files = files or {"f": {"count": 4, "size": UNIFORM, "at": {"among": "s"}}}
    scenario = star({"s": {"count": 3, **FARM}}, {"j": {"runtime": 1, **job}}, files=files)
    return topologies.load(scenario, overrides=overrides)


def test_a_series_ends_by_count_or_duration():
    assert [job.submit for job in generated({"submit": 5, "interval": 2, "duration": 6}).workload.jobs] == [5, 7, 9]
    assert [job.name for job in generated({"interval": 2, "duration": 6, "count": 2}).workload.jobs] == ["j1", "j2"]
    assert len(generated({"interval": 0.1, "duration": 0.3}).workload.jobs) == 3
    poisson = {"interval": {"distribution": "exponential", "mean": 1}, "duration": 10_000}
    assert len(generated(poisson).workload.jobs) == pytest.approx(10_000, abs=400)


@pytest.mark.parametrize(
    ("law", "weights"),
    [
        ({}, [1, 1, 1, 1]),
        ({"popularity": "zipf", "exponent": 2}, [1, 1 / 4, 1 / 9, 1 / 16]),
        ({"popularity": "geometric", "p": 0.5}, [8, 4, 2, 1]),
    ],
)
def test_popularity(law, weights):
    counts = Counter(
        job.inputs[0].name for job in generated({"count": 20_000, "inputs": {"among": "f", **law}}).workload.jobs
    )
    shares = [counts[f"f{rank}"] / 20_000 for rank in (1, 2, 3, 4)]
    assert shares == pytest.approx([weight / sum(weights) for weight in weights], abs=0.012)


def test_a_jobs_inputs_differ_however_steep_the_popularity():
    jobs = generated(
        {"count": 20, "inputs": {"among": "f", "count": 4, "popularity": "zipf", "exponent": 30}}
    ).workload.jobs
    assert all(len(set(job.inputs)) == 4 for job in jobs)


def test_masters_at_all_or_some_of_the_sites():
    files = {
        "all": {"size": 0, "at": "s"},
        "f": {"count": 2, "size": 0, "at": {"among": "s", "count": 2, "popularity": "in-turn"}},
    }
    masters = generated({}, files).grid.masters
    assert masters == {"all": ("s1.se", "s2.se", "s3.se"), "f1": ("s1.se", "s2.se"), "f2": ("s3.se", "s1.se")}


def test_a_change_leaves_the_other_draws_as_they_were():
    job = {
        "count": 30,
        "memory": UNIFORM,
        "inputs": {"among": "f"},
        "interval": {"distribution": "exponential", "mean": 1},
    }
    before = generated(job)
    changes = {
        "policies.broker": "random",
        "sites.extra": FARM,
        "workload.jobs.j.count": 40,
        "workload.jobs.j.output": UNIFORM,
    }
    after = generated(job, **changes)
    assert (after.grid.files, after.grid.masters) == (before.grid.files, before.grid.masters)
    assert [(j.submit, j.memory, j.inputs) for j in list(after.workload.jobs)[:30]] == [
        (j.submit, j.memory, j.inputs) for j in before.workload.jobs
    ]
    assert generated(job, seed=2).grid.files != before.grid.files


def test_a_deadline_can_follow_the_length():
    job = {"runtime": None, "length": "6000 MI", "deadline": {"speed": "2000 MIPS", "slack": 10}}
    assert generated(job).workload.column("deadline") == [13]
