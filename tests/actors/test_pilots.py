import ast
from dataclasses import replace
from pathlib import Path

import pytest
from grids import ROOT, ce, one_site, refusal, run, se, site, star
from meddlers import commander

import actors
import director
import tokens
from actors.scheduling.pilots import pilot_views
from gridstage import Table
from tokens import Resize


def piloted(scenario, factory=None, **overrides):
    first = next(iter(scenario["sites"]))
    own = {f"sites.{first}.actors.factory": {"type": "PilotFactory", **(factory or {})}}
    results = run(scenario | {"model": "pilot"}, overrides=own | overrides)
    assert results.audit().violations == ()
    return results


def two_sites(jobs, **element):
    return star({name: site(ce=ce(**element), se=se()) for name in "ab"}, jobs)


def test_a_pilot_comes_at_the_next_minute_takes_a_whole_worker_and_idles_for_twenty():
    results = piloted(
        one_site({"j": {"submit": 10, "runtime": 100}}, workers=3, cores=4), **{"sites.a.prices.core_hour": 3600}
    )
    assert list(results.pilots.zipped("placed", "finish", "cores", "jobs", "status")) == [(60, 1360, 4, 1, "idle")]
    assert results.summary["pilot_idle_core_seconds"] == 4 * 1300 - 100
    assert results.summary["cost"] == pytest.approx(4 * 1300)


@pytest.mark.parametrize(("job", "pilots"), [({}, 3), ({"cores": 3}, 9), ({"memory": "4 GB"}, 5)])
def test_as_many_pilots_as_the_jobs_need_are_spread_over_the_sites(job, pilots):
    results = piloted(two_sites({"j": {"count": 9, "runtime": 500, **job}}, workers=20, cores=4, memory="8 GB"))
    assert sorted(results.pilots.column("site")) == ["a"] * (pilots - pilots // 2) + ["b"] * (pilots // 2)
    assert results.summary["makespan"] == 500


def test_an_idle_pilot_takes_a_new_job_at_once_and_pays_the_overhead_only_once():
    results = piloted(one_site({"j": {"count": 2, "interval": 500, "runtime": 10}}, overhead={"start": 30, "end": 5}))
    assert (results.jobs.column("start"), len(results.pilots)) == ([30, 500], 1)


def test_the_reason_for_a_kill_says_whose_wall_time_it_was():
    jobs = {"own": {"runtime": 300, "walltime": 50}, "pilots": {"runtime": 300, "estimate": 10}}
    assert piloted(one_site(jobs, max_walltime=250)).jobs.column("reason") == [
        "killed at its wall time, 50 s after it took its cores",
        "killed with its pilot at the site's wall time, 200 s after it took its cores",
    ]


def test_an_old_pilot_finishes_its_job_and_is_replaced():
    results = piloted(one_site({"j": {"count": 3, "runtime": 70}}), {"lifetime": 100})
    assert list(results.pilots.zipped("placed", "finish", "status")) == [(0, 140, "old"), (180, 280, "old")]


def test_a_pilot_takes_only_what_fits_before_the_sites_limit_and_dies_with_it():
    jobs = {"j": {"count": 2, "runtime": 70}, "liar": {"runtime": 90, "estimate": 20}, "long": {"runtime": 101}}
    results = piloted(one_site(jobs, max_walltime=100))
    assert list(results.jobs.zipped("status", "start")) == [
        ("done", 0),
        ("done", 120),
        ("failed", 70),
        ("rejected", None),
    ]
    assert results.summary["jobs_killed"] == 1


@pytest.mark.parametrize("count", [1, 12])
def test_jobs_go_where_their_data_is(count):
    jobs = {name: {"count": count, "runtime": 100, "inputs": name.upper(), "submit": 500} for name in "ba"}
    scenario = two_sites({"warm": {"count": 2, "runtime": 1}, **jobs})
    scenario["files"] = {name.upper(): {"size": "1 GB", "at": name} for name in "ab"}
    assert piloted(scenario).summary["bytes_moved"] == 0
    assert count == 1 or piloted(scenario, **{"policies.broker.window": 1}).summary["bytes_moved"] > 0


def test_a_job_without_local_data_is_passed_over_only_so_often():
    jobs = {"far": {"runtime": 10, "inputs": "f"}, "near": {"count": 20, "runtime": 10}}
    scenario = star({"a": site(ce=ce()), "b": site(se=se())}, jobs, files={"f": {"size": "1 GB", "at": "b"}})
    assert piloted(scenario, **{"policies.broker.window": 4}).jobs[0].start == 4 * 10 + 10


def test_narrow_jobs_pass_a_wide_one_only_so_often():
    jobs = {"first": {"runtime": 5}, "wide": {"runtime": 1, "cores": 2}, "thin": {"count": 50, "runtime": 10}}
    # Four thin jobs start at 0, 5, 10 and 15 s, and the last of them ends at 25 s.
    assert piloted(one_site(jobs, cores=2), **{"policies.broker.window": 4}).jobs[1].start == 25


@pytest.mark.parametrize(
    "failure",
    [
        {"target": "b.ce", "for": 2},
        {"target": "b.ce", "for": 500},
        {"target": "b"},
        {"target": "b.ce", "workers": 1},
        {"target": "b-backbone", "for": 200},
    ],
)
@pytest.mark.parametrize("at", [0, 0.5, 50])
def test_every_job_is_done_in_good_time_whatever_fails(failure, at):
    scenario = two_sites({"j": {"count": 12, "runtime": 100}}, workers=2) | {"failures": [failure | {"at": at}]}
    results = piloted(scenario, **{"network.star.latency": 0.5})
    assert results.summary["jobs_done"] == 12
    assert results.summary["makespan"] <= (700 if failure.get("for") != 2 else 500)


def test_pilots_that_are_stuck_in_one_queue_do_not_keep_a_job_from_another_site():
    commander((0, "a.ce", Resize(0)))
    assert piloted(two_sites({"j": {"runtime": 1}}), **{"sites.a.actors.boss.type": "Commander"}).jobs[0].site == "b"


def test_a_workflow_runs_in_pilots():
    tasks = {"one": {"runtime": 10, "site": "a"}, "two": {"runtime": 10, "site": "b"}}
    workflow = {"tasks": tasks, "edges": [{"from": "one", "to": "two", "size": "1 GB"}]}
    assert piloted(two_sites({}), **{"workload.workflows.w": workflow}).jobs.column("start") == [0, 70]


def test_a_job_that_is_wider_than_a_worker_is_rejected():
    assert "a pilot holds one worker" in piloted(one_site({"j": {"runtime": 1, "cores": 2}}, workers=2)).jobs[0].reason


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sites.a.actors.ce.sharing": "time"}, "whole worker"),
        ({"policies.planner": "heft"}, "use dynamic"),
        ({"policies.prefetch": "ahead"}, "use none"),
        ({"policies.broker": "fastest"}, "choose from local-data"),
    ],
)
def test_what_pilots_cannot_do_is_refused_with_the_reason(overrides, message):
    assert message in refusal(one_site({}) | {"model": "pilot"}, overrides=overrides)


