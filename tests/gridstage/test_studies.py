"""Designs, metrics and stopping, with real runs."""

import csv
from statistics import fmean, stdev

import pytest
from grids import ce, one_site, run, site, star, store_and_farm

import gridstage
from gridstage.plugins import load_plugin
from gridstage.studies.intervals import estimate
from gridstage.studies.warm_up import after
from topologies import ScenarioError

SPEED = "sites.a.actors.ce.speed"
RUNTIME = "workload.jobs.j.runtime"
RANDOM = one_site({"j": {"length": {"distribution": "uniform", "min": "5000 MI", "max": "15000 MI"}}})
STEADY = one_site({"j": {"runtime": 100}})


def failing(mean):
    """The job of 100 s, on an element that fails after that many seconds on average."""
    up = {"distribution": "exponential", "mean": mean}
    return STEADY | {"failures": [{"target": "a.ce", "time_to_failure": up, "time_to_repair": 60}]}


def test_cells_share_seeds_and_differences_are_paired_and_widened():
    study = gridstage.study(RANDOM, vary={SPEED: ["1000 MIPS", "2000 MIPS", "4000 MIPS"]}, replications=5, seed=7)
    slow, fast = (study.runs.column("mean_response")[at : at + 5] for at in (0, 5))
    assert study.runs.column("seed") == [7, 8, 9, 10, 11] * 3
    assert study.runs[1].digest == run(RANDOM, seed=8).summary["digest"]
    assert fast == pytest.approx([time / 2 for time in slow])
    first = study.comparisons[0]
    assert (first.a, first.b, first.difference) == (
        f"{SPEED}=1000 MIPS",
        f"{SPEED}=2000 MIPS",
        pytest.approx(fmean(fast)),
    )
    nearer_end = min(first.high - first.difference, first.difference - first.low)
    assert nearer_end == pytest.approx(3.186 * stdev(fast) / 5**0.5, rel=1e-3)  # t at 1 - 0.1 / 6
    assert f"{SPEED}=4000 MIPS wins, being lower than both others" in study.verdicts[0]


def test_a_verdict_names_several_keys_by_their_last_parts():
    vary = {SPEED: ["1000 MIPS", "2000 MIPS"], "sites.a.actors.ce.cores": [1, 2]}
    study = gridstage.study(RANDOM, vary=vary, replications=3)
    assert "speed=2000 MIPS, cores=1 has the lowest mean" in study.verdicts[0]
    assert "sites" not in study.verdicts[0]


def test_a_cell_stops_at_the_fewest_runs_that_are_precise_and_a_cap_is_reported():
    study = gridstage.study(RANDOM, precision="7%")
    times = study.runs.column("mean_response")
    estimates = [estimate(times[:count], 0.9) for count in range(30, len(times) + 1)]
    reaches = [max(each.high - each.mean, each.mean - each.low) / each.mean for each in estimates]
    assert reaches[-1] <= 0.07 < min(reaches[:-1])
    assert not study.notes
    capped = gridstage.study(RANDOM, precision=0.001, max_runs=12)
    assert "hit the cap of 12 runs" in capped.notes[0]
    assert "12 runs can miss rare events" in capped.notes[1]


STEADY_AND_NOISY = {
    RUNTIME: [{"distribution": "normal", "mean": 100, "sd": 5}, {"distribution": "lognormal", "mean": 150, "sd": 45}]
}


def test_a_steady_cell_runs_as_long_as_its_noisy_rival():
    study = gridstage.study(STEADY, vary=STEADY_AND_NOISY, max_runs=40)
    steady, noisy = study.cells
    assert (steady.n, noisy.n, study.comparisons[0].n) == (40, 40, 40)
    assert study.comparisons[0].difference == pytest.approx(steady.mean - noisy.mean)


def test_cells_that_are_not_compared_stop_apart():
    vary = {**STEADY_AND_NOISY, "workload.jobs.j.count": [1]}
    assert gridstage.study(STEADY, vary=vary, compare="workload.jobs.j.count", max_runs=40).cells.column("n") == [
        30,
        40,
    ]


