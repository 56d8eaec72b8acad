"""Calibration, against observations that are worked out by hand."""

import json
import pickle
import re
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

import pytest
from grids import ce, link, run, se, site

import gridstage
from gridstage.results.folders import OutputError
from gridstage.studies import engines
from gridstage.studies.metrics import measured
from gridstage.studies.outcomes import RunOutcome
from topologies import ScenarioError

SPEED, BANDWIDTH, WORKERS = "sites.farm.actors.ce.speed", "network.links.0.bandwidth", "sites.farm.actors.ce.workers"
COUNT = 16


@pytest.fixture
def in_process(monkeypatch, tmp_path_factory):
    """Starting a worker costs more than these runs do. The test of the command uses real ones."""

    @contextmanager
    def local(inputs, _):
        inputs.unpack(folder := tmp_path_factory.mktemp("inputs"))
        metrics = pickle.loads(inputs.code.pickled)[1]

        def submit(order):
            results, future = run(folder / inputs.scenarios[0], seed=order.seed, overrides=order.overrides), Future()
            figures = {metric.name: measured(metric, results) for metric in metrics}
            future.set_result(RunOutcome(figures, results.summary["digest"], is_random=False))
            return future

        yield engines.Engine(submit, lambda: 1, dict)

    monkeypatch.setattr(engines, "local", local)


def grid():
    """Job n comes at 1000 n s, fetches n x 100 MB and then computes (20 - n) x 10,000 MI, with no other in its way."""
    numbers = range(1, COUNT + 1)
    return {
        "sites": {"store": site(se=se()), "farm": site(ce=ce())},
        "network": {"links": [link("store", "farm")]},
        "files": {f"f{n}": {"size": f"{n * 100} MB", "at": "store"} for n in numbers},
        "workload": {
            "jobs": {
                f"j{n}": {"submit": 1000 * n, "length": f"{(20 - n) * 10_000} MI", "inputs": f"f{n}"} for n in numbers
            }
        },
    }


def times(mips=1000, megabytes=100):
    starts = {n: 1000 * n + n * 100 / megabytes for n in range(1, COUNT + 1)}
    return [(f"j{n}", start, start + (20 - n) * 10_000 / mips) for n, start in starts.items()]


def table(rows, header="job,start,finish"):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def test_the_command_finds_a_planted_speed_and_bandwidth_and_its_scenario_repeats_the_fit(cli, write):
    write("grid.yaml", json.dumps(grid()))
    write("seen.csv", table(times(1730, 37)))
    command = ["calibrate", "grid.yaml", "--observed", "seen.csv", "--workers", 1, "--out", "fit"]
    status, output = cli(*command, "--fit", f"{SPEED}=500..4000MIPS", "--fit", f"{BANDWIDTH}=10MB/s..8Gb/s")
    assert status == 0, output
    found = json.loads(Path("fit/calibration.json").read_text())
    assert found["fitted"] == pytest.approx({SPEED: 1730e6, BANDWIDTH: 37e6}, rel=0.002)
    assert (found["at_bound"], found["undetermined"], found["scores"]["after"]["held_out"]["jobs"]) == ([], [], 4)
    assert found["error_after"] < 0.1 < 10 < found["error_before"]
    assert run("fit/scenario.yaml").summary["digest"] == found["digest"]
    figures = re.findall(r'<script type="application/json">(.*?)</script>', Path("fit/report.html").read_text())
    held_out = next(trace for trace in json.loads(figures[0])[0]["data"] if trace["name"] == "held out")
    assert held_out["y"] == pytest.approx(held_out["x"], rel=0.002)
    assert "--force" in cli(*command)[1]
    Path("fit/mine.txt").write_text("")
    assert "not results" in cli(*command, "--force")[1]


