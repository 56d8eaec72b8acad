"""The model gridsim, and time sharing."""

import pytest
from grids import ce, column, one_site, refusal, run, site, star


def three_vos(*failures):
    sites = {name: {"vo": name.upper(), **site(ce=ce(speed=f"{n}000 MIPS"))} for n, name in enumerate("abc", 1)}
    scenario = star(sites, {"j": {"length": "100000 MI", "user": "u"}}, model="gridsim", failures=list(failures))
    scenario["workload"]["users"] = {"u": {"site": "a", "vo": ["A", "B"]}}
    return scenario


def test_a_user_keeps_to_the_primary_vo_although_others_are_faster():
    assert column(three_vos(), "site") == {"j": "a"}


def test_the_secondary_vo_takes_over_and_a_third_never():
    results = run(three_vos({"target": "a.ce", "at": 10, "for": 60}))
    assert (results.jobs[0].site, results.jobs[0].finish) == ("b", 35 + 50)
    assert [tuple(row) for row in results.vos] == [
        ("A", 1, 1, 1, 1, 60),
        ("B", 1, 0, 0, 0, None),
        ("C", 1, 0, 0, 0, None),
    ]
    assert [(row.time, row.failed_machines, row.vo_mips) for row in results.availability if row.vo == "A"] == [
        (0, 0, 1000),
        (10, 1, 0),
        (70, 0, 1000),
    ]
    assert [tuple(row) for row in results.timeline] == [("u", 0, 1, 0, 0), ("u", 35, 1, 1, 0), ("u", 85, 1, 1, 1)]


def test_each_service_watches_only_its_own_vo():
    results = run(three_vos({"target": "c.ce", "at": 10}))
    assert [(row.time, row.target) for row in results.detections] == [(35, "c.ce")]


@pytest.mark.parametrize("seed", [1, 2])
def test_the_eu_datagrid_finishes_every_job(seed):
    results = run("example:eu-datagrid", seed=seed)
    assert (results.summary["jobs_done"], results.vos.column("jobs")) == (1000, [360, 100, 280, 120, 140])
    assert results.vos.column("machines") == [71, 12, 93, 35, 68]


def test_time_sharing_is_exact_processor_sharing():
    """On two cores: three jobs at 2/3 of the pace until the shortest ends, and then full pace."""
    jobs = {name: {"runtime": time} for name, time in (("x", 10), ("y", 20), ("z", 30))}
    assert column(one_site(jobs, workers=2, sharing="time"), "finish") == pytest.approx({"x": 15, "y": 25, "z": 35})


def test_a_time_shared_element_carries_on_with_the_workers_that_are_left():
    scenario = one_site({"j": {"count": 2, "runtime": 100}}, workers=2, sharing="time")
    results = run({**scenario, "failures": [{"target": "a.ce", "at": 10, "for": 40, "workers": 1}]})
    assert [(job.finish, job.attempts) for job in results.jobs] == [(120, 1), (120, 1)]
    assert results.audit()


def test_what_has_no_meaning_is_refused():
    assert "time" in refusal({**one_site({}, sharing="time"), "model": "dgridsim-2"})
    assert "vo" in refusal({**three_vos(), "model": "dgridsim-2"})
    assert "Z" in refusal(three_vos(), overrides={"workload.users.u.vo": "Z"})