def test_dgridsims_rule_stops_each_cell_by_itself_and_uses_students_interval(write):
    write("grid.yaml", str(STEADY))
    file = write("paper.yaml", "scenario: grid.yaml\nrule: dgridsim")
    study = gridstage.study(file, vary=STEADY_AND_NOISY, max_runs=15)
    steady = study.cells[0]
    half = 1.8331 * stdev(study.runs.column("mean_response")[:10]) / 10**0.5  # t for 9 degrees of freedom
    assert study.cells.column("n") == [10, 15]
    assert (steady.mean - steady.low, steady.high - steady.mean) == pytest.approx((half, half), rel=1e-4)


def test_equal_runs_of_a_random_scenario_give_no_interval():
    study = gridstage.study(failing("1000 d"), max_runs=35)
    assert tuple(study.cells[0]) == ("mean_response", 35, 100, None, None)
    assert "a failure came in only 0 of the 35 runs" in study.notes[0]
    assert "was 100 s in all 35 runs" in study.notes[1]
    assert "up to 6.4% of runs could still differ" in study.notes[1]  # 0.936 ** 35 is 0.1


def test_a_scenario_without_chance_runs_once_and_says_why():
    counts = []
    study = gridstage.study(STEADY, vary={RUNTIME: [5, 3]}, workers=2, progress=lambda *both: counts.append(both))
    assert [tuple(row)[2:] for row in study.cells] == [(1, 5, 5, 5), (1, 3, 3, 3)]
    assert {expected for _, expected in counts} == {2}
    assert f"{RUNTIME}=3 wins" in study.verdicts[0]
    assert "is exactly -2 s" in study.verdicts[0]
    assert "the scenario draws no random numbers" in study.notes[0]
    assert "1 5 s exact" in " ".join(study.report().split())


@pytest.mark.parametrize("keys", [{"replications": 3}, {"min_runs": 3}])
def test_runs_that_are_asked_for_are_made_even_without_chance(keys):
    assert tuple(gridstage.study(STEADY, **keys).cells[0]) == ("mean_response", 3, 100, 100, 100)


def test_every_source_of_chance_is_noticed():
    grid = star({"a": site(ce=ce()), "b": site(ce=ce(), se={"type": "StorageElement", "capacity": "1 TB"})}, {})
    grid |= {"files": {"f": {"count": 2, "size": "1 GB", "at": "b"}}, "workload": {"jobs": {"j": {"runtime": 1}}}}
    uniform = {"distribution": "uniform", "min": 0.1, "max": 0.2}
    remote = {"workload.jobs.j.inputs": ["f1"], "workload.jobs.j.site": "a"}
    sources = {
        "none": remote,
        "constant": {RUNTIME: {"distribution": "constant", "value": 1}},
        "workload": {RUNTIME: uniform},
        "platform": {"sites.a.actors.ce.cores": {"distribution": "uniform", "min": 1, "max": 2}},
        "choice of files": {"workload.jobs.j.inputs": {"among": "f"}},
        "policy": {"policies.broker": "random"},
        "failures": {"failures": failing("1000 d")["failures"]},
        "lost polls": {"detection": {"loss": "1%", "period": "0.25 s", "timeout": "0.1 s"}},
        "network load": {**remote, "network.background": {"load": uniform, "period": 5}},
    }
    study = gridstage.study(grid, vary={"source": sources}, replications=1)
    assert not study.failures
    assert study.exact == ["source=none", "source=constant"]


@pytest.mark.parametrize("generator", ["random", "numpy.random", "numpy.random.default_rng()"])
def test_a_plugin_that_draws_from_another_generator_is_random_too(cli, write, generator):
    plugin = f"""
import random, numpy, actors, gridstage
@actors.register
class Dice(gridstage.Metric):
    name = "dice"
    def measure(self, results):
        return {generator}.random()
"""
    arguments = ["--plugin", write("dice.py", plugin), "--metric", "dice", "--max-runs", 3, "--workers", 1]
    cli("study", write("grid.yaml", str(STEADY)), *arguments, "--out", "out")
    assert gridstage.StudyResults.load("out").cells[0].n == 3


