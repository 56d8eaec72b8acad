"""A share's part and its whole cover the same time, and saved work is useful work."""

from dataclasses import replace

import pytest
from grids import audited, ce, link, one_site, se, site, star
from pytest import approx  # noqa: PT013
from report_page import Page

from gridstage import Table
from gridstage.analysis.jobs import job_table
from gridstage.analysis.reckoning import Format1Reckoning
from gridstage.analysis.summary import summarise
from gridstage.analysis.text_report import headline
from gridstage.pages import run_page
from gridstage.studies.warm_up import after

POWER = {"idle": "100 W", "busy": "300 W"}


def early_data(**keys):
    """Five files of 1 GB cross the link from 0 to 50 s. The only job runs from 70 to 100 s."""
    scenario = {
        "sites": {"a": {**site(se=se()), "prices": {"gb_out": 2}}, "b": site(se=se(), ce=ce())},
        "network": {"links": [link("a", "b")]},
        "files": {"raw": {"size": "1 GB", "at": "a", "count": 5, "interval": 10}},
        "rules": {"copy": {"data": ["raw"], "copies": 1, "at": ["b.se"]}},
        "workload": {"jobs": {"j": {"runtime": 30, "submit": 70}}},
    }
    return audited(scenario, **keys)


def test_a_link_is_measured_from_when_data_first_moves():
    results = early_data()
    assert results.links.column("utilisation") == approx([50 / 100, 0])
    assert results.summary["utilisation"] == 1


def test_traffic_before_the_first_job_is_paid_for_unless_it_is_in_the_warm_up():
    results = early_data()
    assert (results.summary["cost"], after(results, 25).summary["cost"]) == (5 * 2, 2 * 2)


def test_the_report_takes_a_vos_availability_over_the_same_time_as_the_summary():
    results = early_data(failures=[{"target": "b.ce", "at": 10, "for": 20}])
    assert results.summary["availability"] == 1
    assert Page(run_page(results)).table("Virtual organisations")[0][1] == "100.0%"


@pytest.mark.parametrize("table", ["links", "sites", None])
def test_the_audit_refuses_a_share_above_1(table):
    results = early_data()
    if table is None:
        results = replace(results, summary={**results.summary, "availability": 1.25})
    else:
        first, *rest = own = results.tables[table]
        changed = Table(own.row_type, [first._replace(utilisation=1.25), *rest])
        results = replace(results, tables={**results.tables, table: changed})
    assert "it is 1.25, but a share lies between 0 and 1" in str(results.audit())


def resumed(*outages):
    """A job of 100 s on two of four cores pauses for 5 s after each 30 s. Each outage takes its worker for 20 s."""
    return audited(
        one_site({"j": {"runtime": 100, "cores": 2}}, cores=4),
        failures=[{"target": "a.ce", "at": time, "for": 20} for time in outages],
        recovery={"checkpoint": {"interval": 30, "cost": 5}},
        detection={"period": 10, "timeout": 1},
    )


def test_saved_work_is_useful_and_only_the_rest_is_waste():
    """By 80 s it has saved 2 x 35 s. The other 40 s of work and one more pause follow the repair."""
    results = resumed(80)
    (job,), summary = results.jobs, results.summary
    assert job.finish - job.start == approx(45)
    assert (job.computing, job.bounded_slowdown) == approx((115, job.finish / 115))
    assert (job.queued, job.wait) == approx((job.start - 70, job.start - 70))
    keys = "core_seconds", "checkpointed_core_seconds", "wasted_core_seconds", "utilisation"
    assert [summary[key] for key in keys] == approx([230, 140, 20, 230 / (4 * job.finish)])
    assert f"{job.start - 80:g} s queueing, 10 s wasted on cores, 0 s waiting for data, 115.0 s computing" in (
        headline(results)
    )
    page = Page(run_page(results))
    bars = page.bars("Timeline", "j")
    assert (bars[0], bars[1][0], bars[1][2]) == ((0, 70, "computing"), 70, "earlier attempts")
    assert page.table("Each failure")[0][-1] == "20 core-seconds"


def test_a_job_computes_for_as_long_however_often_it_resumes():
    results = resumed(40, 120)
    assert results.attempts.column("resumed") == approx([0, 0.3, 0.6])
    assert results.jobs[0].computing == approx(100 + 3 * 5)
    assert results.jobs[0].queued == approx(results.jobs[0].response - 115)


def test_saved_work_counts_at_the_site_that_did_it():
    """By 50 s, a has saved 40% in 40 s. The rest takes 120 s at half the speed."""
    results = audited(
        star({"a": site(ce=ce(speed="2000 MIPS")), "b": site(ce=ce())}, {"j": {"length": "200000 MI"}}),
        failures=[{"target": "a.ce", "at": 50}],
        recovery={"checkpoint": {"interval": 20}},
    )
    assert results.sites.column("core_seconds") == approx([40, 120])


def test_a_warm_up_leaves_out_only_the_saved_work_before_its_end():
    """The first job has saved 60 s by its loss at 80 s, of which 35 s came after the warm-up."""
    results = audited(
        one_site({"j": {"runtime": 100}, "late": {"runtime": 10, "submit": 490}}),
        failures=[{"target": "a.ce", "at": 80, "for": 20}],
        recovery={"checkpoint": {"interval": 30}},
    )
    assert after(results, 25).summary["utilisation"] == approx((35 + 40 + 10) / (500 - 25))


def test_format_1_counts_only_the_finishing_attempt():
    results = resumed(80)
    reckoning = Format1Reckoning(results.grid, results.tables)
    tables = {**results.tables, "jobs": job_table(results.grid, results.tables, reckoning)}
    summary = summarise(tables, results.grid, reckoning)
    keys = "core_seconds", "checkpointed_core_seconds", "wasted_core_seconds", "mean_wait"
    assert [summary[key] for key in keys] == approx([90, 120, 40, results.jobs[0].start])


def test_the_time_of_killed_jobs_counts_in_the_whole():
    """On one core, a job is done at 10 s, and two more are killed at 70 and 130 s."""
    results = audited(one_site({"short": {"runtime": 10}, "long": {"count": 2, "runtime": 100, "walltime": 60}}))
    assert (results.summary["makespan"], results.summary["utilisation"]) == (10, 10 / 130)
    assert (results.sites[0].utilisation, results.sites[0].mean_queue) == (10 / 130, (10 + 70) / 130)
    assert list(results.jobs.zipped("site", "finish")) == [("a", 10), ("a", None), ("a", None)]


def test_a_killed_task_has_its_site_and_one_that_never_ran_has_none():
    scenario = one_site({})
    tasks = {"first": {"runtime": 100, "walltime": 60}, "second": {"runtime": 1}}
    scenario["workload"] = {"workflows": {"w": {"tasks": tasks, "edges": [{"from": "first", "to": "second"}]}}}
    assert audited(scenario).jobs.column("site") == ["a", None]


@pytest.mark.parametrize(
    ("model", "overhead", "held"), [("pilot", 0, 100 + 1200), ("pilot", 50, 100 + 1200 + 50), ("edgsim", 50, 100 + 50)]
)
def test_a_core_draws_power_for_as_long_as_it_is_paid_for(model, overhead, held):
    """The job takes 100 s, and a pilot idles for 20 minutes after it. A core-second costs 1."""
    scenario = one_site({"j": {"runtime": 100}}, power=POWER, overhead={"end": overhead})
    scenario["sites"]["a"]["prices"] = {"core_hour": 3600}
    summary = audited(scenario, model=model).summary
    assert (summary["cost"], summary["energy"]) == approx((held, 100 * 300 + (held - 100) * 100))
