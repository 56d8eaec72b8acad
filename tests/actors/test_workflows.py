"""Planning and running workflows. 100 MB takes a second between any two sites."""

import pytest
from grids import ce, refusal, run, se, site, star
from hypothesis import given
from hypothesis import strategies as st

from actors import Planner, register
from gridstage import testing

PLANNERS = ["heft", "cpop", "min-min", "max-min", "link-aware"]
BOOKING = [f"dgridsim-{number}" for number in (1, 2, 3, 4)]


def graph(tasks, edges="", size="100 MB", **more):
    """Edges are pairs of letters."""
    tasks = {name: keys if isinstance(keys, dict) else {"runtime": keys} for name, keys in tasks.items()}
    return {"tasks": tasks, "edges": [{"from": one, "to": other, "size": size} for one, other in edges.split()], **more}


def audited(workflow, elements=None, jobs=None, **more):
    sites = {
        "home": site(se=se()),
        **{name: site(ce=own) for name, own in (elements or {"p": ce(), "q": ce()}).items()},
    }
    results = run(star(sites, {}) | {"workload": {"workflows": {"w": workflow}, "jobs": jobs or {}}, **more})
    assert results.audit().violations == ()
    return results


def places(results):
    return {job.job.rpartition("/")[2]: (job.site, job.start) for job in results.jobs}


def test_a_suspended_task_holds_no_core():
    workflow = graph({"a": 10, "b": 5}, "ab", placement={"a": "p", "b": "q"})
    results = audited(workflow, jobs={"j": {"runtime": 12, "submit": 1, "site": "q"}})
    assert places(results) == {"a": ("p", 0), "j": ("q", 1), "b": ("q", 13)}
    row = results.workflows[0]
    assert (row.planned_makespan, row.makespan, row.bytes_moved, row.critical_path) == (16, 18, 1e8, "a > b")
    assert results.summary["idle_core_seconds"] == 0


@pytest.mark.parametrize("model", ["edgsim", "gridsim", *BOOKING])
@pytest.mark.parametrize(("handoff", "legs"), [("direct", 1), ("via-broker", 2)])
def test_data_goes_direct_or_through_the_services_site_and_results_return(model, handoff, legs):
    tasks = {"a": {"runtime": 10, "site": "p"}, "b": {"runtime": 5, "site": "q", "output": "300 MB"}}
    (row,) = audited(graph(tasks, "ab", submit=7), model=model, policies={"handoff": handoff}).workflows
    assert (row.turnaround, row.returned) == pytest.approx((15 + legs, 7 + 15 + legs + 3))
    assert row.bytes_moved == (legs + 3) * 1e8


@pytest.mark.parametrize("model", ["gridsim", *BOOKING])
def test_a_task_reads_inputs_from_the_catalog(model):
    workflow = graph({"a": {"runtime": 5, "inputs": "F"}})
    (row,) = audited(workflow, model=model, files={"F": {"size": "1 GB", "at": "home"}}).workflows
    assert (row.planned_makespan, row.makespan) == pytest.approx((15, 15))


def test_planners_see_each_core_and_its_speed():
    element = ce(groups=[{}, {"speed": "4000 MIPS"}])
    tasks = {"a": {"length": "4000 MI", "count": 5}}
    assert audited(graph(tasks), {"p": element}).summary["makespan"] == 4


def test_a_wide_task_waits_for_all_its_cores_even_across_unlike_workers():
    element = ce(groups=[{}, {"speed": "4000 MIPS"}])
    tasks = {"a": {"length": "8000 MI"}, "b": {"length": "3000 MI", "cores": 2}}
    (row,) = audited(graph(tasks, "ab"), {"p": element}).workflows
    assert (row.planned_makespan, row.makespan) == (2 + 3, 2 + 3)


def test_heft_inserts_into_a_gap_and_given_keeps_the_listed_order():
    workflow = graph({"a": 10, "b": 10, "c": 5}, "ab", placement={"a": "p", "b": "q", "c": "q"})
    assert places(audited(workflow))["c"] == ("q", 0)
    results = audited(workflow, policies={"planner": "given"})
    assert (places(results)["c"], results.workflows[0].critical_path) == (("q", 21), "a > b > c")