def test_a_warm_up_is_left_out():
    jobs = {"early": {"runtime": 90, "inputs": ["A"]}, "late": {"submit": 60, "runtime": 20}}
    failures = [{"target": "store.se", "at": at, "for": 1} for at in (20, 70)]
    summary = after(run(store_and_farm(jobs, failures=failures)), 50).summary
    # early computes from 10 to 100 s, and late from 100 to 120 s.
    expected = {
        "jobs_done": 1,
        "mean_response": 60,
        "core_seconds": 20,
        "bytes_moved": 0,
        "utilisation": 1,
        "failures": 1,
    }
    assert {key: summary[key] for key in expected} == pytest.approx(expected)


def test_availability_after_a_warm_up():
    jobs = {"first": {"runtime": 1}, "j": {"submit": 90, "runtime": 10}}
    scenario = one_site(jobs) | {"failures": [{"target": "a.ce", "at": 10, "for": 15}]}
    assert after(run(scenario), 20).summary["availability"] == pytest.approx(1 - 5 / 80)


def test_metrics_over_tables():
    jobs = {"j": {"runtime": 5, "inputs": ["A", "B"]}, "wide": {"runtime": 5, "cores": 9}}
    metrics = [
        "sum(transfers.bytes, destination=farm)",
        "count(jobs, status='rejected')",
        "max(jobs.cores)",
        "Jobs-Done",
    ]
    study = gridstage.study(store_and_farm(jobs), metrics=[*metrics, "satisfiability"], replications=1)
    assert study.cells.column("mean") == [2e9, 1, 9, 1, None]
    assert "satisfiability has no value in 1 of 1 runs" in study.notes[0]


def test_every_numeric_column_of_jobs_can_be_measured():
    scenario = one_site({"j": {"count": 2, "runtime": 5, "deadline": 60}})
    jobs = run(scenario).jobs
    numeric = [name for name in jobs.columns if isinstance(jobs.column(name)[0], int | float)]
    study = gridstage.study(scenario, metrics=[f"sum(jobs.{name})" for name in numeric])
    assert {"submit", "finish", "deadline", "cores"} <= set(numeric)
    assert study.cells.column("mean") == [sum(jobs.column(name)) for name in numeric]


def test_a_grouped_metric_gives_each_group_its_own_mean_and_verdict(tmp_path):
    jobs = {"j": {"count": 2, "runtime": 10, "user": "user10"}, "k": {"submit": 1, "runtime": 4, "user": "user2"}}
    scenario = one_site(jobs)
    scenario["workload"]["users"] = {"user10": {}, "user2": {}}
    vary = {"sites.a.actors.ce.cores": [1, 3]}
    study = gridstage.study(scenario, vary=vary, metrics="mean(jobs.start, status=done) by user", out=tmp_path)
    names = [f"mean(jobs.start, status=done, user={user})" for user in ("user2", "user10")]
    # On one core the jobs start at 0, 10 and 20 s, and on three as they come.
    assert [(row.metric, row.mean) for row in study.cells] == list(zip(names * 2, [20, 5, 1, 0], strict=True))
    assert study.comparisons.column("difference") == [19, 5]
    assert [words.partition(": ")[0] for words in study.verdicts] == names
    assert gridstage.StudyResults.load(tmp_path).runs.column(names[0]) == [20, 1]


def test_a_group_that_a_run_lacks_counts_as_nothing_and_has_no_mean():
    scenario = one_site({"j": {"runtime": 5}, "wide": {"runtime": 5, "cores": 2}})
    metrics = ["count(jobs) by status", "mean(jobs.cores) by status"]
    study = gridstage.study(scenario, vary={"sites.a.actors.ce.cores": [1, 2]}, metrics=metrics)
    assert study.cells.column("metric")[:2] == ["count(jobs, status=done)", "count(jobs, status=rejected)"]
    assert study.cells.column("mean") == [1, 1, 1, 2, 2, 0, 1.5, None]


