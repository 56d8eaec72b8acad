from dataclasses import replace

import pytest
from grids import ce, one_site, run, site, star, store_and_farm
from meddlers import commander

import topologies
from gridstage import Table
from tokens import Job, MoveJob, Resize, SubmitJob

BOSS = {"sites.a.actors.boss.type": "Commander"}


class FirstListed(topologies.load(one_site({})).grid.rules.broker.policy):
    def choose(self, job, offers):
        return offers[0]


def two_sites(jobs, **rest):
    scenario = star({"a": site(ce=ce()), "b": site(ce=ce())}, jobs, policies={"broker": FirstListed}, **rest)
    scenario["network"]["star"]["latency"] = 0.5
    return scenario


def commanded(scenario, *script, **overrides):
    receipts = commander(*script)
    results = run(scenario, overrides=BOSS | overrides)
    assert results.audit().violations == ()
    return results, receipts


@pytest.mark.parametrize(
    "watching", [{}, {"detection": {"period": 2}}, {"detection": {"method": "heartbeat", "period": 2}}]
)
def test_a_moved_job_travels_and_stays_one_attempt(watching):
    results, receipts = commanded(
        two_sites({"j": {"count": 2, "runtime": 100}}, **watching), (10, "a.ce", MoveJob("j2", "b.ce"))
    )
    assert list(results.jobs.zipped("site", "start", "attempts")) == [("a", 0, 1), ("b", 11, 1)]
    assert all(receipts)
    assert results.orders == [(10, "MoveJob", "a.boss", "a.ce", "j2", "b.ce", "done", "")]
    assert results.abandoned_waits == [("j2", "a.ce", 0, 10)]
    assert not results.losses


def test_a_moved_job_gets_its_inputs_at_the_new_site():
    scenario = store_and_farm({"j": {"count": 2, "runtime": 100, "inputs": "A"}}, policies={"broker": FirstListed})
    scenario["sites"]["a"] = site(ce=ce())
    results, _ = commanded(scenario, (20, "farm.ce", MoveJob("j2", "a.ce")))
    assert list(results.jobs.zipped("site", "start")) == [("farm", 10), ("a", 30)]


def test_a_job_that_is_moved_to_a_dead_element_is_tried_again():
    scenario = two_sites({"j": {"count": 2, "runtime": 100}}, failures=[{"target": "b.ce", "at": 5}])
    results, _ = commanded(scenario, (10, "a.ce", MoveJob("j2", "b.ce")))
    assert (results.jobs[1].start, results.losses.column("element")) == (100, ["b.ce"])


@pytest.mark.parametrize(
    ("order", "reason"),
    [
        (MoveJob("j1", "b.ce"), "not waiting"),
        (MoveJob("nobody", "b.ce"), "not waiting"),
        (MoveJob("pinned", "b.ce"), "b.ce cannot run it"),
        (MoveJob("j2", "b"), "no other compute element"),
        (Resize(2), "from 0 to 1 workers"),
        (Resize(0.5), "from 0 to 1 workers"),
    ],
)
def test_an_order_that_cannot_be_followed_is_refused_and_changes_nothing(order, reason):
    scenario = two_sites({"j": {"count": 2, "runtime": 100}, "pinned": {"runtime": 1, "site": "a"}})
    results, (receipt,) = commanded(scenario, (10, "a.ce", order))
    assert not receipt
    assert reason in receipt.refusal
    assert (results.orders[0].status, results.jobs) == ("refused", run(scenario).jobs)


@pytest.mark.parametrize("order", [MoveJob("j2", "b.ce"), Resize(0)])
def test_reservations_refuse_with_the_reason(order):
    scenario = one_site({"j": {"count": 2, "runtime": 100}}) | {"model": "dgridsim-2"}
    assert "reserved" in commanded(scenario, (10, "a.ce", order))[1][0].refusal