@pytest.mark.parametrize(("planner", "makespan"), [("min-min", 1 + 4), ("max-min", 4)])
def test_max_min_places_the_long_task_first(planner, makespan):
    assert audited(graph({"a": 1, "b": 1, "c": 4}), policies={"planner": planner}).summary["makespan"] == makespan


def test_link_aware_sees_that_edges_share_a_link():
    """HEFT sends three edges of 8 s over p's link at once, which takes 24 s. It is better to send only two."""
    workflow = graph({"a": 1, "b": {"runtime": 10, "count": 4}}, "ab", size="800 MB")
    elements = dict.fromkeys("pqrs", ce())
    (heft,), (ours,) = (
        audited(workflow, elements, policies={"planner": each}).workflows for each in ("heft", "link-aware")
    )
    assert (heft.planned_makespan, heft.makespan) == (1 + 8 + 10, 1 + 24 + 10)
    assert ours.planned_makespan == ours.makespan == 1 + 16 + 10


def test_dynamic_leaves_each_ready_task_to_the_broker():
    results = audited(graph({"a": 10, "b": 5}, "ab"), policies={"planner": "dynamic", "broker": "round-robin"})
    assert (places(results), results.workflows[0].planned_makespan) == ({"a": ("p", 0), "b": ("q", 11)}, None)


def test_a_later_workflow_is_planned_around_an_earlier_one():
    results = audited(graph({"a": 10}, count=3, interval=1))
    assert [(row.planned_makespan, row.makespan) for row in results.workflows] == [(10, 10), (10, 10), (18, 18)]


@given(st.sampled_from(PLANNERS), st.sampled_from(["layered", "fork-join"]), st.integers(0, 999), st.integers(1, 3))
def test_without_contention_a_workflow_runs_as_planned(planner, shape, seed, widest):
    def uniform(low, high):
        return {"distribution": "uniform", "min": low, "max": high}

    element = ce(groups=[{"count": 2, "cores": uniform(1, 3), "speed": uniform("500 MIPS", "3000 MIPS")}, {"cores": 3}])
    task = {"length": uniform(0, "20000 MI"), "cores": uniform(1, widest)}
    scenario = {
        "sites": {"s": {"count": 3, **site(ce=element)}},
        "network": {"star": {"bandwidth": uniform("1 MB/s", "9 MB/s"), "latency": uniform(0, 1), "sharing": "none"}},
        "workload": {
            "workflows": {"w": {"generate": {"shape": shape, "layers": 3, "width": 6, "ccr": 1, "task": task}}}
        },
        "policies": {"planner": planner},
    }
    results = run(scenario, seed=seed)
    assert {job.job: job.finish for job in results.jobs} == pytest.approx(
        {row.job: row.finish for row in results.plans}
    )


def test_a_task_that_fits_nowhere_rejects_the_whole_workflow():
    results = audited(graph({"a": 1, "b": {"runtime": 1, "cores": 2}}))
    assert (results.summary["jobs_rejected"], "w/b" in results.workflows[0].reason) == (2, True)


@pytest.mark.parametrize("planner", ["heft", "dynamic"])
def test_a_lost_task_runs_again_with_the_ancestors_whose_data_is_gone(planner):
    """All is planned for p, which dies in c. That is noticed at 35 s, and q takes twice as long."""
    tasks = {name: {"length": "20000 MI"} for name in "abc"}
    elements = {"p": ce(speed="2000 MIPS"), "q": ce()}
    results = audited(
        graph(tasks, "ab bc"), elements, failures=[{"target": "p.ce", "at": 25}], policies={"planner": planner}
    )
    assert places(results) == {"a": ("q", 35), "b": ("q", 55), "c": ("q", 75)}
    assert (results.jobs.column("attempts"), results.summary["wasted_core_seconds"]) == ([2, 2, 2], 25)
    assert results.workflows[0].turnaround == 95


@pytest.mark.parametrize("model", ["edgsim", "gridsim", *BOOKING])
def test_an_ancestor_whose_data_survives_is_not_run_again(model):
    tasks = {"a": {"runtime": {"p": 10}}, "b": {"runtime": {"q": 20, "r": 30}}}
    results = audited(
        graph(tasks, "ab"), dict.fromkeys("pqr", ce()), failures=[{"target": "q.ce", "at": 25}], model=model
    )
    assert (places(results), results.jobs.column("attempts")) == (
        {"a": ("p", 0), "b": ("r", pytest.approx(36))},
        [1, 2],
    )


