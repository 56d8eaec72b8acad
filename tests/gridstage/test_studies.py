"""Designs, metrics, statistics and verdicts."""

import csv
from statistics import fmean, stdev

import pytest
from grids import ce, one_site, run, store_and_farm

import gridstage
from gridstage.studies.intervals import Rule, estimate
from gridstage.studies.metrics import Figure
from gridstage.studies.series import Series
from gridstage.studies.verdicts import pair_up, verdict
from gridstage.studies.warm_up import after
from gridstage.studies.worker import Outcome
from topologies import ScenarioError

SPEED = "sites.a.actors.ce.speed"
RANDOM = one_site({"j": {"length": {"distribution": "uniform", "min": "5000 MI", "max": "15000 MI"}}})


def test_an_interval_is_students():
    count, mean, low, high = estimate([1, 2, None, 3, 4, 5], 0.9)
    half = 2.1318 * (2.5 / 5) ** 0.5  # from a table, for 4 degrees of freedom
    assert (count, mean, low, high) == (5, 3, pytest.approx(3 - half, abs=1e-4), pytest.approx(3 + half, abs=1e-4))
    assert estimate([7], 0.9) == (1, 7, None, None)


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
    assert first.high - first.difference == pytest.approx(3.186 * stdev(fast) / 5**0.5, rel=1e-3)  # t at 1 - 0.1 / 6
    assert f"{SPEED}=4000 MIPS wins, being lower than all 2 others" in study.verdicts[0]


def test_a_cell_stops_at_the_fewest_runs_that_are_precise_and_a_cap_is_reported():
    study = gridstage.study(RANDOM, precision="10%")
    times = study.runs.column("mean_response")
    widths = [
        (each.high - each.mean) / each.mean for n in range(10, len(times) + 1) if (each := estimate(times[:n], 0.9))
    ]
    assert len(widths) > 1
    assert widths[-1] <= 0.1 < min(widths[:-1])
    assert not study.notes
    assert "hit the cap of 12 runs" in gridstage.study(RANDOM, precision=0.001, max_runs=12).notes[0]


def test_the_order_in_which_runs_end_does_not_matter():
    values = [10, 10.1, 9.9, 50, 10]
    series = Series(Rule(3, 5, 0.9, 0.05), ["x"], 0, {})
    for seed in (4, 3, 1, 2, 0):
        series.add(seed, Outcome({"x": values[seed]}))
    assert series.values("x") == values[:3]


@pytest.mark.parametrize(
    ("metric", "values", "words"),
    [
        ("makespan", [[1, 2, 3], [2, 1, 3]], "no difference was shown"),
        ("makespan", [[5, 6, 7], [4, 5, 6]], "b wins, being lower than a. b minus a is -1 s"),
        ("satisfiability", [[5, 6, 7], [4, 5, 6]], "a wins, being higher than b"),
        ("utilisation", [[5, 6, 7], [4, 5, 6]], "a is higher than b"),
        ("makespan", [[0.1 + 0.2] * 3, [0.3] * 3], "no difference was shown"),
        ("makespan", [[1], [2]], "nothing can be concluded"),
        ("makespan", [[1, 2, 3], [2, 1, 3.1], [91, 92, 93]], "a is lower than 1 of the 2 others, but was not shown"),
    ],
)
def test_verdicts(metric, values, words):
    labels = dict(enumerate("abc"[: len(values)]))
    assert words in verdict(Figure(metric), pair_up(dict(enumerate(values)), 0.9), labels, 0.9)


def test_intervals_cover_a_queues_known_mean_as_often_as_they_say():
    """In M/M/1 the mean response is 1 / (mu - lambda). benchmarks/studies.py measures this more closely."""
    jobs = {
        "count": 100,
        "interval": {"distribution": "exponential", "mean": 4},
        "length": {"distribution": "exponential", "mean": "1000 MI"},
    }
    groups, size, vary = 40, 10, {SPEED: ["1000 MIPS", "2000 MIPS"]}
    study = gridstage.study(one_site({"j": jobs}), vary=vary, replications=groups * size, warm_up=20)
    times = study.runs.column("mean_response")
    slow, fast = times[: groups * size], times[groups * size :]
    differences = [one - other for one, other in zip(slow, fast, strict=True)]
    for values, truth in ((slow, 1 / 0.75), (differences, 1 / 0.75 - 1 / 1.75)):
        for level, least, most in ((0.9, 30, 40), (0.5, 11, 29)):  # a binomial falls outside with a chance of 0.2%
            intervals = [estimate(values[at : at + size], level) for at in range(0, len(values), size)]
            assert least <= sum(each.low <= truth <= each.high for each in intervals) <= most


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
    scenario = one_site({"j": {"submit": 90, "runtime": 10}}) | {"failures": [{"target": "a.ce", "at": 10, "for": 15}]}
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
        ({"max_runs": 5}, "min_runs is 10"),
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
