"""The numbers in a report's figures, against arithmetic."""

import numpy as np
import pytest
from grids import ROOT, ce, link, one_site, se, site, star, store_and_farm
from hypothesis import given, settings
from pytest import approx  # noqa: PT013
from random_grids import scenarios
from report_page import Page, page_of

import gridstage
import topologies
from gridstage.explaining import explain
from gridstage.pages import network_figure, run_page, site_figure, study_page
from gridstage.pages.damage import damage_of
from gridstage.pages.findings import Findings
from gridstage.pages.graphs import uncrowded

CASES = ROOT / "tests" / "cases"


def test_a_job_queues_stages_and_computes():
    jobs = {"first": {"runtime": 20}, "second": {"runtime": 90, "inputs": ["A"]}}
    page = page_of(store_and_farm(jobs, policies={"cache": False}))  # so A takes its 10 s once the core is free
    assert page.sections == ["Delays", "Grid", "Jobs", "Data", "Links", "Sites"]
    assert page.bars("Timeline", "second") == [(0, 20, "queueing"), (20, 30, "staging"), (30, 120, "computing")]
    means = {name: trace["x"][0] for name, trace in page.traces("Where the time went").items()}
    assert means == {"queueing": 20 / 2, "staging": 10 / 2, "computing": 110 / 2}
    for title, name, values in (
        ("Queues", "waiting", [1, 0, 0]),
        ("Utilisation", "computing", [100, 0, 100]),
        ("Utilisation", "held by a job", [100, 100, 100]),
        ("Jobs in each phase", "staging", [0, 1, 0]),
        ("Jobs in each phase", "computing", [1, 0, 1]),
    ):
        assert list(map(page.series(title, name), (10, 25, 119))) == values


def test_a_part_of_the_run_shows_its_mean_and_a_site_its_own_share():
    sites = {"a": site(ce=ce()), "b": site(ce=ce(workers=3))}
    page = page_of(star(sites, {"j": {"runtime": 120, "site": "a"}, "k": {"runtime": 10.25, "site": "b", "cores": 2}}))
    assert list(map(page.series("Utilisation", "computing"), (9, 10, 11))) == [75, (1 + 2 * 0.25) / 4 * 100, 25]
    assert page.series("Utilisation", "computing", "b")(9) == approx(200 / 3, rel=1e-4)


def test_an_axis_says_the_unit_of_its_numbers():
    page = page_of(one_site({"j": {"submit": "1 h", "runtime": "5 h"}}))
    assert page.figure("Timeline")["layout"]["xaxis"]["title"]["text"] == "Time (h)"
    assert page.bars("Timeline", "j") == [(1, 6, "computing")]


def test_a_pause_for_a_later_input_counts_as_staging():
    page = page_of(CASES / "core" / "first-input.yaml")  # computes from 0 to 6 and from 10 to 16
    assert page.bars("Timeline", "j") == [(0, 4, "staging"), (4, 16, "computing")]
    assert "Pauses" in page.panel("Timeline").text_content()


def test_shared_cores_are_never_more_than_full():
    page = page_of(CASES / "failures" / "time-shared.yaml")
    assert page.bars("Timeline", "short") == [(35, 55, "computing")]
    assert set(page.traces("Utilisation")["computing"]["y"]) == {100}


def test_shared_cores_that_are_down_do_no_work():
    scenario = one_site({"j": {"count": 2, "runtime": 90}}, workers=2, sharing="time")
    page = page_of({**scenario, "failures": [{"target": "a.ce", "workers": 1, "at": 0, "for": 60}]})
    assert list(map(page.series("Utilisation", "computing"), (30, 90))) == [50, 100]


@pytest.mark.parametrize("model", [f"dgridsim-{number}" for number in range(1, 5)])
def test_reserved_transfers_are_staging_although_the_job_has_no_cores(model):
    jobs = {"first": {"runtime": 50}, "j": {"runtime": 100, "inputs": ["A"]}, "no": {"runtime": 9, "deadline": 8}}
    page = page_of(store_and_farm(jobs, model=model))
    assert page.bars("Timeline", "j") == [(0, 10, "staging"), (10, 50, "queueing"), (50, 150, "computing")]
    assert page.traces("Causes")["rejected"]["x"] == [1]
    assert page.figure("Causes")["layout"]["yaxis"]["ticktext"][0].startswith("no core")


def test_late_and_rejected_jobs_are_counted_by_reason():
    jobs = {"slow": {"count": 2, "runtime": 10, "deadline": 5}, "wide": {"runtime": 1, "cores": 2}}
    assert page_of(one_site(jobs)).table("Reasons") == [
        ["2", "late", "finished after its deadline", "a (2)", "slow1"],
        ["1", "rejected", "no compute element can give 2 cores", "no one site (1)", "wide"],
    ]


