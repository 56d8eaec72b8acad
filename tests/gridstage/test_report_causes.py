"""What a report gives as the causes of delays and losses, against arithmetic."""

import pytest
from grids import ce, link, one_site, run, se, site, star, store_and_farm
from report_page import Page, page_of

import gridstage
from gridstage.explaining import explain
from gridstage.pages import run_page, study_page
from topologies import ScenarioError


def linked(jobs, **more):
    return store_and_farm(jobs, **more) | {"network": {"links": [link("store", "farm")]}}


def test_a_queue_is_the_bottleneck_and_the_slowest_job_is_named():
    scenario = one_site({"j": {"count": 3, "runtime": 10}})  # Responses of 10, 20 and 30 s hold 30 s of queueing.
    page = page_of(scenario)
    assert page.lead == (
        "The bottleneck: 2 jobs waited 15 s on average for cores in the queue of a.ce, "
        "which is 50.0% of all response time."
    )
    assert page.table("Slowest jobs")[0] == ["j3", "a", "30 s", "20 s", "10 s", "cores in the queue of a.ce (20 s)"]
    spread = page.traces("Response times")
    assert (sum(spread["jobs"]["y"]), spread["50% ≤ 20 s"]["x"]) == (3, [20, 20])
    assert page.traces("Response times", "The slow tail")["jobs"]["x"] == [30, 20, 10]
    assert str(explain(run(scenario), "slowest")).startswith("j3 finished")


def test_slowest_is_a_jobs_own_name_first_and_needs_a_job_that_is_done():
    assert str(explain(run(one_site({"slowest": {"runtime": 1}, "j": {"runtime": 9}})), "slowest")).startswith(
        "slowest"
    )
    with pytest.raises(ScenarioError, match="no job is done"):
        explain(run(one_site({"j": {"runtime": 1, "cores": 2}})), "slowest")


def test_a_grid_with_room_has_no_bottleneck():
    assert page_of(one_site({"j": {"runtime": 10}})).lead.startswith("Nothing held up the jobs")


def test_sharing_cores_is_a_wait_too():
    page = page_of(one_site({"j": {"count": 2, "runtime": 10}}, sharing="time"))
    assert page.table("What held jobs up") == [["a share of the cores of a.ce", "computing", "2", "10 s", "50.0%"]]


def fan_in(trunk, **store):
    """Two farms each read a file of 1 GB over a trunk and then over a link of their own of 100 MB/s."""
    farms = {name: site(ce=ce(), se=se()) for name in "xy"}
    return {
        "sites": {"store": site(se={**se(), **store}), **farms},
        "network": {"routers": ["r"], "links": [link("r", "store", trunk), link("r", "x"), link("r", "y")]},
        "files": {name.upper(): {"size": "1 GB", "at": "store"} for name in farms},
        "workload": {"jobs": {name: {"runtime": 1, "site": name, "inputs": [name.upper()]} for name in farms}},
    }


@pytest.mark.parametrize(
    ("scenario", "causes"),
    [
        (fan_in("125 MB/s"), {"data over the link store → r": "16 s"}),  # wider, but shared
        (fan_in("1 GB/s"), {"data over the link r → x": "10 s", "data over the link r → y": "10 s"}),
        (fan_in("1 GB/s", bandwidth="50 MB/s"), {"data from the store store.se": "40 s"}),
    ],
)
def test_staging_is_put_down_to_the_fullest_link_and_not_the_narrowest(scenario, causes):
    rows = page_of(scenario).table("What held jobs up")
    assert {row[0]: row[3] for row in rows} == causes


def test_a_sites_overhead_is_not_taken_for_a_wait_for_data():
    page = page_of(
        linked({"j": {"runtime": 5, "inputs": ["A"]}}),
        sites__farm__actors__ce__overhead={"start": 20},
        policies__cache=False,
    )
    assert page.bars("Timeline", "j") == [(0, 20, "site overhead"), (20, 30, "staging"), (30, 35, "computing")]
    assert [row[0] for row in page.table("What held jobs up")] == [
        "the overhead of farm.ce",
        "data over the link store → farm",
    ]


def test_a_job_waits_for_a_pilot_which_pays_the_overhead():
    page = page_of(one_site({"j": {"runtime": 5}}, overhead={"start": 20}) | {"model": "pilot"})
    assert [row[0] for row in page.table("What held jobs up")] == ["a pilot"]