def test_a_plugin_metric_can_be_grouped(write):
    plugin = """
import actors, gridstage
@actors.register
class Ends(gridstage.Metric):
    name = "end"
    def measure(self, results):
        return {job.job: job.finish for job in results.jobs}
"""
    load_plugin(write("ends.py", plugin))
    study = gridstage.study(one_site({"j": {"count": 2, "runtime": 5}}), metrics="end")
    assert [(row.metric, row.mean) for row in study.cells] == [("end(j1)", 5), ("end(j2)", 10)]


def test_too_many_groups_are_refused():
    with pytest.raises(ScenarioError, match="more than the 1,000 groups"):
        gridstage.study(one_site({"j": {"count": 1001, "runtime": 1}}), metrics="max(jobs.finish) by job")


def test_notes_warn_of_unfinished_jobs_and_identical_cells():
    scenario = one_site({"j": {"runtime": 5}, "wide": {"runtime": 5, "cores": 2}})
    notes = gridstage.study(scenario, vary={"give_up": ["1 h", "2 h"]}, replications=2).notes
    assert "times count only finished jobs, and give_up=1 h finished 2 of 4" in notes
    assert "give_up=1 h and give_up=2 h gave identical runs" in notes


def test_a_cell_does_not_win_by_rejecting_its_jobs():
    scenario = one_site({"j": {"runtime": 5}, "wide": {"runtime": 50, "cores": 2}})
    (words,) = gridstage.study(scenario, vary={"sites.a.actors.ce.cores": [1, 2]}, replications=2).verdicts
    assert "wins" not in words
    assert "finished from 50.0% to 100.0% of their jobs" in words


def test_values_change_in_step_from_the_command_line(cli):
    arguments = ["--vary", "model=dgridsim-1,dgridsim-4", "--with", "policies.broker=edf,null"]
    arguments += ["--vary", "workload.jobs.job.count=3,4", "--compare", "model", "--replications", 1]
    status, output = cli("study", "example:dgridsim-slack", *arguments, "--out", "out")
    assert status == 0, output
    with open("out/runs.csv") as file:
        rows = [(row["model"], row["policies.broker"], row["jobs_submitted"]) for row in csv.DictReader(file)]
    assert rows == [(*pair, jobs) for pair in (("dgridsim-1", "edf"), ("dgridsim-4", "null")) for jobs in "34"]
    assert len(gridstage.StudyResults.load("out").comparisons) == 2


def test_a_study_files_paths_count_from_its_folder(cli, write):
    write("plans/grid.yaml", "sites: {a: {actors: {ce: {type: ComputeElement, speed: 1000 MIPS}}}}")
    write("plans/short.csv", "name,runtime\nj,3")
    write("plans/long.csv", "name,runtime\nj,8")
    write(
        "plans/study.yaml", "\ufeffScenario: grid.yaml\r\nmin-runs: 4\r\nvary: {workload.table: [short.csv, long.csv]}"
    )
    assert cli("study", "plans/study.yaml", "--replications", 2, "--out", "out")[0] == 0
    study = gridstage.StudyResults.load("out")
    assert (study.cells.column("mean"), study.cells.column("n")) == ([3, 8], [2, 2])
    stored = f"out/{study.scenarios['workload.table=long.csv']}"
    assert run(stored, seed=2).summary["digest"] == study.runs[3].digest