def test_cache_hits_over_time():
    jobs = {name: {"submit": at, "runtime": 10, "inputs": ["A"]} for name, at in (("j", 0), ("k", 0), ("l", 30))}
    shares = {name: trace["y"] for name, trace in page_of(store_and_farm(jobs, workers=2)).traces("Cache hits").items()}
    assert [(shares["hit"][time], shares["joined"][time], shares["miss"][time]) for time in (0, 30)] == [
        (0, 50, 50),
        (100, 0, 0),
    ]


def test_a_failure_its_detection_and_what_it_cost():
    page = page_of(CASES / "failures" / "silent-death.yaml")  # one of two cores dies at 10, is missed at 35; 75 in all
    assert page.bars("Timeline", "j") == [(0, 35, "earlier attempts"), (35, 75, "computing")]
    assert page.bars("Outages", "a.ce") == [(10, 75, "down")]
    assert page.traces("Outages")["noticed"]["x"] == [35]
    assert page.table("Each failure") == [["a.ce", "10 s", "60 min", "35 s, after 25 s", "1", "10 core-seconds"]]
    assert list(map(page.series("Availability of each VO", "default"), (5, 20))) == [100, 50]
    assert page.table("Virtual organisations")[0][1] == f"{(75 + 10) / 150:.1%}"
    assert list(map(page.series("Utilisation", "computing"), (5, 20, 50))) == [50, 0, 50]
    lost = page.traces("A user's jobs")["attempts lost"]
    assert (lost["x"], lost["y"]) == ([0, 0, 35, 75], [0, 0, 1, 1])


def test_many_detection_delays_are_charted():
    failures = [{"target": "a.ce", "at": 60 * number + 10, "for": 30} for number in range(10)]  # each missed at 35
    page = page_of({**one_site({"j": {"submit": 700, "runtime": 1}}), "failures": failures})
    (delays,) = page.figure("Spread of detection delays")["data"]
    assert (delays["y"][-1], sum(delays["y"]), delays["x"][-1]) == (10, 10, 25 - 25 / 40)


def fork(model="edgsim"):
    tasks = {
        "s": {"runtime": 5, "site": "a"},
        "near > by": {"runtime": 8, "site": "a"},
        "far": {"runtime": 4, "site": "b"},
    }
    edges = [{"from": "s", "to": "near > by"}, {"from": "s", "to": "far", "size": "1 GB"}]
    scenario = star({"a": site(ce=ce()), "b": site(ce=ce())}, {}, model=model)
    return {**scenario, "workload": {"workflows": {"w": {"tasks": tasks, "edges": edges}}}}


@pytest.mark.parametrize("model", ["edgsim", "dgridsim-3"])
def test_a_workflow_and_its_critical_path(model):
    page = page_of(fork(model))
    assert page.bars("Timeline", "w/far") == [(0, 5, "waiting for parents"), (5, 15, "staging"), (15, 19, "computing")]
    assert page.bars("Gantt chart", "a") == [(0, 5, "critical task"), (5, 13, "task")]
    assert page.bars("Gantt chart", "b") == [(15, 19, "critical task")]
    graph = page.traces("Graph")
    assert (graph["critical task"]["text"], graph["critical task"]["x"]) == (["s", "far"], [0, 1])
    assert graph["critical edge"]["x"] == [0, 1, None]


def test_a_critical_task_may_have_the_separator_in_its_name():
    scenario = fork()
    scenario["workload"]["workflows"]["w"]["tasks"]["near > by"]["runtime"] = 80
    assert page_of(scenario).traces("Graph")["critical task"]["text"] == ["s", "near &gt; by"]


def test_links_are_drawn_by_their_busier_direction():
    scenario = store_and_farm({"j": {"runtime": 30, "inputs": ["A"]}})  # 1 GB in 40 s
    scenario["sites"]["idle"] = site(se=se())
    scenario["network"] = {
        "routers": ["r"],
        "links": [link("store", "r"), link("farm", "r", "1 GB/s"), link("idle", "r")],
    }
    traces = page_of(scenario).traces("Network")
    assert [name for name, trace in traces.items() if trace["mode"] == "lines"] == ["unused", "under 10%", "10 to 50%"]
    assert traces["router"]["text"] == ["<i>r</i>"]
    assert {"store → r: 1 GB, 25.0%", "r → farm: 1 GB, 2.5%"} < set("<br>".join(traces[""]["hovertext"]).split("<br>"))


def test_two_hundred_sites_have_a_place_each_and_their_names():
    random = {"routers": 20, "links": 30, "bandwidth": "1 Gb/s"}
    grid = topologies.load({"sites": {"s": {"count": 200, **site(ce=ce())}}, "network": {"random": random}}).grid
    (sites,) = [trace for trace in network_figure(grid)["data"] if "customdata" in trace]
    assert sites["customdata"] == list(grid.sites)
    assert len(set(zip(sites["x"], sites["y"], strict=True))) == 200


