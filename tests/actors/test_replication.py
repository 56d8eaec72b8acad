import pytest
from grids import ce, refusal, run, se, site, star, store_and_farm

import topologies


def tiers(policy, reads, model="dgridsim-1", room="1 TB", **policies):
    """Each read is a time, a site of the lowest tier and a file."""
    sites = {
        "top": site(se=se()),
        "mid": {"parent": "top", **site(se=se())},
        "low": {"count": 2, "parent": "mid", **site(ce=ce(workers=9), se=se(room))},
    }
    jobs = {
        f"j{i}": {"submit": time, "site": at, "runtime": 1, "inputs": file} for i, (time, at, file) in enumerate(reads)
    }
    jobs["last"] = {"submit": 2000, "runtime": 1}
    files = {name: {"size": "100 MB", "at": "top"} for name in "AB"}
    results = run(
        star(sites, jobs, files=files, model=model, policies={"replication": policy, "cache": False, **policies})
    )
    assert results.audit().violations == ()
    return results


def copies(*arguments, **keys):
    return [(row.time, row.file, row.site) for row in tiers(*arguments, **keys).replications if row.status == "made"]


BOTH = pytest.mark.parametrize("model", ["dgridsim-1", "dgridsim-4", "edgsim"])


@BOTH
def test_mrd_pulls_at_each_sites_own_threshold_however_slowly_it_is_reached(model):
    reads = [(1, "low1", "A"), (2, "low2", "A"), (900, "low1", "A")]
    assert copies({"name": "mrd", "threshold": 2}, reads, model) == [(900, "A", "low1")]


@BOTH
def test_rt_diw_forgets_and_pushes_one_tier_down(model):
    policy = {"name": "rt-diw", "threshold": 1.5}
    assert copies(policy, [(1, "low1", "A"), (102, "low1", "A")], model) == []
    assert copies(policy, [(1, "low1", "A"), (100, "low2", "A")], model) == [(100, "A", "mid")]


@pytest.mark.parametrize("model", ["dgridsim-1", "dgridsim-2", "dgridsim-3", "dgridsim-4", "edgsim"])
def test_rt_cent_sums_children_acts_each_period_heaviest_first_and_halves(model):
    reads = [(1, "low1", "A"), (2, "low2", "A"), (3, "low1", "B"), (4, "low1", "B"), (5, "low1", "B")]
    assert copies({"name": "rt-cent", "threshold": 2}, reads, model) == [
        (100, "B", "low1"),
        (100, "B", "mid"),
        (100, "A", "mid"),
    ]
    reads = [(1, "low1", "A"), (101, "low1", "A")]
    assert copies({"name": "rt-cent", "threshold": 1.6}, reads, model) == []
    assert copies({"name": "rt-cent", "threshold": 1.5}, reads, model) == [(200, "A", "low1"), (200, "A", "mid")]


@BOTH
def test_a_replica_serves_later_jobs(model):
    assert tiers("mrd", [(1, "low1", "A"), (500, "low1", "A")], model).inputs.column("found") == ["miss", "hit"]


def test_a_reserved_copy_is_due_within_the_period():
    (copy,) = (
        row for row in tiers({"name": "mrd", "period": 40}, [(1, "low1", "A")]).transfers if row.purpose == "replica"
    )
    assert copy.finish == 41


@BOTH
def test_eviction_makes_room_unless_it_is_off_or_the_replica_is_locked(model):
    def statuses(second, **policies):
        results = tiers("mrd", [(1, "low1", "A"), (second, "low1", "B")], model, "100 MB", **policies)
        return [(row.status, row.reason[:8]) for row in results.replications]

    assert statuses(500) == [("made", ""), ("made", "")]
    assert statuses(500, eviction="none") == statuses(1.5) == [("made", ""), ("refused", "no space")]


def test_replication_makes_edgsim_fetch_from_the_nearest():
    scenario = {"sites": {"a": {}}}
    assert topologies.load(scenario).grid.rules.source == "master"
    assert topologies.load(scenario, overrides={"policies.replication": "mrd"}).grid.rules.source == "nearest"


def test_parents_come_from_the_sites_or_the_networks_tiers():
    network = {"tiers": [{"sites": "t"}, {"sites": "u", "bandwidth": "1 Gb/s"}]}
    scenario = {"sites": {"t": {"count": 2}, "u": {"count": 3}}, "network": network}
    assert topologies.load(scenario, overrides={"sites.t.count": 1}).grid.parents == dict.fromkeys(
        ["u1", "u2", "u3"], "t1"
    )
    assert topologies.load(star({"t": {"count": 2}, "u": {"count": 3, "parent": "t"}}, {})).grid.parents == {
        "u1": "t1",
        "u2": "t2",
        "u3": "t1",
    }
    assert "cycle" in refusal(star({"a": {"parent": "b"}, "b": {"parent": "a"}}, {}))


@pytest.mark.parametrize(("period", "copies"), [(50, 0), (150, 1)])
def test_mrd_forgets_a_request_after_its_period(period, copies):
    jobs = {"j": {"count": 3, "interval": 100, "runtime": 1, "inputs": "A"}}
    policies = {"cache": False, "replication": {"name": "mrd", "threshold": 2, "period": period}}
    assert len(run(store_and_farm(jobs, policies=policies)).replications) == copies


@pytest.mark.parametrize("model", ["dgridsim-1", "dgridsim-2", "dgridsim-3", "dgridsim-4"])
def test_a_rejected_job_evicts_nothing(model):
    """The second job's first file would fit in time, and its second would not."""
    jobs = {
        "warm": {"runtime": 1, "inputs": "A"},
        "late": {"submit": 50, "runtime": 1, "deadline": 15, "inputs": ["B", "C"]},
    }
    results = run(store_and_farm(jobs, cache="1 GB", model=model, policies={"cache": True}))
    assert (results.jobs[1].status, results.replicas.column("event")) == ("rejected", ["admitted", "stored"])