def test_an_outer_key_does_not_wipe_out_one_set_within_it():
    vary = {"sites.a.actors.ce": [ce(), ce(cores=2)]}
    study = gridstage.study(
        one_site({"j": {"length": "8000 MI"}}), vary=vary, overrides={SPEED: "4000 MIPS"}, replications=1
    )
    assert study.cells.column("mean") == [2, 2]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"vary": {"policies.broker": ["fastest", "fastst"]}}, "with policies.broker=fastst.*did you mean 'fastest'"),
        ({"vary": {"seed": [1, 2]}}, "share their seeds"),
        ({"vary": {SPEED: "1 MIPS"}}, "list of values"),
        ({"vary": {SPEED: []}}, "no values"),
        ({"vary": {SPEED: ["1 MIPS", "1 MIPS"]}}, "given twice"),
        ({"vary": {("model", SPEED): [["edgsim"]]}}, "needs 2 values"),
        ({"vary": {SPEED: ["1 MIPS"]}, "overrides": {SPEED: "2 MIPS"}}, "set or varied twice"),
        ({"vary": {"give_up": range(1, 200), "information.period": range(200)}}, "too many cells"),
        ({"metrics": ["mean_respons"]}, "did you mean 'mean_response'"),
        ({"metrics": ["mean(job.finish)"]}, "no table job"),
        ({"metrics": ["mean(jobs.site)"]}, "is text"),
        ({"metrics": ["mean(jobs.finish, sit=a)"]}, "no column sit"),
        ({"replications": 3, "precision": 0.1}, "no effect"),
        ({"replications": 0}, "at least 1"),
        ({"min_runs": 10, "max_runs": 5}, "min_runs is 10"),
        ({"metrics": ["mean(jobs.finish) by usr"]}, "did you mean 'user'"),
        ({"metrics": ["mean(jobs.finish, by=user)"]}, "to group, write"),
        ({"metrics": ["count(jobs, site=a) by site"]}, "one column twice"),
        ({"level": 95}, "level"),
        ({"warm_up": "1 h"}, "no job is submitted after"),
        ({"vary": {SPEED: ["1 MIPS"]}, "overrides": {"give_upp": None}}, "no give_upp to remove"),
        ({"vary": {"policies.broker": {"fastest": None, "random": None}}}, "list of values in"),
        ({"metrics": ["count(jobs, status=finished)"]}, "is never finished"),
        ({"metrics": ["sum(transfers.bytes, source=a.se)"]}, "is never a.se"),
        ({"compare": "model"}, "not varied"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "has its own"),
    ],
)
def test_refusals(keys, words):
    with pytest.raises(ScenarioError, match=words):
        gridstage.study(RANDOM, **keys)


def test_reproductions_set_ours_beside_the_published(cli):
    status, output = cli("reproduce", "gridsim4dag", "--out", "dag")
    assert status == 0
    with open("dag/reproduction.csv") as file:
        assert [(float(row["ours"]), float(row["published"])) for row in csv.DictReader(file)] == [(80, 80), (123, 123)]
    status, output = cli("reproduce", "gridsim-failures", "--quick", "--out", "failures")
    assert status == 0
    assert "jobs in VO0 360 360 360 to 360" in " ".join(output.split())
    assert cli("reproduce", "dgridsim", "--out", "dag")[0] == 2


def test_every_published_cell_of_dgridsim_has_a_case(tmp_path):
    from gridstage.reproduction import PAPERS, dgridsim
    from gridstage.studies.cells import cells_of, read_factors
    from gridstage.studies.spec import study_document

    def conduct(name):
        """In place of two hours of runs."""
        cells = cells_of(read_factors(study_document(PAPERS / f"{name}.yaml")["vary"], PAPERS), [])
        table = gridstage.Table.named(["case", "algorithm", "n", "mean", "low", "high"])
        for cell in cells:
            table.add(*cell.settings.values(), 10, 0.5, 0.4, 0.6)
        return type("Study", (), {"cells": table, "seconds": {cell.label: 1.0 for cell in cells}})

    table, lines = dgridsim.tables(conduct, False, tmp_path)
    assert len(table) == 20 * (5 + 5 + 3) + 2 * 8 * 5
    assert "of 220 distinct cells" in lines[-4]
    assert lines[-3].endswith("allow: 33.")


def test_cells_that_leave_different_jobs_unfinished_have_no_winner():
    jobs = {"deep": {"runtime": 1000, "memory": "32 GB"}, "wide": {"runtime": 10, "cores": 8}}
    machines = {
        "wide": {"sites.a.actors.ce.cores": 16, "sites.a.actors.ce.memory": "4 GB"},
        "deep": {"sites.a.actors.ce.cores": 4, "sites.a.actors.ce.memory": "64 GB"},
    }
    study = gridstage.study(one_site(jobs), vary={"machine": machines}, workers=1)
    assert "the cells left different jobs unfinished" in study.report()