@pytest.mark.usefixtures("in_process")
class TestScoring:
    def test_errors_are_those_of_the_times_and_a_runs_own_table_has_none(self, write, tmp_path):
        late = [(job, start + 3, finish - 1) for job, start, finish in times()]
        score = gridstage.calibrate(grid(), write("seen.csv", table(late))).after
        assert (score.jobs, score.error, score.bias) == pytest.approx((COUNT, 2, -1))
        assert (score.simulated_wait, score.observed_wait) == pytest.approx((8.5, 11.5))
        run(grid()).save(tmp_path / "run")
        for force in (False, True):
            scored = gridstage.calibrate(grid(), tmp_path / "run/jobs.csv", out=tmp_path / "out", force=force)
        assert (scored.after.error, scored.fitted, scored.notes) == (0, {}, ())
        with pytest.raises(OutputError, match="not results"):
            scored.save(tmp_path / "run", force=True)

    def test_dates_are_set_by_the_submissions(self, write):
        rows = [
            ("j1", "2024-05-01 10:00:00", "2024-05-01 10:03:15"),
            ("j2", "2024-05-01 10:16:40", "2024-05-01 10:19:46"),
        ]
        text = "Our jobs\n\n" + table(rows, "Job,Submit,Finish").replace(",", ";")
        assert gridstage.calibrate(grid(), write("seen.csv", text)).after.bias == pytest.approx(-4)

    def test_dates_are_in_the_zone_of_the_log(self, write):
        """In Berlin, 02:00 became 03:00 on that day, so the job of 20 minutes ends at 03:10."""
        log = write("log", "JobID|Submit|Elapsed|NCPUS\n1|2024-03-31T01:50:00|00:20:00|1")
        trace = {"file": str(log), "format": "sacct", "timezone": "Europe/Berlin"}
        seen = write("seen.csv", "job,submit,finish\n1,2024-03-31 01:50,2024-03-31 03:10")
        scenario = {"sites": {"a": site(ce=ce())}, "workload": {"trace": trace}}
        assert gridstage.calibrate(scenario, seen).after.bias == 0

    def test_a_spreadsheets_counts_of_days_are_noted(self, write):
        notes = gridstage.calibrate(grid(), write("seen.csv", "job,start,finish\nj1,45123.52,45123.53")).notes
        assert "such as 45123.52 are taken as seconds" in notes[0]

    def test_times_of_day_and_finishes_under_another_name_are_noted(self, write):
        first, second = gridstage.calibrate(grid(), write("seen.csv", "job,start,end\nj1,08:00:32,08:01:22")).notes
        assert ("such as 08:00:32" in first, "Only starts are compared" in second) == (True, True)

    def test_a_runs_own_table_has_no_error_if_a_job_was_killed(self, tmp_path):
        jobs = {"j": {"runtime": 100}, "k": {"runtime": 100, "walltime": 50}}
        scenario = {"sites": {"a": site(ce=ce())}, "workload": {"jobs": jobs}}
        run(scenario).save(tmp_path / "run")
        scored = gridstage.calibrate(scenario, tmp_path / "run/jobs.csv")
        assert (scored.after.jobs, scored.after.error, "no finish are left out: 1." in str(scored)) == (1, 0, True)

    def test_a_log_is_its_own_observation(self, write):
        log = "JobID|Submit|Start|Elapsed|NCPUS\n1|1700000000|1700000002|01:00|1\n2|1700000010|1700000066|00:30|1\n"
        trace = {"file": str(write("log", log)), "format": "sacct"}
        scenario = {"sites": {"a": site(ce=ce())}, "workload": {"trace": trace}}
        assert gridstage.calibrate(scenario).after.error == (2 + 6) / 2
        with pytest.raises(ScenarioError, match="its own load"):
            gridstage.calibrate(scenario, overrides={"workload.trace.load": 2})

    def test_what_does_not_match_is_said_and_a_rejected_job_is_no_gain(self, write):
        observed = write("seen.csv", table([*times(), ("other", 1, 2), ("never", "", "")]))
        scored = gridstage.calibrate(grid(), observed, overrides={"workload.jobs.j1.cores": 2})
        assert (scored.after.unfinished, scored.after.error) == (1, pytest.approx((16056 - 1000) / COUNT))
        assert ("rejects or fails: 1." in str(scored), "left out: 1, such as other" in str(scored)) == (True, True)

    def test_replications_average_the_times(self, write):
        job = {"runtime": {"distribution": "uniform", "min": 10, "max": 90}}
        scenario = {"sites": {"a": site(ce=ce())}, "workload": {"jobs": {"j": job}}}
        scored = gridstage.calibrate(scenario, write("seen.csv", "job,finish\nj,0"), replications=3)
        assert scored.after.error == pytest.approx(sum(run(scenario, seed=n).jobs[0].finish for n in (1, 2, 3)) / 3)