def test_data_lost_in_a_restart_between_two_polls_is_made_again():
    workflow = graph({"a": 1, "b": 1}, "ab", size="1 GB", placement={"a": "p", "b": "q"})
    assert places(audited(workflow, failures=[{"target": "p.ce", "at": 5, "for": 1}])) == {
        "a": ("p", 30),
        "b": ("q", 41),
    }


def test_a_late_result_ends_the_back_off_of_its_task():
    """p is cut off, so a is given up for lost at 35 s. Its result comes all the same, and b need wait no longer."""
    sites = {"hq": site(), "p": site(ce=ce())}
    scenario = star(sites, {}, services="hq", policies={"planner": "dynamic"}, recovery={"backoff": 500})
    scenario["workload"] = {"workflows": {"w": graph({"a": 50, "b": 10}, "ab", size=0)}}
    results = run(scenario | {"failures": [{"target": "p-backbone", "at": 5, "for": 40}]})
    assert (len(results.tables["losses"]) > 0, results.jobs.column("status")) == (True, ["done", "done"])
    assert results.workflows[0].turnaround == 50 + 10


def test_a_workflow_that_nothing_can_serve_fails_and_keeps_what_is_done():
    workflow = graph({"a": 1, "b": 100}, "ab", placement={"a": "p", "b": "q"})
    results = audited(workflow, failures=[{"target": "q.ce", "at": 5}], give_up=500)
    assert (results.jobs.column("status"), results.workflows[0].status) == (["done", "failed"], "failed")


@pytest.mark.parametrize("model", BOOKING)
def test_with_reservations_a_workflow_is_admitted_or_rejected_whole(model):
    """The first takes 21 s, and a second behind it would end at 31 s."""
    workflow = graph({"a": 10, "b": 10}, "ab", placement={"a": "p", "b": "q"}, count=2, deadline=30)
    results = audited(workflow, model=model)
    assert [(row.status, row.makespan) for row in results.workflows] == [
        ("done", pytest.approx(21)),
        ("rejected", None),
    ]
    kept = {row.booking for row in results.reservations} - {row.booking for row in results.cancellations}
    assert {(row.job, row.aspect) for row in results.reservations if row.booking in kept} == {
        ("w1/a", "cores"),
        ("w1/b", "cores"),
        ("w1/b", "forward"),
        ("w1/b", "back"),
    }


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"policies.planner": "given"}, "paper/n1"), ({"policies.planner": "dynamic", "model": "dgridsim-2"}, "whole")],
)
def test_a_planner_that_cannot_work_is_refused(changes, words):
    assert words in refusal("example:heft-paper", overrides=changes)


def test_a_planner_can_be_plugged_in_and_must_place_every_task():
    @register
    class Lazy(Planner):
        name = "lazy"

        def plan(self, board):
            board.take(board.best(0))
            return board

    assert audited(graph({"a": 3}), policies={"planner": "lazy"}).summary["makespan"] == 3
    with pytest.raises(Exception, match="every task"):
        audited(graph({"a": 3, "b": 3}), policies={"planner": "lazy"})


@given(st.integers(0, 999))
def test_link_aware_foresees_contention_and_so_never_loses_to_heft(seed):
    task = {"length": {"distribution": "exponential", "mean": "9000 MI"}}
    workflow = {"generate": {"shape": "layered", "layers": 3, "width": 7, "ccr": 1, "task": task}}
    (heft,), (ours,) = (
        audited(workflow, dict.fromkeys("pqr", ce(cores=2)), seed=seed, policies={"planner": each}).workflows
        for each in ("heft", "link-aware")
    )
    assert ours.planned_makespan == pytest.approx(ours.makespan)
    assert ours.makespan <= heft.makespan + 1e-6


def test_a_booked_task_moves_to_where_there_is_memory():
    workflow = graph({"a": {"runtime": 10, "memory": "3 GB", "count": 2}}, deadline=15)
    assert (
        audited(workflow, dict.fromkeys("pq", ce(cores=2, memory="4 GB")), model="dgridsim-2").summary["makespan"] == 10
    )


