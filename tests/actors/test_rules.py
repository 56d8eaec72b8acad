import pytest
from grids import audited, ce, refusal, se, site, star

import topologies
from gridstage.analysis.text_report import headline


def tiers(rule, room="1 TB", **raw):
    """Files take 10 s from t0 to any of t1, t2 and t3."""
    sites = {"t0": site(ce=ce(), se=se()), **{f"t{n}": site(se=se(room)) for n in (1, 2, 3)}}
    files = {"raw": {"count": 4, "interval": 100, "size": "1 GB", "at": "t0", **raw}}
    return star(sites, {}, files=files, rules={"safe": {"data": "raw", "at": ["t1", "t2", "t3"], **rule}})


def copies(results):
    return [(row.file, row.destination) for row in results.transfers if row.status == "done"]


@pytest.mark.parametrize("model", list(topologies.models()))
def test_the_run_lasts_until_each_rule_is_met(model):
    results = audited(tiers({"copies": 2}), model=model)
    assert list(results.rules.zipped("data", "due", "met")) == [
        (f"raw{n + 1}", 100 * n, 100 * n + 20) for n in range(4)
    ]


def test_copies_go_to_the_emptiest_place_and_a_dataset_stays_together():
    assert copies(audited(tiers({}))) == [("raw1", "t1"), ("raw2", "t2"), ("raw3", "t3"), ("raw4", "t1")]
    results = audited(tiers({"data": "run"}), datasets={"run": {"of": "raw", "files": 3}})
    assert copies(results) == [("raw1", "t1"), ("raw2", "t1"), ("raw3", "t1"), ("raw4", "t2")]
    assert list(results.rules.zipped("data", "due", "met")) == [("run1", 200, 230), ("run2", 300, 310)]


def test_two_rules_share_a_copy_which_stays_while_either_lasts():
    scenario = tiers({"at": "t1", "lifetime": 50}, count=1)
    scenario["rules"]["longer"] = {"data": "raw", "at": "t1", "lifetime": 80}
    scenario["workload"]["jobs"] = {"last": {"submit": 100, "runtime": 1}}
    results = audited(scenario)
    assert (len(results.transfers), [row.time for row in results.replicas if row.event == "released"]) == (1, [80])


def test_a_rule_without_room_is_not_met_and_says_so():
    results = audited(tiers({}, "1 GB"))
    assert (results.summary["rules_unmet"], results.rules[-1].reason) == (1, "too few of its places have room")
    assert "asks, since too few of its places have room: " in headline(results)


def test_a_rule_waits_for_the_room_of_one_that_expires():
    assert audited(tiers({"lifetime": 350}, "1 GB")).rules[-1].met == 360


def test_more_room_does_not_delay_a_rule():
    delays = [audited(tiers({"lifetime": 350}, room)).summary["mean_rule_delay"] for room in ("1 GB", "2 GB", "1 TB")]
    assert delays == [(3 * 10 + 60) / 4, 10, 10]


@pytest.mark.parametrize("target", ["t1", "t1.se", "t1-backbone"])
def test_a_place_that_is_down_is_passed_over_after_the_timeout(target):
    results = audited(tiers({}, count=1, created=10), failures=[{"target": target, "at": 1}])
    assert (copies(results), results.rules[0].met) == ([("raw1", "t2")], 10 + 5 + 10)


def test_a_lost_copy_is_made_again_once_the_loss_is_known():
    scenario = tiers({"at": "t1"}, count=1) | {
        "failures": [{"target": "t1.se", "at": 50, "for": 30, "replicas": "lost"}]
    }
    scenario["workload"]["jobs"] = {"last": {"submit": 80, "runtime": 1}}
    assert list(audited(scenario).transfers.zipped("start", "finish", "status")) == [(0, 10, "done"), (80, 90, "done")]


def test_a_rule_for_a_place_that_never_returns_does_not_keep_the_run_open():
    results = audited(tiers({"at": "t1"}, count=1), failures=[{"target": "t1", "at": 0}], give_up=300)
    assert (results.rules[0].met, results.rules[0].reason) == (None, "t1.se cannot be reached")


def test_a_protected_copy_is_a_master_to_jobs():
    scenario = tiers({"at": "t1"}, count=1)
    scenario["sites"] |= {"t1": site(ce=ce(), se=se()), "t2": site(ce=ce())}
    scenario["sites"]["t0"]["actors"]["se"]["read_bandwidth"] = "50 MB/s"
    job = {"submit": 50, "runtime": 1, "inputs": "raw1"}
    scenario["workload"]["jobs"] = {"here": job | {"site": "t1"}, "there": job | {"site": "t2"}}
    results = audited(scenario)
    assert (results.inputs.column("found"), results.transfers[-1].source) == (["master", "miss"], "t1")


def test_copies_use_what_reservations_leave():
    scenario = tiers({"at": "t1"}, count=1, created=1) | {"model": "dgridsim-2"}
    scenario["sites"]["t2"] = site(ce=ce())
    scenario["files"]["input"] = {"size": "1 GB", "at": "t0"}
    scenario["workload"]["jobs"] = {"j": {"runtime": 1, "inputs": "input", "site": "t2"}}
    results = audited(scenario)
    assert (results.jobs[0].start, results.rules[0].met) == pytest.approx((10, 20))


def test_more_copies_than_places_are_refused():
    assert "only 3 places" in refusal(tiers({"copies": 4}))