@pytest.mark.parametrize("change", [{"idle_core_seconds": 0.0}, {"placed": 5.0}])
def test_the_audit_checks_pilots(change):
    results = piloted(one_site({"j": {"runtime": 10}}))
    pilots = Table(results.pilots.row_type, [results.pilots[0]._replace(**change)])
    assert "cores" in {
        each.rule for each in replace(results, tables={**results.tables, "pilots": pilots}).audit().violations
    }


def test_its_actors_import_only_public_names():
    public = {package.__name__: package.__all__ for package in (actors, tokens, director)}
    for source in (ROOT / "actors/scheduling/pilots").glob("*.py"):
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.ImportFrom) and ".pilots" not in node.module:
                names = public.get(node.module.partition(".")[0])
                assert names is None or {each.name for each in node.names} <= set(names), source.name


@pytest.mark.parametrize("model", ["pilot", "edgsim", "dgridsim-2"])
def test_a_killed_job_is_explained_and_reported(cli, model):
    scenario = one_site({"j": {"runtime": 100, "walltime": 60}}, overhead={"start": 5}) | {"model": model}
    run(scenario).save("out")
    status, story = cli("explain", "out", "j")
    assert (status, "killed at its wall time" in story) == (0, True)
    assert "1 at its wall time" in Path("out/report.txt").read_text()


def test_a_queue_behind_longer_jobs_takes_no_more_tokens():
    short, long = (
        piloted(one_site({"j": {"count": 3, "runtime": runtime}}), {"lifetime": "1000 d"}) for runtime in (6e3, 6e5)
    )
    assert long.jobs.column("start") == [0, 6e5, 12e5]
    assert short.summary["tokens"] == long.summary["tokens"]


def test_a_factory_that_rests_sends_a_pilot_at_the_first_minute_after_a_repair():
    failure = {"target": "a.ce", "workers": [1], "at": 0, "for": 10_000}
    results = piloted(
        one_site({"j": {"count": 2, "submit": 1, "runtime": 50_000}}, workers=2) | {"failures": [failure]}
    )
    assert results.jobs.column("start") == [60, 10_020]


def test_a_round_comes_after_a_timeout_at_its_very_time():
    """The stream is seen to be broken at 450 s, and its source to be silent at 480 s, which ends the old pilot."""
    jobs = {"reader": {"submit": 300, "runtime": 150, "inputs": "f", "access": "stream"}}
    scenario = star({"a": site(ce=ce()), "b": site(se=se())}, jobs | {"next": {"submit": 330, "runtime": 10}})
    scenario["files"], scenario["detection"] = {"f": {"size": "3 GB", "at": "b"}}, {"period": 20, "timeout": 30}
    scenario["failures"] = [{"target": "a-backbone", "at": 420, "for": 300}]
    assert piloted(scenario, {"lifetime": 100}).jobs.column("start")[1] == 480


def test_pilots_whose_memory_is_full_are_not_each_tried_for_each_job(monkeypatch):
    """Each pilot has a free core but no memory for a second job, and the last jobs arrive while all are busy."""
    looks, has_room = [], pilot_views.has_room
    monkeypatch.setattr(pilot_views, "has_room", lambda *given: looks.append(1) or has_room(*given))
    job = {"count": 200, "runtime": 1000, "memory": "6 GB"}
    jobs = {"early": job, "late": job | {"submit": 100, "interval": 1}}
    results = piloted(one_site(jobs, workers=200, cores=2, memory="8 GB"))
    assert results.jobs.column("start") == [0] * 200 + [1000] * 200
    assert len(looks) < 200 * 200  # Trying every pilot for each late job would take that many alone.