@pytest.mark.usefixtures("in_process")
class TestFitting:
    def test_the_fit_never_sees_the_held_out_jobs(self, write):
        fit = {SPEED: ("500 MIPS", "4000 MIPS")}
        first = gridstage.calibrate(grid(), write("seen.csv", table(times(2000))), fit, hold_out="75%")
        held = {row.job for row in first.jobs if row.part == "held_out"}
        spoilt = [(job, start, finish + 500 * (job in held)) for job, start, finish in times(2000)]
        second = gridstage.calibrate(grid(), write("seen.csv", table(spoilt)), fit, hold_out="75%")
        assert (len(held), second.fitted[SPEED]) == (12, pytest.approx(2e9, rel=1e-3))
        assert second.after.error == pytest.approx(250, rel=1e-3)

    def test_a_value_at_its_bound_is_named(self, write):
        found = gridstage.calibrate(grid(), write("seen.csv", table(times(3000))), {SPEED: "500..2000 MIPS"})
        assert (found.at_bound, found.fitted[SPEED]) == ([SPEED], pytest.approx(2e9, rel=0.005))
        assert "ended at its upper bound" in str(found)

    def test_a_value_that_changes_nothing_observed_is_not_determined(self, write):
        observed = write("seen.csv", table([row[:2] for row in times(megabytes=20)], "job,start"))
        found = gridstage.calibrate(grid(), observed, {SPEED: "500..2000 MIPS", BANDWIDTH: "1..500 MB/s"})
        assert (found.undetermined, found.fitted[BANDWIDTH]) == ([SPEED], pytest.approx(2e7, rel=0.002))

    def test_values_that_make_up_for_each_other_are_not_determined(self, write):
        scenario = {"sites": {"farm": site(ce=ce())}, "workload": {"jobs": {"j": {"count": 4, "length": "1 MI"}}}}
        observed = write("seen.csv", table([(f"j{n}", 10 * n) for n in range(1, 5)], "job,finish"))
        fit = {SPEED: "500..1500 MIPS", "workload.jobs.j.length": "7000..15000 MI"}
        assert gridstage.calibrate(scenario, observed, fit).undetermined == list(fit)

    def test_a_count_stays_whole_and_a_workflow_is_observed_as_one(self, write):
        workflows = {"w": {"tasks": {"t": {"count": 30, "runtime": 10}}}}
        scenario = {"sites": {"farm": site(ce=ce())}, "workload": {"workflows": workflows}}
        found = gridstage.calibrate(scenario, write("seen.csv", "job,finish\nw,60"), {WORKERS: (1, 40)})
        assert (found.fitted, found.after.error, "No job is held out" in str(found)) == ({WORKERS: 5}, 0, True)

    @pytest.mark.parametrize(
        ("observed", "options", "words"),
        [
            ("job,start,finish\nj2,0,0", [], "if that stands for never, leave the cell empty"),
            (None, ["--fit", f"{SPEED}=500"], "give two bounds"),
            (None, ["--fit", f"{SPEED}=9..5MIPS"], "must rise"),
            (None, ["--fit", f"{SPEED}=500..900"], "has no unit"),
            (None, ["--fit", f"{SPEED}=5MIPS..9GB"], "not two amounts of one kind"),
            (None, ["--fit", "sites.farm.actors.ce.sped=5..9MIPS"], "did you mean 'speed'"),
            (None, ["--fit", f"{SPEED}=5..9MIPS", "--fit", f"{SPEED}=5..9MIPS"], "fitted twice"),
            (None, ["--fit", f"{SPEED}=5..9MIPS", "--hold-out", "100%"], "--hold-out"),
            (None, ["--hold-out", "10%"], "nothing is to be fitted"),
            ("job,submit\nj1,5", [], "there is no column start or finish"),
            ("job,finish\nk1,5", [], "no observed job, such as 'k1'"),
            ("job,finish\nj1,5\nj1,6", [], "seen.csv:3: the job j1 is there twice"),
            ("job,start,finish\nj1,50,6", [], "finishes before it starts"),
            ("job,finish\nj1,soon", [], "seen.csv:2: finish: expected a time"),
            ("job,finish\nj1,2024-05-01 10:00", [], "add a column submit"),
        ],
    )
    def test_bad_input_is_refused_with_its_cause(self, cli, write, observed, options, words):
        write("grid.yaml", json.dumps(grid()))
        write("seen.csv", observed or table(times()))
        status, output = cli("calibrate", "grid.yaml", "--observed", "seen.csv", "--out", "fit", *options)
        assert (status, words in output, Path("fit").exists()) == (2, True, False), output