def test_an_order_to_a_dead_element_gets_a_false_receipt():
    scenario = two_sites({"j": {"runtime": 100}}, failures=[{"target": "b.ce", "at": 5}])
    assert commanded(scenario, (10, "b.ce", Resize(0)))[1][0].refusal == "b.ce does not answer"


def test_idle_workers_go_first_and_busy_ones_drain():
    jobs = {"long": {"runtime": 100}, "short": {"runtime": 30}, "later": {"submit": 20, "runtime": 10, "count": 2}}
    results, _ = commanded(one_site(jobs, workers=3), (10, "a.ce", Resize(1)), (105, "a.ce", Resize(2)))
    assert list(results.resizes.zipped("time", "worker", "event")) == [
        (10, 2, "off"),
        (10, 1, "draining"),
        (30, 1, "off"),
        (105, 1, "on"),
    ]
    assert results.jobs.column("start") == [0, 0, 100, 105]
    assert (results.summary["availability"], results.summary["attempts_lost"]) == (1, 0)


def test_the_broker_avoids_an_element_without_workers_in_service():
    scenario = star({"a": site(ce=ce(workers=8)), "b": site(ce=ce())}, {"j": {"submit": 5, "count": 3, "runtime": 9}})
    assert commanded(scenario, (0, "a.ce", Resize(0)))[0].jobs.column("site") == ["b"] * 3


@pytest.mark.parametrize("queue", ["fcfs", "easy"])
def test_a_job_waits_for_workers_and_at_last_gives_up(queue):
    scenario = one_site(
        {"wide": {"submit": 1, "runtime": 5, "cores": 2}, "thin": {"submit": 2, "runtime": 5}}, workers=2, queue=queue
    )
    results, _ = commanded(scenario, (0, "a.ce", Resize(1)), (50, "a.ce", Resize(2)))
    assert results.jobs.column("start") == [50, 55 if queue == "fcfs" else 2]
    wide, thin = commanded(scenario, (0, "a.ce", Resize(1)), give_up=100)[0].jobs
    assert (wide.status, wide.returned, thin.status) == ("failed", 101, "done")
    assert "too few workers in service" in wide.reason


def test_a_size_outlasts_a_failure():
    scenario = one_site({"j": {"submit": 50, "count": 2, "runtime": 10}}, workers=2) | {
        "failures": [{"target": "a.ce", "at": 5, "for": 5}]
    }
    assert commanded(scenario, (0, "a.ce", Resize(1)))[0].jobs.column("start") == [50, 60]


@pytest.mark.parametrize("model", topologies.models())
def test_a_job_can_be_submitted_in_every_model_but_only_once(model):
    scenario = one_site({"j": {"runtime": 100}}, workers=2) | {"model": model}
    interface, extra = topologies.load(scenario).grid.user_interface(), SubmitJob(Job("x", runtime=5, tags={"k": 1}))
    results, receipts = commanded(scenario, (10, interface, extra), (20, interface, extra))
    assert [bool(each) for each in receipts] == [True, False]
    assert (results.jobs[1].submit, results.jobs[1].status, results.submitted["x"].tags) == (10, "done", {"k": 1})


@pytest.mark.parametrize(
    ("table", "row", "change"),
    [
        ("orders", 0, {"subject": "j1"}),
        ("orders", 0, {"time": 10.5}),
        ("orders", 1, {"target": "1"}),
        ("resizes", 1, {"time": 60.0}),
    ],
)
def test_the_audit_catches_orders_that_were_not_followed(table, row, change):
    script = (10, "a.ce", MoveJob("j2", "b.ce")), (20, "a.ce", Resize(0))
    results, _ = commanded(two_sites({"j": {"count": 2, "runtime": 100}}), *script)
    rows = Table(results.tables[table].row_type, results.tables[table])
    rows[row] = rows[row]._replace(**change)
    assert "orders" in {
        each.rule for each in replace(results, tables={**results.tables, table: rows}).audit().violations
    }