def test_a_job_that_joins_anothers_transfer_waits_for_the_same_link():
    jobs = {name: {"submit": at, "runtime": 1, "inputs": ["A"]} for name, at in (("j", 0), ("k", 4))}
    [row] = page_of(linked(jobs, workers=2)).table("What held jobs up")
    assert row[:4] == ["data over the link store → farm", "staging", "2", "8 s"]


def test_a_queue_behind_idle_cores_names_the_link_too():
    jobs = {"j": {"count": 5, "runtime": 10, "inputs": ["A"]}}  # Each holds its core for 10 s before it computes.
    lead = page_of(linked(jobs, policies={"cache": False})).lead
    assert lead.endswith("held those cores, they only waited, mostly for data over the link store → farm.")
    assert "For 50.0% of the time" in lead


def test_a_full_link_reads_full_with_its_background_load():
    scenario = linked({"j": {"runtime": 20, "inputs": ["A"]}})  # 1 GB at half of 100 MB/s takes 20 s.
    page = page_of(scenario, network__background={"load": "50%"})
    assert page.table("Busiest links") == [["store → farm", "1 GB", "25.0%", "50.0%", "75.0%"]]
    for name, values in (("transfers", [50, 0]), ("background load", [50, 50])):
        assert list(map(page.series("Links over time", name), (10, 30))) == values
    assert "50 to 90%" in page.traces("Network")


def test_a_link_stays_full_as_its_background_load_varies():
    background = {"load": {"distribution": "uniform", "min": "10%", "max": "60%"}, "period": "2 s"}
    page = page_of(linked({"j": {"runtime": 1e-3, "inputs": ["A"]}}), network__background=background)
    traces = page.traces("Links over time")
    assert len(set(traces["background load"]["y"])) > 4
    assert float(page.table("Busiest links")[0][-1].rstrip("%")) == pytest.approx(100, abs=0.1)


def test_each_failure_has_the_attempts_and_the_work_that_it_cost():
    failures = [
        {"target": "a.ce", "workers": [worker], "at": at, "for": 5} for worker, at in ((0, 10), (1, 30), (2, 90))
    ]
    scenario = one_site({"j": {"count": 3, "runtime": 50}}, workers=3)
    assert page_of({**scenario, "failures": failures}, workload__jobs__last={"submit": 99, "runtime": 1}).table(
        "Each failure"
    ) == [
        ["1 worker of a.ce", "10 s", "5 s", "by the element itself", "1", "10 core-seconds"],
        ["1 worker of a.ce", "30 s", "5 s", "by the element itself", "1", "30 core-seconds"],
        ["1 worker of a.ce", "90 s", "5 s", "by the element itself", "0", "-"],
        ["all", "", "", "", "2", "40 core-seconds"],
    ]


def test_an_attempt_behind_a_dead_link_is_put_down_to_that_link():
    scenario = star({"home": {}, "a": site(ce=ce())}, {"j": {"runtime": 500}})
    [row] = page_of({**scenario, "failures": [{"target": "a-backbone", "at": 10, "for": 100}]}).table("Each failure")
    assert (row[0], row[3], row[4]) == ("a-backbone", "35 s, after 25 s", "1")


def test_reasons_that_differ_in_names_are_one_cause_with_its_sites():
    scenario = fan_in("1 GB/s") | {"model": "dgridsim-3"}
    jobs = scenario["workload"]["jobs"]
    jobs["x"] |= {"deadline": 5, "count": 2}
    jobs["y"] |= {"deadline": 5}
    page = page_of(scenario)
    [[count, status, reason, sites, _]] = page.table("Reasons")
    assert (count, status, sites) == ("3", "rejected", "x (2), y (1)")
    assert "a file" in reason
    assert [trace["x"] for trace in page.figure("Causes by site")["data"]] == [[2, 1]]
    assert page.lead.startswith("3 of 3 jobs were rejected, all with the reason")