def test_a_sites_actors_point_to_their_peers():
    wires, *actors = site_figure(topologies.load(store_and_farm({})), "farm")["data"]
    at = {(x, y): name for each in actors for x, y, name in zip(each["x"], each["y"], each["customdata"], strict=True)}
    ends = [at.get(point) for point in zip(wires["x"], wires["y"], strict=True)]
    arrows = set(zip(ends[::3], ends[1::3], strict=True))
    assert {("farm.ce", "farm.nic"), ("farm.se", "store.catalog"), ("farm.nic", "network")} < arrows


def test_many_jobs_are_sampled_on_the_timeline_and_all_counted_elsewhere():
    page = page_of(one_site({"j": {"count": 600, "runtime": 1}}, workers=5))  # 120 rounds of 5
    names = page.figure("Timeline")["layout"]["yaxis"]["ticktext"]
    assert (len(names), names[0], names[-1]) == (40, "j1", "j600")
    assert "40 of the 600" in page.panel("Timeline").text_content()
    assert page.traces("Queues")["waiting"]["y"][:120] == [595 - 5 * second for second in range(120)]


def test_a_study_shows_means_and_paired_differences():
    scenario = one_site({"j": {"count": 2, "runtime": {"distribution": "exponential", "mean": 10}}})
    study = gridstage.study(scenario, vary={"sites.a.actors.ce.workers": [1, 2, 3]}, replications=4, workers=1)
    page = Page(study_page(study))
    one, two, _ = np.reshape(study.runs.column("mean_response"), (3, 4))
    means, differences = page.traces("Means")["mean"], page.traces("Paired differences")
    assert means["x"][:2] == approx([one.mean(), two.mean()])
    half_width = 2.353363 * one.std(ddof=1) / 2  # Student's t for 90% and 3 degrees of freedom
    bars = means["error_x"]["arrayminus"][0], means["error_x"]["array"][0]
    assert min(bars) == approx(half_width)
    assert bars == approx((one.mean() - study.cells[0].low, study.cells[0].high - one.mean()))
    by_row = {y: (x, name) for name, trace in differences.items() for x, y in zip(trace["x"], trace["y"], strict=True)}
    assert by_row[0][0] == approx((one - two).mean())
    assert by_row[2] == (0, "no interval")  # Two jobs never need a third worker.
    layout = page.figure("Paired differences")["layout"]
    assert (layout["yaxis"]["ticktext"][0], layout["xaxis"]["zeroline"]) == ("workers=1 minus workers=2", True)
    assert study.verdicts[0] in page.tree.text_content()


def test_a_large_study_comes_in_pages_of_one_scale():
    vary = {"workload.jobs.j.runtime": list(range(1, 36))}
    page = Page(study_page(gridstage.study(one_site({"j": {"runtime": 1}}), vary=vary, replications=2, workers=1)))
    assert page.traces("Means", "31 to 35 of 35")["mean"]["x"] == [31, 32, 33, 34, 35]
    assert page.figure("Means")["layout"]["xaxis"] == page.figure("Means", "31 to 35 of 35")["layout"]["xaxis"]


@settings(max_examples=max(settings().max_examples // 8, 1))
@given(scenarios())
def test_any_run_has_a_report_that_agrees_with_its_summary_and_a_story(scenario):
    try:
        results = gridstage.run(scenario)
    except topologies.ScenarioError:
        return
    page = Page(run_page(results))
    if (results.summary["mean_response"] or 0) > 1e-6:
        unit = page.figure("Where the time went")["layout"]["xaxis"]["title"]["text"].partition("(")[2][:-1]
        total = sum(trace["x"][0] for trace in page.traces("Where the time went").values())
        seconds = total * {"s": 1, "min": 60, "h": 3600, "days": 86400}[unit]
        assert seconds == approx(results.summary["mean_response"], rel=1e-4)
    findings = Findings(results)
    work = sum(results.jobs[job].computing for job in findings.phases.jobs)
    response = (results.summary["mean_response"] or 0) * results.summary["jobs_done"]
    assert sum(total.seconds for total in findings.waits.totals) + work == approx(response, rel=1e-6, abs=1e-5)
    damage = damage_of(results)
    assert sum(row.attempts for row in damage) == results.summary["attempts_lost"]
    assert sum(row.core_seconds for row in damage) == approx(results.summary["wasted_core_seconds"], abs=1e-6)
    assert "cannot be replayed" not in str(explain(results, results.jobs[-1].job))


def test_a_name_changes_sides_only_when_it_would_meet_another():
    at = {"upper": (0, 0.2), "lower": (0, 0), "far": (1, 0.2)}
    sides = {"upper": "bottom center", "lower": "top center", "far": "bottom center"}
    assert uncrowded(at, sides, (0.2, 0.2)) == sides | {"upper": "top center"}