@pytest.mark.parametrize(("size", "deadline", "lacking"), [("100 GB", 25, "no path"), ("1 MB", 15, "no core")])
def test_a_rejection_says_what_was_lacking(size, deadline, lacking):
    workflow = graph({"a": 10, "b": 10}, "ab", size, placement={"a": "p", "b": "q"}, deadline=deadline)
    assert audited(workflow, model="dgridsim-2").workflows[0].reason.startswith(lacking)


def test_tables_that_came_too_late_are_sent_again():
    failures = [
        {"target": "p.ce", "workers": 1, "at": 96, "for": 40},
        {"target": "home-backbone", "at": 100, "for": 50},
    ]
    workflow = graph({"a": {"runtime": 100, "cores": 3}}, submit=50)
    results = audited(workflow, {"p": ce(workers=3)}, failures=failures, model="dgridsim-2", give_up=1000)
    assert results.summary["jobs_done"] == 1


def test_a_restart_before_a_task_was_sent_there_recalls_nothing():
    tasks = {
        "near": {"runtime": 100, "site": "a"},
        "far": {"runtime": 30, "site": "b"},
        "last": {"runtime": 1, "site": "a"},
    }
    edges = [{"from": parent, "to": "last", "size": "1 GB"} for parent in ("near", "far")]
    scenario = star(
        {"home": site(), "a": site(ce=ce()), "b": site(ce=ce())},
        {},
        failures=[{"target": "a.ce", "at": 10, "for": 100}],
    )
    results = run(scenario | {"workload": {"workflows": {"w": {"tasks": tasks, "edges": edges}}}})
    assert results.summary["bytes_moved"] == 10**9
    assert "missing" not in results.detections.column("event")


@pytest.mark.parametrize("planner", ["heft", "min-min", "link-aware"])
def test_a_planner_avoids_the_cores_that_plain_jobs_hold(planner):
    scenario = star(
        {"fast": site(ce=ce(speed="2000 MIPS")), "slow": site(ce=ce())}, {"long": {"runtime": 500, "site": "fast"}}
    )
    scenario["workload"]["workflows"] = {"w": {"submit": 1, "tasks": {"t": {"length": "10000 MI"}}}}
    assert run(scenario | {"policies": {"planner": planner}}).jobs[1].finish == 11


def test_a_file_that_two_children_at_one_site_read_is_sent_once(write):
    uses = '<uses file="f" link="{}" size="1000000000"/>'
    jobs = "".join(
        f'<job id="{name}" runtime="1">{uses.format("output" if name == "A" else "input")}</job>' for name in "ABC"
    )
    workflow = {"file": str(write("w.dax", f"<adag>{jobs}</adag>")), "placement": {"A": "a", "B": "b", "C": "b"}}
    scenario = star({name: site(ce=ce(cores=2)) for name in "ab"}, {}) | {"workload": {"workflows": {"w": workflow}}}
    assert (run(scenario).summary["bytes_moved"], run(scenario).summary["makespan"]) == (1e9, 12)


def test_a_wide_task_that_takes_no_time_is_not_planned_at_the_instant_when_another_takes_its_core():
    tasks = {"a": {"runtime": 5}, "b": {"runtime": 10}, "c": {"runtime": 7}, "instant": {"runtime": 0, "cores": 2}}
    board = testing.board({"tasks": tasks, "edges": [{"from": "b", "to": "c"}]}, {"s": {"cores": 2}})
    for task in range(4):
        board.take(board.best(task))
    # The first core is free from 5 s only until c takes it at 10 s, which is just when b leaves the second.
    assert [fit.start for fit in board.taken.values()] == [0, 0, 10, 17]


@pytest.mark.parametrize("watching", [{}, {"detection": {"method": "poll"}}])
def test_a_task_that_still_runs_when_its_workflow_fails_counts_as_dispatched(watching):
    tasks = {"a": {"runtime": 50, "walltime": 10}, "b": 100, "c": 1}
    results = audited(graph(tasks, "bc"), policies={"planner": "dynamic"}, **watching)
    assert list(results.jobs.zipped("status", "attempts")) == [("failed", 1), ("failed", 1), ("failed", 0)]