@pytest.mark.parametrize(
    ("model", "phase", "longest"), [("edgsim", "awaiting its turn", "0"), ("dgridsim-3", "queueing", "1")]
)
def test_the_table_of_sites_and_the_figures_agree_on_which_tasks_queued(model, phase, longest):
    tasks = {name: {"runtime": time, "site": "a"} for name, time in (("first", 10), ("long", 20), ("short", 10))}
    workflow = {"tasks": tasks, "edges": [{"from": "first", "to": ["long", "short"]}]}
    page = page_of({**one_site({}), "model": model, "workload": {"workflows": {"w": workflow}}})
    assert page.bars("Timeline", "w/short") == [(0, 10, "waiting for parents"), (10, 30, phase), (30, 40, "computing")]
    assert page.table("Sites")[0][4:6] == ["0.50" if phase == "queueing" else "0.00", longest]


def test_a_study_draws_its_metric_against_a_number_with_a_line_for_each_policy():
    scenario = one_site({"j": {"count": 2, "runtime": 1}})
    vary = {"workload.jobs.j.runtime": ["2 min", "10 s"], "sites.a.actors.ce.sharing": ["space", "time"]}
    page = Page(study_page(gridstage.study(scenario, vary=vary, replications=2, workers=1)))
    traces = page.traces("Against workload.jobs.j.runtime")
    assert [(traces[name]["x"], traces[name]["y"]) for name in ("space", "time")] == [
        ([10, 120], [15, 180]),
        ([10, 120], [20, 240]),
    ]
    assert sorted(traces["time, each seed"]["y"]) == [20, 20, 240, 240]
    assert page.figure("Against workload.jobs.j.runtime")["layout"]["xaxis"]["ticktext"] == ["10 s", "2 min"]


def test_the_network_is_drawn_where_the_scenario_says():
    page = page_of(linked({}), positions={"store": [0, 0], "farm": [300, 100]})
    sites = page.traces("Network")["site, sized by cores"]
    assert (sites["x"], sites["y"]) == ([300], [-100])


def test_jobs_killed_at_their_wall_time_are_in_the_opening_and_count_at_their_site():
    jobs = {
        "short": {"runtime": 10},
        "long": {"count": 2, "runtime": 1000, "walltime": 490},
        "wide": {"count": 3, "runtime": 1, "cores": 9},
    }
    page = page_of({"sites": {"a": site(ce=ce())}, "workload": {"jobs": jobs}})
    assert "3 of 6 jobs were rejected" in page.lead
    assert "2 of 6 jobs failed" in page.lead
    assert page.table("Reasons")[-1][3] == "a (2)"
    # They queue for 10 s and 500 s, and the second is killed at 990 s.
    assert list(page.table("Sites")[-1][4:6]) == [f"{510 / 990:.2f}", "2"]


def test_the_opening_says_when_outputs_are_slow_to_return():
    scenario = {
        "sites": {"home": site(), "a": site(ce=ce())},
        "network": {"links": [link("home", "a")]},
        "workload": {"jobs": {"j": {"runtime": 10, "output": "5 GB"}}},
    }
    assert page_of(scenario).lead.endswith("jobs took another 50 s on average to return to their users.")


def test_an_outage_before_placement_is_not_blamed_on_the_broker():
    scenario = linked({"j": {"submit": 100, "runtime": 10}}) | {
        "failures": [{"target": "store-farm", "at": 20, "for": 300}]
    }
    waited = "the end of an outage of store-farm"  # It stands in the way from 100 s until 20 + 300 s.
    assert f"1 job waited 220.0 s for {waited}" in page_of(scenario).lead
    assert f"{waited} (220 s)" in str(explain(run(scenario), "j"))


def test_series_begin_at_the_first_submission():
    page = page_of(one_site({"j": {"submit": 10_000, "runtime": 60}}))
    busy = page.traces("Jobs in each phase")["computing"]
    assert (busy["x0"], busy["dx"], set(busy["y"])) == (10_000, 60 / 120, {1})


def test_work_wasted_by_a_wall_time_is_shown_though_nothing_failed():
    page = page_of(one_site({"k": {"runtime": 1000, "walltime": 500}}))
    assert page.table("Each failure") == [["no failure that the records show", "", "", "", "0", "500 core-seconds"]]


def test_the_wait_to_start_is_told_from_later_waits():
    results = run(one_site({"j": {"count": 2, "runtime": 10}}, sharing="time"))
    assert results.summary["mean_wait"] == 0  # Both start at once, and then lose 10 s each.
    html = run_page(results)
    assert "Mean wait to start" in html
    assert "before and after their start" in html
